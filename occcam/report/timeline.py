"""The bars beside a table's rows, which show when each person was there."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count, takewhile

from occcam.core.records import Period
from occcam.core.times import DAY, local
from occcam.report.pages import Pages, Style
from occcam.report.timesheet import Attendance, Interval

# They differ in lightness and in place too, for grey printers and colour-blind eyes.
PRESENT, EYES, MOUTH, UNWATCHED, _GRID = "#2f6a9a", "#f5b041", "#7fd6b4", "#eceef1", "#d5dae0"
_STEPS_S = (1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 10800, 21600)
_THINNEST_PT = 0.6


class Timeline:
    """From `left` to the right margin, for the time between `since` and `until`."""

    def __init__(
        self, pages: Pages, left: float, since: float, until: float, unwatched: Iterable[Period]
    ) -> None:
        self._pages, self._left = pages, left
        self._since, self._until = since, max(until, since + 5)
        self._scale = (pages.right - left) / (self._until - since)
        self._ticks = list(_ticks(since, self._until, most=(pages.right - left) / 30))
        self._grid = self._edges((time, time) for time, _ in self._ticks)
        self._unwatched = self._edges((each.start, each.end) for each in unwatched)

    def label(self, style: Style) -> None:
        for time, words in self._ticks:
            self._pages.text(self._x(time), words, style._replace(size=6), align=0.5)

    def draw(self, attendance: Attendance | None) -> None:
        boxes = self._pages.boxes
        boxes(self._unwatched, UNWATCHED, 0, 1, z=0)
        boxes(self._grid, _GRID, 0, 1, z=1)
        if attendance:
            boxes(self._edges(attendance.present), PRESENT, 0.18, 0.82, z=2)
            boxes(self._edges(attendance.eyes), EYES, 0.18, 0.5, z=3)
            boxes(self._edges(attendance.mouth), MOUTH, 0.5, 0.82, z=3)

    def _x(self, time: float) -> float:
        return self._left + (min(max(time, self._since), self._until) - self._since) * self._scale

    def _edges(self, intervals: Iterable[Interval]) -> list[Interval]:
        """Left and right edges on the page, joined where the eye could not part them."""
        edges: list[Interval] = []
        for start, end in intervals:
            if end >= self._since and start <= self._until:
                left = self._x(start)
                right = max(self._x(end), left + _THINNEST_PT)
                edges.append((edges.pop()[0] if edges and left <= edges[-1][1] else left, right))
        return edges


def legend(pages: Pages) -> None:
    """A line that explains the colours."""
    x: float = pages.left
    for words, colour, top, bottom in (
        ("Present", PRESENT, 0.18, 0.82),
        ("Mouth covered", MOUTH, 0.5, 0.82),
        ("Eyes covered", EYES, 0.18, 0.5),
        ("Not watched", UNWATCHED, 0.18, 0.82),
    ):
        if colour in (MOUTH, EYES):
            pages.boxes([(x, x + 16)], PRESENT, 0.18, 0.82, z=2)
        pages.boxes([(x, x + 16)], colour, top, bottom, z=3)
        pages.text(x + 21, words, Style())
        x += 40 + 4.5 * len(words)
    pages.down()


def _ticks(since: float, until: float, most: float) -> Iterator[tuple[float, str]]:
    """Round times on the local clock, each with its label."""
    step = next((step for step in _STEPS_S if (until - since) / step <= most), None)
    step = step or math.ceil((until - since) / most / DAY) * DAY
    patterns = {60: "%H:%M:%S", DAY: "%H:%M", 40 * DAY: "%d %b", math.inf: "%Y-%m"}
    pattern = next(pattern for limit, pattern in patterns.items() if step < limit)
    first = datetime.fromtimestamp(since).replace(hour=0, minute=0, second=0, microsecond=0)
    skipped = max((since - first.timestamp() - 3600) // step, 0)
    times = ((first + timedelta(seconds=step * n)).timestamp() for n in count(skipped))
    for time in dict.fromkeys(takewhile(lambda time: time < until, times)):
        if time >= since:
            yield time, local(time, pattern)
