"""The gallery and the log as lines of a table, and the log as CSV."""

import csv
import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TextIO

from rich.cells import cell_len

from occcam.core.records import Period, Person, Sighting, Visit
from occcam.core.results import Mask
from occcam.core.times import iso, local, spell_duration

STRANGER = "(stranger)"
PARTS = ("eyes", "nose", "mouth")
_MASK_CELLS = 10
_WIDEST_NAME = 30  # a longer one pushes only its own row aside


def people_table(people: Sequence[Person]) -> Iterator[str]:
    width = _name_width(people)
    yield f"{_pad('Name', width)}  Enrolled"
    for person in people:
        yield f"{_pad(person.name, width)}  {local(person.enrolled)}"


def log_table(
    visits: Iterable[Visit], unwatched: Iterable[Period], people: Sequence[Person]
) -> Iterator[str]:
    """A line for each visit and each unwatched period, under a heading for each day."""
    width = _name_width(people)
    day = None
    rows: tuple[Iterable[Visit | Period], ...] = (visits, unwatched)
    for row in heapq.merge(*rows, key=lambda row: row.start):
        if day is None:
            yield f"Visit  From      To             Length  {'Name':{width}}  Brow..chin  Covered"
        if day != (day := local(row.start, "%A %Y-%m-%d")):
            yield from ("", day)
        times = f"{local(row.start, '%H:%M:%S')}  {local(row.end, '%H:%M:%S')}"
        when = f"{times}  {spell_duration(row.end - row.start):>11}"
        if isinstance(row, Period):
            yield f"{'':5}  {when}  not watched: {row.state}"
            continue
        shares = _covered_shares(row)
        covered = ", ".join(f"{part} {share:.0%}" for part, share in shares.items())
        name, mask = _pad(row.name or STRANGER, width), draw_mask(_typical(row).mask)
        yield f"{row.number:5}  {when}  {name}  {mask}  {covered}".rstrip()


@lru_cache(maxsize=1024)
def draw_mask(mask: Mask) -> str:
    """The face on its side, brow to chin. A half block is one half of the face."""

    left, right = mask[: (len(mask) + 1) // 2], mask[len(mask) // 2 :]

    def hidden(half: Mask, cell: int) -> bool:
        first, last = (edge * len(half[0]) // _MASK_CELLS for edge in (cell, cell + 1))
        rows = "".join(strip[first : max(last, first + 1)] for strip in half)
        return 2 * rows.count("1") >= len(rows)

    cells = range(_MASK_CELLS)
    return "".join("·▀▄█"[hidden(left, cell) + 2 * hidden(right, cell)] for cell in cells)


def write_visits_csv(visits: Iterable[Visit], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["visit", "name", "start", "end", "seconds", "score", "covered", "mask"])
    for visit in visits:
        writer.writerow(
            [
                visit.number,
                _as_text(visit.name or ""),
                *_when(visit),
                f"{max(sighting.score for sighting in visit.sightings):.2f}",
                " ".join(_covered_shares(visit)),
                "|".join(_typical(visit).mask),  # never a number, whose zeros would be dropped
            ]
        )


def write_periods_csv(periods: Iterable[Period], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["state", "start", "end", "seconds"])
    writer.writerows([period.state, *_when(period)] for period in periods)


def _when(row: Visit | Period) -> tuple[str, str, str]:
    return iso(row.start), iso(row.end), f"{row.end - row.start:.1f}"


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name, also where it splits cells at semicolons."""
    return re.sub(r"(^|;)(?= *[=+\-@])", r"\1'", name)


def _covered_shares(visit: Visit) -> dict[str, float]:
    """The parts that were ever covered, each with its share of the visit."""
    seconds: dict[str, float] = {}
    for sighting, start, end in visit.looks():
        for part in sighting.covered:
            seconds[part] = seconds.get(part, 0) + end - start
    length = visit.end - visit.start
    return {part: seconds[part] / length if length else 1 for part in PARTS if part in seconds}


def _typical(visit: Visit) -> Sighting:
    """The longest sighting with something covered, or else the longest."""
    return max(visit.looks(), key=lambda look: (bool(look[0].covered), look[2] - look[1]))[0]


def _name_width(people: Sequence[Person]) -> int:
    return min(max(map(cell_len, [STRANGER, *(person.name for person in people)])), _WIDEST_NAME)


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
