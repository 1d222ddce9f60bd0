"""The log: show, draw and prune it."""

import math
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from occcam.cli import output
from occcam.cli.options import Json, Yes
from occcam.core import paths, times
from occcam.core.errors import OcccamError

app = typer.Typer()

_WHEN = "such as 2h, yesterday, monday, 14:30 or 2027-01-31"
Since = Annotated[str | None, typer.Option(metavar="WHEN", help=f"From this time, {_WHEN}.")]
Until = Annotated[
    str | None, typer.Option(metavar="WHEN", help="Up to this time. A day is included whole.")
]


@app.command("log", rich_help_panel="The log")
def show_log(
    since: Since = None,
    until: Until = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    unwatched: Annotated[
        bool, typer.Option("--unwatched", help="Only the periods in which nothing was watched.")
    ] = False,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="One CSV row a visit.")] = False,
) -> None:
    """Show who came and went, and what was covered.

    Example: occcam log --since yesterday --person Ada
    """
    from occcam.report import text
    from occcam.store import Store, log

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")
    if unwatched and person is not None:
        raise typer.BadParameter("give --person or --unwatched, not both")
    start, end = _stretch(since, until)
    with Store(paths.database()) as store:
        who = None if person is None else store.person(person)
        visits = iter(()) if unwatched else log.read_visits(store, log.Selection(start, end, who))
        gaps = []
        if unwatched or not (as_json or as_csv or who):
            first, _ = log.extent(store) or (math.inf, 0)
            gaps = log.unwatched_so_far(store, max(start, first), end, time.time())
        if as_json:
            for row in gaps if unwatched else visits:
                output.json_line(row.as_json())
        elif as_csv and unwatched:
            text.write_periods_csv(gaps, sys.stdout)
        elif as_csv:
            text.write_visits_csv(visits, sys.stdout)
        else:
            line = None
            for line in text.log_table(visits, gaps, [who] if who else store.people()):
                output.result(line)
            if line is None:
                output.say("The log has nothing to show for that.")


@app.command(rich_help_panel="The log")
def report(
    file: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .png, .pdf, .svg or .jpg.")
    ],
    since: Since = None,
    until: Until = None,
) -> None:
    """Draw who was there when, for how long, and what was covered.

    Example: occcam report --since monday --output week.pdf
    """
    from occcam.report import picture, timesheet
    from occcam.store import Store, log

    picture.check_format(file)
    start, end = _stretch(since, until)
    now = time.time()
    with Store(paths.database()) as store:
        first, last = log.extent(store) or (now - times.DAY, now)
        if since is None:
            start = first if first < end else end - times.DAY
        if until is None:
            end = last if since is None else max(last, now)
        end = max(end, start + 5)  # room for an axis
        visits = log.read_visits(store, log.Selection(start, end))
        gaps = log.unwatched_so_far(store, start, end, now)
        sheet = timesheet.tally(visits, gaps, start, end)
    if not picture.draw(sheet, file):
        output.say("Some names have letters that no font here has; install fonts-noto for them.")
    output.result(f"Wrote {file}.")


@app.command(rich_help_panel="The log")
def prune(
    before: Annotated[str, typer.Option(metavar="WHEN", help=f"A time, {_WHEN}.")],
    yes: Yes = False,
) -> None:
    """Erase the visits that ended before a time, for good.

    Example: occcam prune --before 90d
    """
    from occcam.report.text import counted
    from occcam.store import Store, log

    limit = times.parse_time(before)
    with Store(paths.database()) as store:
        if count := log.count_ended(store, limit):
            old = f"{counted(count, 'visit')} that ended before {times.local(limit)}"
            output.confirm(f"Erase {old}?", yes=yes)
        with store.writing() as connection:
            count = log.prune(connection, limit)
        store.scrub()
    output.result(f"Erased {counted(count, 'visit')} from before {times.local(limit)}.")


def _stretch(since: str | None, until: str | None) -> tuple[float, float]:
    start = -math.inf if since is None else times.parse_time(since)
    end = math.inf if until is None else times.parse_time(until, end_of_day=True)
    if start > end:
        raise OcccamError(
            f"--since ({times.local(start)}) is after --until ({times.local(end)}); swap them"
        )
    return start, end
