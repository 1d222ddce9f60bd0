import csv
import io
import subprocess
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import OCCCAM, json_lines, occcam

from occcam.core import paths
from occcam.core.records import Period, Sighting, Visit
from occcam.report import picture, text, timesheet
from occcam.store import Store, log

BARE, SCARF = ("0" * 20,) * 2, ("0" * 10 + "1" * 10,) * 2
HOUR = 3600
UNTIL = ("--until", "2026-10-26 08:30")
NIGHT = datetime.fromisoformat("2026-10-25T02:30+02:00").timestamp()  # an hour before 02:30 again


def bare(number, person, start, end):
    return Visit(number, person, start, end, (Sighting(start, 4, (), BARE),))


@pytest.fixture
def store():
    with Store(paths.database()) as store:
        for name in ("李明", "=1+1;@x [b]$\\frac$"):
            store.add_person(name, b"", {})
        ming, odd = store.people()
        looks = (Sighting(NIGHT, 4, (), BARE), Sighting(NIGHT + 900, 5, ("nose", "mouth"), SCARF))
        changes = [
            bare(1, odd, NIGHT - 3 * HOUR, NIGHT - 2 * HOUR),
            Visit(2, ming, NIGHT, NIGHT + HOUR, looks),
            bare(3, None, NIGHT + 30 * HOUR, NIGHT + 31 * HOUR),
            Period("watching", NIGHT - 3 * HOUR, NIGHT + 2 * HOUR),
            Period("paused", NIGHT + 2 * HOUR, NIGHT + 3 * HOUR),
            Period("watching", NIGHT + 29 * HOUR, NIGHT + 31 * HOUR),
        ]
        with store.writing() as connection:
            log.apply(connection, changes)
        yield store


def numbers(*options):
    return [line["visit"] for line in json_lines(occcam("log", "--json", *options).stdout)]


def test_json_has_the_offset_in_force_at_each_time(store):
    (visit,) = json_lines(occcam("log", "--json", "--person", "李明").stdout)
    assert visit.pop("sightings")[1] == {
        "time": "2026-10-25T02:45:00.000+02:00",
        "score": 5,
        "covered": ["nose", "mouth"],
        "mask": list(SCARF),
    }
    assert visit == {
        "visit": 2,
        "name": "李明",
        "start": "2026-10-25T02:30:00.000+02:00",
        "end": "2026-10-25T02:30:00.000+01:00",
    }


def test_a_visit_is_shown_on_every_day_that_it_touches(store):
    assert numbers("--until", "2026-10-24") == [1]
    assert numbers("--since", "2026-10-25", "--until", "2026-10-25") == [1, 2]
    assert numbers("--since", "2026-10-25 01:00") == [2, 3]


def test_the_table(store):
    assert occcam("log", "--since", "2026-10-25 01:00", *UNTIL).stdout.splitlines() == [
        "Visit  From      To             Length  Name                Brow..chin  Covered",
        "",
        "Sunday 2026-10-25",
        "    2  02:30:00  02:30:00   1 h 00 min  李明                ·····█████  nose 75%, mouth 75%",  # noqa: E501
        "       03:30:00  04:30:00   1 h 00 min  not watched: paused",
        "       04:30:00  06:30:00  26 h 00 min  not watched: stopped",
        "",
        "Monday 2026-10-26",
        "    3  07:30:00  08:30:00   1 h 00 min  (stranger)          ··········",
    ]


def test_a_mask_of_any_height_is_drawn():
    assert text.draw_mask(("1100", "0110")) == "▀▀▀██▄▄▄··"
    assert text.draw_mask(("00", "10", "01", "00")) == "▀▀▀▀▀▄▄▄▄▄"


def test_csv_has_a_row_a_visit_and_no_formula(store):
    odd, ming, stranger = csv.DictReader(io.StringIO(occcam("log", "--csv").stdout))
    assert (odd["name"], stranger["name"]) == ("'=1+1;'@x [b]$\\frac$", "")
    assert (ming["seconds"], ming["covered"]) == ("3600.0", "nose mouth")
    assert ming["mask"] == "|".join(SCARF)


def test_unwatched_periods_can_be_listed(store):
    periods = json_lines(occcam("log", "--unwatched", *UNTIL, "--json").stdout)
    rows = list(csv.DictReader(io.StringIO(occcam("log", "--unwatched", *UNTIL, "--csv").stdout)))
    assert [p["state"] for p in periods] == [row["state"] for row in rows] == ["paused", "stopped"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("log --since soon", "not a time"),
        ("log --since 1h --until 2h", "swap"),
        ("log --person Eve", "nobody named Eve"),
        ("report --output report.doc", ".png"),
        ("prune --before 01/02/2026 --yes", "day first"),
    ],
)
def test_bad_input_is_one_line(store, arguments, cause):
    done = occcam(*arguments.split(), status=1)
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert done.stdout == ""


def test_a_closed_pipe_is_no_traceback(store):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([OCCCAM, "log", "--csv"], **pipes) as command:
        command.stdout.close()
        assert command.stderr.read() == b""


def test_prune_asks_and_keeps_a_visit_that_spans_the_time(store):
    assert "1 visit " in occcam("prune", "--before", "2026-10-25 01:00", input="", status=1).stderr
    occcam("prune", "--before", "2026-10-25", "--yes")
    assert numbers() == [1, 2, 3]
    occcam("prune", "--before", "2026-10-26", input="y\n")
    assert numbers() == [3]
    assert len(store.people()) == 2


def test_the_report_is_private_and_shows_what_was_covered(store, home):
    store.rename("李明", "Zoë")
    assert occcam("report", "--output", home / "Report.PNG").stderr == ""
    assert (home / "Report.PNG").stat().st_mode & 0o777 == 0o600
    pixels = np.asarray(Image.open(home / "Report.PNG").convert("RGB"))
    clear, eyes, mouth = (
        (pixels == tuple(bytes.fromhex(colour[1:]))).all(axis=2).sum()
        for colour in picture.COLOURS[:3]
    )
    legend = eyes
    assert (mouth - legend) / (clear - legend) == pytest.approx(0.75 / 2.25, rel=0.1)


@pytest.mark.parametrize("seconds", [5, 600, 30 * HOUR, 9000 * HOUR, 50 * 9000 * HOUR])
def test_any_stretch_of_time_is_drawn(store, home, seconds):
    since, until = NIGHT - seconds / 2, NIGHT + seconds / 2
    visits = log.read_visits(store, log.Selection(since, until))
    sheet = timesheet.tally(visits, log.unwatched(store, since, until), since, until)
    picture.draw(sheet, home / "report.pdf")
    assert (home / "report.pdf").read_bytes().startswith(b"%PDF")


def test_a_letter_that_no_font_has_is_pointed_out(store, home):
    store.rename("李明", "\U0010fffd")
    (line,) = occcam("report", "--output", home / "report.png").stderr.splitlines()
    assert "install fonts" in line


def test_an_empty_log_has_a_report_too(home):
    occcam("report", "--since", "yesterday", "--output", home / "report.svg")
    assert "Nobody seen" in (home / "report.svg").read_text()


def test_days_follow_the_clock_change():
    sheet = timesheet.tally([], [], NIGHT - 5 * HOUR, NIGHT + 30 * HOUR)
    assert [(end - start) / HOUR for start, end in sheet.days()] == [24, 25, 24]


@given(
    st.lists(st.tuples(st.integers(0, 24), st.integers(6, 9)), min_size=1, max_size=5),
    st.sets(st.integers(0, 40)),
)
def test_every_second_that_was_seen_counts_once(stays, blind):
    visits = [bare(1, None, start, start + length) for start, length in stays]
    gaps = [Period("paused", second, second + 1) for second in sorted(blind)]
    (strangers,) = timesheet.tally(visits, gaps, 5, 25).attendance
    seen = {second for start, length in stays for second in range(start, start + length)}
    assert strangers.seconds == len(seen & set(range(5, 25)) - blind)
    assert strangers.between(0, 12).seconds + strangers.between(12, 30).seconds == strangers.seconds
