"""The gallery and the log as lines of a table."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from rich.cells import cell_len

from occcam.core.events import Kind
from occcam.core.names import shown
from occcam.core.records import Alert, Period, Person, Visit
from occcam.core.results import Mask
from occcam.core.times import local, spell_duration

STRANGER = "(stranger)"
PARTS = ("eyes", "nose", "mouth")
_LOCK_REASONS: dict[str | None, str] = {
    "absent": " (nobody was at the desk)",
    "stranger": " (somebody else took the seat)",
    "unrecognised": " (whoever was there could not be named)",
}
_MASK_CELLS = 10
_WIDEST_NAME = 30  # a longer one pushes only its own row aside


def people_table(people: Sequence[Person]) -> Iterator[str]:
    """A header, and then a line for each person."""
    width = _name_width(people)
    yield f"{_pad('Name', width)}  Enrolled"
    for person in people:
        yield f"{_pad(shown(person.name), width)}  {local(person.enrolled)}"


def log_table(
    visits: Iterable[Visit],
    unwatched: Iterable[Period],
    people: Sequence[Person],
    alerts: Iterable[Alert] = (),
    stations: Sequence[str] = (),
    *,
    only: str | None = None,
    highest_number: int = 0,
) -> Iterator[str]:
    """A line for each visit, unwatched period, lock and onlooker, under a heading for each day.

    With several `stations`, a column says which one each line is from. Where there are
    `only` "alerts" or "unwatched" periods, the header names just their columns.
    """
    name_width, number_width = _name_width(people), max(len(str(highest_number)), len("Visit"))
    station_width = max(map(cell_len, ["Station", *stations])) + 2

    def line(visit: object, start: str, end: str, length: str, station: str, rest: str) -> str:
        where = _pad(station, station_width) if len(stations) > 1 else ""
        return f"{visit:>{number_width}}  {start:8}  {end:8}  {length:>11}  {where}{rest}".rstrip()

    columns = f"{'Name':{name_width}}  Brow..chin  Covered"
    headers = {
        None: ("Visit", "From", "To", "Length", "Station", columns),
        "unwatched": ("", "From", "To", "Length", "Station", "Why"),
        "alerts": ("", "Time", "", "", "Station", "What happened"),
    }
    day = None
    rows: tuple[Iterable[Visit | Period | Alert], ...] = (visits, unwatched, alerts)
    for row in heapq.merge(*rows, key=_start):
        if day is None:
            yield line(*headers[only])
        if day != (day := local(_start(row), "%A %Y-%m-%d")):
            yield from ("", day)
        start, station = local(_start(row), "%H:%M:%S"), row.station
        if isinstance(row, Alert):
            yield line("", start, "", "", station, describe_alert(row))
            continue
        when = start, local(row.end, "%H:%M:%S"), spell_duration(row.end - row.start), station
        if isinstance(row, Period):
            yield line("", *when, f"not watched: {row.state}")
            continue
        name = _pad(shown(row.name) if row.name else STRANGER, name_width)
        shares = ", ".join(f"{part} {share:.0%}" for part, share in covered_shares(row).items())
        notes = "  ".join(filter(None, (shares, "(corrected)" * row.corrected)))
        yield line(row.number, *when, f"{name}  {draw_mask(typical_mask(row))}  {notes}")


def describe_alert(alert: Alert) -> str:
    """A lock with its reason, or an onlooker with their visit."""
    if alert.kind == Kind.AWAY:
        return f"lock: {alert.reason}{_LOCK_REASONS.get(alert.reason, '')}"
    visit = "" if alert.visit is None else f" (visit {alert.visit})"
    return f"{alert.kind}: {shown(alert.name) if alert.name else 'a stranger'}{visit}"


def _start(row: Visit | Period | Alert) -> float:
    return row.time if isinstance(row, Alert) else row.start


@lru_cache(maxsize=1024)
def draw_mask(mask: Mask) -> str:
    """The face on its side, brow to chin. A half block is one half of the face."""
    if not mask:
        return " " * _MASK_CELLS
    left, right = mask[: (len(mask) + 1) // 2], mask[len(mask) // 2 :]

    def hidden(half: Mask, cell: int) -> bool:
        first, last = (edge * len(half[0]) // _MASK_CELLS for edge in (cell, cell + 1))
        rows = "".join(strip[first : max(last, first + 1)] for strip in half)
        return 2 * rows.count("1") >= len(rows)

    cells = range(_MASK_CELLS)
    return "".join("·▀▄█"[hidden(left, cell) + 2 * hidden(right, cell)] for cell in cells)


def covered_shares(visit: Visit) -> dict[str, float]:
    """The parts that were ever covered, each with its share of the visit."""
    seconds: dict[str, float] = {}
    for sighting, start, end in visit.looks():
        for part in sighting.covered:
            seconds[part] = seconds.get(part, 0) + end - start
    length = visit.end - visit.start
    return {part: seconds[part] / length if length else 1 for part in PARTS if part in seconds}


def typical_mask(visit: Visit) -> Mask:
    """The mask of the longest sighting with something covered, or else of the longest."""
    looks = ((bool(each.covered), end - start, each.mask) for each, start, end in visit.looks())
    return max(looks, key=lambda look: look[:2], default=(False, 0, ()))[2]


def _name_width(people: Sequence[Person]) -> int:
    everybody = [STRANGER, *(shown(person.name) for person in people)]
    return min(max(map(cell_len, everybody)), _WIDEST_NAME)


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def counted(count: int, one: str, many: str = "") -> str:
    """Such as `1 visit` or `2,000 visits`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
