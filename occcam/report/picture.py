"""A timesheet drawn as one page: the totals, then a timeline for each day."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from rich.cells import cell_len, set_cell_size

from occcam.core.errors import OcccamError
from occcam.core.files import private_file
from occcam.core.fonts import font_for
from occcam.core.times import DAY, local, spell_duration
from occcam.report.timesheet import LOOKS, Attendance, Span, Timesheet

FORMATS = ("png", "pdf", "svg", "jpg", "jpeg")
MOST_PEOPLE, MOST_DAYS, MOST_LANES = 100, 62, 400

COLOURS = ("#3f7cac", "#f0a030", "#5fb89a", "#a8436f")
_INK, _FAINT, _RULE, _UNWATCHED = "#1d2733", "#66727f", "#d5dae0", "#e4e7eb"
# Inches from the page's left edge, and the height of a line.
_MARGIN, _LEFT, _RIGHT, _EDGE, _WIDTH, _LINE = 0.5, 2.6, 9.5, 10.5, 11.0, 0.24
_STEPS = (1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 10800, 21600)
_COLUMNS = 576  # of a timeline; the shortest visit gets one


def check_format(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise OcccamError(f"cannot tell the format of {path}; end it in .png, .pdf, .svg or .jpg")
    return kind


def draw(sheet: Timesheet, path: Path) -> bool:
    """Write the picture, and tell whether there was a font for every name."""
    with (
        matplotlib.style.context("default"),
        warnings.catch_warnings(record=True, action="always") as complaints,
    ):
        page = _Page()
        _heading(page, sheet)
        if sheet.attendance:
            _totals(page, sheet.attendance)
        _timelines(page, sheet)
        with private_file(path) as draft:
            page.finish().savefig(draft, format=check_format(path), dpi=130)
    return not any("missing from font" in str(complaint.message) for complaint in complaints)


class _Page:
    """A sheet written from the top down, a line at a time."""

    def __init__(self) -> None:
        self._figure = Figure()
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self.y = _MARGIN

    def down(self, lines: float = 1) -> None:
        self.y += lines * _LINE

    def text(self, x: float, text: str, size: float = 9, colour: str = _INK, **style: Any) -> None:
        self._axes.text(
            x, self.y + 0.7 * _LINE, text, size=size, color=colour, parse_math=False, **style
        )

    def name(self, name: str | None) -> None:
        if name is None:
            self.text(_MARGIN, "Strangers", style="italic")
            return
        if cell_len(name) > 26:
            name = set_cell_size(name, 25) + "…"
        self.text(_MARGIN, name, fontproperties=FontProperties(fname=font_for(name)))

    def boxes(
        self, edges: Iterable[tuple[float, float]], colour: str, lines: float = 0.7, layer: int = 2
    ) -> None:
        top = self.y + max(1 - lines, 0) / 2 * _LINE
        bottom = top + lines * _LINE
        corners = [((a, top), (b, top), (b, bottom), (a, bottom)) for a, b in edges if a < b]
        if corners:
            boxes = PolyCollection(corners, facecolor=colour, linewidth=0, zorder=layer)
            self._axes.add_collection(boxes, autolim=False)

    def rule(self) -> None:
        self._axes.plot((_MARGIN, _EDGE), (self.y, self.y), color=_RULE, linewidth=0.8)

    def finish(self) -> Figure:
        height = self.y + _MARGIN
        self._figure.set_size_inches(_WIDTH, height)
        self._axes.set(xlim=(0, _WIDTH), ylim=(height, 0))
        self._axes.set_axis_off()
        return self._figure


def _heading(page: _Page, sheet: Timesheet) -> None:
    page.text(_MARGIN, "Who was there", 18, weight="bold")
    page.down(1.4)
    since, until = (local(time, "%a %Y-%m-%d %H:%M %Z") for time in (sheet.since, sheet.until))
    page.text(_MARGIN, f"{since} to {until}", 10)
    page.down()
    seconds: dict[str, float] = defaultdict(float)
    for state, start, end in sheet.unwatched:
        seconds[state] += end - start
    reasons = ", ".join(f"{state} {spell_duration(time)}" for state, time in seconds.items())
    page.text(_MARGIN, f"Not watched: {reasons}" if reasons else "Watched throughout", 9, _FAINT)
    page.down(1.6)
    x = _MARGIN
    for label, colour in zip(
        (*LOOKS, "Not watched, or outside the report"), (*COLOURS, _UNWATCHED), strict=True
    ):
        page.boxes([(x, x + 0.25)], colour)
        page.text(x + 0.32, label)
        x += 0.65 + 0.07 * len(label)
    page.down(2)


def _totals(page: _Page, attendance: Sequence[Attendance]) -> None:
    columns = (7.1, 8.2, 9.3, _EDGE)
    for x, label in zip(columns, ("Visits", "Eyes", "Nose, mouth", "Time seen"), strict=True):
        page.text(x, label, 8, _FAINT, ha="right")
    page.text(_MARGIN, "In all", 10, weight="bold")
    page.down(1.1)
    page.rule()
    page.down(0.2)
    by_look = [each.seconds_by_look() for each in attendance]
    scale = 3.8 / (max(map(sum, by_look)) or 1)
    for each, seconds in list(zip(attendance, by_look, strict=True))[:MOST_PEOPLE]:
        page.name(each.name)
        x = _LEFT
        for part, colour in zip(seconds, COLOURS, strict=True):
            page.boxes([(x, x := x + part * scale)], colour)
        covered = (seconds[1] + seconds[3], seconds[2] + seconds[3])
        shares = (f"{part / sum(seconds):.0%} covered" if part else "" for part in covered)
        cells = (str(each.visits), *shares, spell_duration(sum(seconds)))
        for x, cell in zip(columns, cells, strict=True):
            page.text(x, cell, ha="right")
        page.down()
    if (more := len(attendance) - MOST_PEOPLE) > 0:
        page.text(_MARGIN, f"and {more} more: `occcam log --csv` has everyone", colour=_FAINT)
        page.down()
    page.down()


def _timelines(page: _Page, sheet: Timesheet) -> None:
    """One for each day, or one for the whole time where that is very short or very long."""
    people = sheet.attendance[:MOST_PEOPLE]
    days = list(sheet.days()) if sheet.until - sheet.since <= MOST_DAYS * DAY else []
    lanes = [[lane for each in people if (lane := each.between(*day)).spans] for day in days]
    if len(days) > 1 and sum(map(len, lanes)) <= MOST_LANES:
        for day, present in zip(days, lanes, strict=True):
            _timeline(page, sheet, local(day[0], "%a %Y-%m-%d"), *day, present)
    else:
        _timeline(page, sheet, "Timeline", sheet.since, sheet.until, people)


def _timeline(
    page: _Page, sheet: Timesheet, title: str, since: float, until: float, lanes: list[Attendance]
) -> None:
    def across(time: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * min(max((time - since) / (until - since), 0), 1)

    ticks = _ticks(since, until)
    page.text(_MARGIN, title, 10, weight="bold")
    for time, label in ticks:
        page.text(across(time), label, 7, _FAINT, ha="center")
    page.down()
    page.rule()
    height = max(len(lanes), 1)
    gaps = [(across(a), across(b)) for _, a, b in sheet.unwatched if a < until and b > since]
    gaps += [(_LEFT, across(sheet.since)), (across(sheet.until), _RIGHT)]
    page.boxes(gaps, _UNWATCHED, height, layer=0)
    page.boxes([(across(t) - 0.004, across(t) + 0.004) for t, _ in ticks], _RULE, height, layer=1)
    for lane in lanes:
        page.name(lane.name)
        for edges, colour in zip(_bars(lane.spans, since, until), COLOURS, strict=True):
            page.boxes(edges, colour)
        page.text(_EDGE, spell_duration(lane.seconds), ha="right")
        page.down()
    if not lanes:
        page.text(_MARGIN, "Nobody seen", colour=_FAINT)
        page.down()
    page.down(0.6)


def _bars(spans: Iterable[Span], since: float, until: float) -> list[list[tuple[float, float]]]:
    """The edges of each look's bars. A column shows the look that fills most of it."""
    columns: dict[int, list[float]] = defaultdict(lambda: [0.0] * len(LOOKS))
    scale = _COLUMNS / (until - since)
    for start, end, look in spans:
        left, right = (start - since) * scale, (end - since) * scale
        for column in range(int(left), max(math.ceil(right), int(left) + 1)):
            columns[column][look] += min(right, column + 1) - max(left, column)
    bars: list[list[tuple[float, float]]] = [[] for _ in LOOKS]
    for column, shares in columns.items():
        left, right = (_LEFT + (_RIGHT - _LEFT) * edge / _COLUMNS for edge in (column, column + 1))
        edges = bars[shares.index(max(shares))]
        edges.append((edges.pop()[0] if edges and edges[-1][1] == left else left, right))
    return bars


def _ticks(since: float, until: float) -> list[tuple[float, str]]:
    """Round times on the local clock, each with its label."""
    step = next((step for step in _STEPS if (until - since) / step <= 9), None)
    step = step or math.ceil((until - since) / 7 / DAY) * DAY
    pattern = "%H:%M:%S" if step < 60 else "%H:%M" if step < DAY else "%Y-%m-%d"
    first = datetime.fromtimestamp(since).replace(hour=0, minute=0, second=0, microsecond=0)
    skipped = max((since - first.timestamp() - 3600) // step, 0)
    times = ((first + timedelta(seconds=step * n)).timestamp() for n in count(skipped))
    within = takewhile(lambda time: time <= until, times)
    return [(time, local(time, pattern)) for time in within if time >= since]
