"""What a report says: who was there when and for how long, by day and in all."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from occcam.core.records import Period, Visit
from occcam.core.times import midnight

LOOKS = ("Face clear", "Eyes covered", "Nose or mouth covered", "Both covered")


class Span(NamedTuple):
    start: float
    end: float
    look: int
    """An index into LOOKS."""


@dataclass
class Attendance:
    """One person's time, or all strangers' together. No moment counts twice."""

    name: str | None
    visits: int = 0
    spans: list[Span] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(span.end - span.start for span in self.spans)

    def seconds_by_look(self) -> list[float]:
        seconds = [0.0] * len(LOOKS)
        for start, end, look in self.spans:
            seconds[look] += end - start
        return seconds

    def between(self, since: float, until: float) -> "Attendance":
        first = bisect_left(self.spans, since, key=lambda span: span.end)
        last = bisect_left(self.spans, until, key=lambda span: span.start)
        spans = [Span(max(a, since), min(b, until), look) for a, b, look in self.spans[first:last]]
        return Attendance(self.name, spans=spans)


@dataclass
class Timesheet:
    since: float
    until: float
    attendance: list[Attendance]
    """Known people by their time, then strangers."""
    unwatched: list[Period]

    def days(self) -> Iterator[tuple[float, float]]:
        """From local midnight to midnight, which is 23 or 25 hours when the clocks change."""
        day = date.fromtimestamp(self.since)
        while (start := midnight(day)) < self.until:
            day += timedelta(days=1)
            yield start, midnight(day)


def tally(
    visits: Iterable[Visit], unwatched: list[Period], since: float, until: float
) -> Timesheet:
    """Add up the visits between two times, less the moments in them when nothing watched."""
    counts: Counter[str | None] = Counter()
    spans: dict[str | None, list[Span]] = defaultdict(list)
    for visit in visits:
        counts[visit.name] += 1
        spans[visit.name] += [
            Span(start, min(end, until), _look(sighting.covered))
            for sighting, start, end in visit.looks()
        ]
    attendance = [
        Attendance(name, count, list(_watched(_merged(spans.pop(name), since), unwatched)))
        for name, count in counts.items()
    ]
    attendance.sort(key=lambda each: (each.name is None, -each.seconds))
    return Timesheet(since, until, attendance, unwatched)


def _look(covered: tuple[str, ...]) -> int:
    return ("eyes" in covered) + 2 * ("nose" in covered or "mouth" in covered)


def _merged(spans: list[Span], since: float) -> list[Span]:
    """In order from `since`, with overlaps cut away and like neighbours joined."""
    merged: list[Span] = []
    for start, end, look in sorted(spans):
        start = max(start, merged[-1].end if merged else since)
        if start <= end:
            if merged and merged[-1][1:] == (start, look):
                start = merged.pop().start
            merged.append(Span(start, end, look))
    return merged


def _watched(spans: list[Span], unwatched: Sequence[Period]) -> Iterator[Span]:
    gap = 0
    for start, end, look in spans:
        while gap < len(unwatched) and unwatched[gap].start < end:
            if unwatched[gap].start > start:
                yield Span(start, unwatched[gap].start, look)
            start = max(start, unwatched[gap].end)
            if unwatched[gap].end > end:
                break
            gap += 1
        if start <= end:
            yield Span(start, end, look)
