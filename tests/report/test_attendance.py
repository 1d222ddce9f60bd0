import csv
import shutil
import subprocess
from datetime import date, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import command
from PIL import Image
from store_records import put
from support import occcam

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.core.records import Alert, Period, Sighting, Visit
from occcam.report import history, spreadsheet, timeline
from occcam.report.document import Report
from occcam.report.timesheet import seconds, tally
from occcam.store import Store, log
from occcam.store.log import Span

HOUR, MASK = 3600, ("nose", "mouth")
WEEKEND = ("--since", "2026-10-24", "--until", "2026-10-26")
ODD = "=1+1;@x $\\frac$"
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")


def at(text):
    return datetime.fromisoformat(f"2026-10-{text}").timestamp()


def visit(number, person, start, end, covered=(), station="desk", **more):
    sightings = (Sighting(at(start), 4, covered, ("0",)),)
    return Visit(number, person, at(start), at(end), sightings, station, uid=number, **more)


@pytest.fixture
def lab():
    """The 25th has 25 hours."""
    with Store(paths.database()) as store:
        for name in ("Zoë", "Émile", ODD):
            store.add_person(name, b"", {})
        zoe, emile = store.person("Zoë"), store.person("Émile")
        changes = [
            visit(1, zoe, "24 23:00", "26 01:00"),
            visit(2, emile, "26 09:00", "26 12:00", corrected=True),
            visit(3, emile, "26 11:00", "26 13:00", MASK, "bench"),
            visit(4, None, "26 10:00", "26 10:30"),
            Period("watching", at("24 22:00"), at("26 09:30"), "desk"),
            Period("paused", at("26 09:30"), at("26 09:34"), "desk"),
            Period("watching", at("26 09:34"), at("26 14:00"), "desk"),
            Period("watching", at("26 09:00"), at("26 14:00"), "bench"),
            Alert("away", at("26 12:01"), None, "absent", "desk"),
        ]
        put(store, *changes)
        yield store


def sheet_rows(home, *options):
    command("report", *options, "--output", home / "week.csv")
    assert (home / "week.csv").stat().st_mode & 0o777 == 0o600
    with (home / "week.csv").open(encoding="utf-8") as file:
        return list(csv.reader(file))


def pages_of(path):
    command = ["pdftotext", "-layout", path, "-"]
    return subprocess.check_output(command, text=True).split("\f")[:-1]


def test_the_sheet_has_a_row_for_each_person_and_day(lab, home):
    header, *rows = sheet_rows(home, *WEEKEND)
    assert header[:6] == ["date", "name", "first_seen", "last_seen", "seconds", "covered_seconds"]
    assert [row[1] for row in rows] == ["'=1+1;'@x $\\frac$", "Émile", "Zoë"] * 3
    assert rows[1] == ["2026-10-24", "Émile", "", "", "0", "0", "", ""]
    assert [int(row[4]) / HOUR for row in rows[2::3]] == [1, 25, 1]
    assert rows[5][2:4] == ["2026-10-25T00:00:00.000+02:00", "2026-10-26T00:00:00.000+01:00"]
    assert rows[7][2:] == [
        *("2026-10-26T09:00:00.000+01:00", "2026-10-26T13:00:00.000+01:00"),
        *(str(4 * HOUR - 240), str(2 * HOUR), "bench|desk", "yes"),
    ]


def test_the_sheet_starts_with_a_long_visit_that_a_short_one_ends_before(home):
    with Store(paths.database()) as store:
        store.add_person("Ada", b"", {})
        long = visit(1, store.person("Ada"), "20 09:00", "20 17:00", recorded=True)
        put(store, long, visit(2, None, "20 12:00", "20 12:01", recorded=True))
    (_, row) = sheet_rows(home)
    assert (row[2][11:16], int(row[4])) == ("09:00", 8 * HOUR)


def test_one_station_can_be_chosen(lab, home):
    rows = sheet_rows(home, "--since", "2026-10-26", "--until", "2026-10-26", "--station", "bench")
    assert [int(row[4]) / HOUR for row in rows[1:]] == [0, 2, 0]


def test_a_leaver_has_rows_only_where_they_came():
    sheet = tally([Span(1, "Bob", "desk", 0, 60, ())], {"Ada"}, 0, 30 * HOUR)
    assert [sheet.names_on(day) for day in sheet.dates()] == [["Ada", "Bob"], ["Ada"]]


def test_nobody_is_absent_on_a_day_that_is_yet_to_come(lab, home):
    rows = sheet_rows(home, "--since", "today", "--until", "8000-01-01")
    assert len({row[0] for row in rows[1:]}) == 1


@pytest.mark.parametrize(
    ("covered", "length", "counted"),
    [((10, 13), 60, 0), ((0, 2), 5, 0), ((10, 40), 600, 30), ((0, 4), 4, 4)],
    ids=["a cup", "a hand in a short visit", "a mask", "a short masked visit"],
)
def test_a_cover_that_passes_is_no_mask(covered, length, counted):
    start, end = covered
    parts = [(0, start, ()), (start, end, MASK), (end, length, ())]
    sheet = tally([Span(1, "Ada", "desk", *part) for part in parts], [], 0, length)
    assert seconds(sheet.totals()["Ada"].mouth) == counted


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(0, 30), st.booleans()), min_size=1))
def test_every_hour_counts_once_on_its_own_day(stays):
    first = datetime(2026, 3, 28).timestamp()  # the 29th has 23 hours
    spans = [
        Span(
            number, "Ada", "desk", first + start * HOUR, first + (start + length) * HOUR, MASK * on
        )
        for number, (start, length, on) in enumerate(stays)
    ]
    for day, people in tally(spans, [], first, first + 121 * HOUR).days.items():
        for intervals, only_masked in ((people["Ada"].present, False), (people["Ada"].mouth, True)):
            hours = {
                hour
                for start, length, masked in stays
                for hour in range(start, start + length)
                if masked >= only_masked and date.fromtimestamp(first + hour * HOUR) == day
            }
            assert seconds(intervals) == len(hours) * HOUR


def test_a_sheet_too_long_for_a_spreadsheet_is_refused(home):
    with pytest.raises(OcccamError, match="shorter time"):
        spreadsheet.save_sheet(tally([], set(map(str, range(100))), 0, 1e9), home / "all.csv")


@needs_poppler
def test_the_pdf_begins_with_the_sheet(lab, home):
    assert occcam("report", *WEEKEND, "--output", home / "week.pdf").stderr == ""
    (page,) = pages_of(home / "week.pdf")
    text = " ".join(page.split())
    expected = [
        *("Saturday 2026-10-24", "Émile absent", "Zoë 00:00 24:00 25 h 00 min"),
        *("* Émile 09:00 13:00 3 h 56 min 2 h 00 min bench, desk", "In all", "lock: absent"),
        "paused 4 min",
    ]
    places = [text.index(words) for words in expected]
    assert places == sorted(places)


@needs_poppler
@pytest.mark.parametrize(
    ("locale", "paper"), [("de_DE.UTF-8", "(A4)"), ("en_US.UTF-8", "(letter)")]
)
def test_many_people_go_on_in_pages_of_the_local_size(home, monkeypatch, locale, paper):
    monkeypatch.setenv("LC_ALL", locale)
    people = [f"Person {number:03}" for number in range(120)]
    sheet = tally([Span(1, people[0], "desk", 0, 60, ())], people, 0, 60)
    Report(sheet, ["desk"], [], [], []).save(home / "a.pdf", "pdf")
    pages = pages_of(home / "a.pdf")
    assert all("".join(pages).count(name) == 2 for name in people)
    assert all("Mouth covered" in page and f"of {len(pages)}" in page for page in pages)
    assert paper in subprocess.check_output(["pdfinfo", home / "a.pdf"], text=True)


def test_a_picture_is_private_and_shows_what_was_covered(lab, home):
    command("report", "--since", "2026-10-26 02:00", "--until", "2026-10-26", "-o", home / "A.PNG")
    assert (home / "A.PNG").stat().st_mode & 0o777 == 0o600
    pixels = np.asarray(Image.open(home / "A.PNG").convert("RGB"))
    mouth, present = (
        (pixels == tuple(bytes.fromhex(colour[1:]))).all(axis=2).sum(axis=1).max()
        for colour in (timeline.MOUTH, timeline.PRESENT)
    )
    assert mouth / present == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("length", [0, 5, 600, 30 * HOUR, 9000 * HOUR, 50 * 9000 * HOUR])
def test_any_stretch_of_time_is_drawn(lab, home, length):
    selection = log.Selection(at("26 11:30") - length, at("26 11:30"))
    assert history.save_report(lab, selection, home / "report.pdf", None)
    assert (home / "report.pdf").read_bytes().startswith(b"%PDF")


def test_any_stored_name_gives_a_sound_svg_and_a_missing_font_is_told(home):
    sheet = tally([], ["a--b<&>", "Ada\uffff", "\U0010fffd"], 0, 60)
    assert not Report(sheet, [], [], [], []).save(home / "a.svg", "svg")
    assert ElementTree.parse(home / "a.svg").getroot().tag.endswith("svg")


def test_an_empty_log_has_a_report_too(home):
    command("report", "--since", "yesterday", "--output", home / "report.svg")
    assert "Nobody seen" in (home / "report.svg").read_text()
    assert len(sheet_rows(home)) == 1
