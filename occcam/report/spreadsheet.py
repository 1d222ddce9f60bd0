"""The log and the attendance sheet as CSV."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from occcam.core.errors import OcccamError
from occcam.core.files import private_file
from occcam.core.records import Alert, Period, Visit
from occcam.core.times import iso
from occcam.report.text import covered_shares, typical_mask
from occcam.report.timesheet import Attendance, Timesheet, seconds

MOST_ROWS = 1_000_000  # as many as a spreadsheet opens
_SHEET = "date name first_seen last_seen seconds covered_seconds stations corrected"


def save_sheet(sheet: Timesheet, path: Path) -> None:
    """A row for each person and day, also for those who were absent."""
    dates = sheet.dates()
    if (count := len(dates) * len(sheet.names)) > MOST_ROWS:
        raise OcccamError(
            f"the sheet would have {count:,} rows, and the limit is {MOST_ROWS:,}; "
            "choose a shorter time"
        )
    cells = {name: as_text(name) for name in sheet.names}
    rows = (
        (day, cells[name], *_attendance(sheet.days.get(day, {}).get(name)))
        for day in dates
        for name in sheet.names_on(day)
    )
    with private_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        _write(file, _SHEET, rows)


def write_visits(visits: Iterable[Visit], file: TextIO) -> None:
    rows = (
        (
            visit.number,
            as_text(visit.name),
            *_when(visit),
            f"{max(each.score for each in visit.sightings):.2f}" if visit.sightings else "",
            " ".join(covered_shares(visit)),
            "|".join(typical_mask(visit)),  # never a number, whose zeros would be dropped
            as_text(visit.station),
            _yes(visit.corrected),
        )
        for visit in visits
    )
    _write(file, "visit name start end seconds score covered mask station corrected", rows)


def write_periods(periods: Iterable[Period], file: TextIO) -> None:
    rows = ((period.state, *_when(period), as_text(period.station)) for period in periods)
    _write(file, "state start end seconds station", rows)


def write_alerts(alerts: Iterable[Alert], file: TextIO) -> None:
    rows = (
        (
            each.kind,
            iso(each.time),
            each.visit,
            *map(as_text, (each.name, each.reason, each.station)),
        )
        for each in alerts
    )
    _write(file, "alert time visit name reason station", rows)


def _write(file: TextIO, columns: str, rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns.split())
    writer.writerows(rows)


def _attendance(day: Attendance | None) -> tuple[object, ...]:
    if day is None:
        return "", "", 0, 0, "", ""
    return (
        iso(day.first_seen),
        iso(day.last_seen),
        round(seconds(day.present)),
        round(seconds(day.mouth)),
        as_text("|".join(sorted(day.stations))),
        _yes(day.corrected),
    )


def _when(row: Visit | Period) -> tuple[str, str, str]:
    return iso(row.start), iso(row.end), f"{row.end - row.start:.1f}"


def _yes(flag: bool) -> str:
    return "yes" if flag else ""


def as_text(words: str | None) -> str:
    """Keep a spreadsheet from running a name, also where it splits cells at semicolons."""
    return re.sub(r"(^|;)(?= *[=+\-@])", r"\1'", words or "")
