import csv
import io
import subprocess
from datetime import datetime

import pytest
from in_process import command
from store_records import put
from support import OCCCAM, json_lines, occcam

from occcam.core import paths
from occcam.core.records import Alert, Period, Person, Sighting, Visit
from occcam.report import text
from occcam.store import Store

BARE, SCARF = ("0" * 20,) * 2, ("0" * 10 + "1" * 10,) * 2
HOUR = 3600
UNTIL = ("--until", "2026-10-26 08:30")
NIGHT = datetime.fromisoformat("2026-10-25T02:30+02:00").timestamp()  # an hour before 02:30 again


def bare(number, person, start, end):
    return Visit(number, person, start, end, (Sighting(start, 4, (), BARE),), "desk")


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
        put(store, *[change._replace(station="desk") for change in changes])
        yield store


def numbers(*options):
    return [line["visit"] for line in json_lines(command("log", "--json", *options).stdout)]


def test_json_has_the_offset_in_force_at_each_time(store):
    (visit,) = json_lines(command("log", "--json", "--person", "李明").stdout)
    assert visit.pop("sightings")[1] == {
        "time": "2026-10-25T02:45:00.000+02:00",
        "score": 5,
        "covered": ["nose", "mouth"],
        "mask": list(SCARF),
    }
    assert visit == {
        "station": "desk",
        "corrected": False,
        "recorded": False,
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
    odd, ming, stranger = csv.DictReader(io.StringIO(command("log", "--csv").stdout))
    assert (odd["name"], stranger["name"]) == ("'=1+1;'@x [b]$\\frac$", "")
    assert (ming["seconds"], ming["covered"]) == ("3600.0", "nose mouth")
    assert ming["mask"] == "|".join(SCARF)


def test_a_visit_with_no_sighting_is_listed(store):
    put(store, Visit(4, None, NIGHT + 40 * HOUR, NIGHT + 41 * HOUR, (), "desk"))
    assert command("log").stdout.count("(stranger)") == 2
    assert len(command("log", "--csv").stdout.splitlines()) == 5


def test_unwatched_periods_can_be_listed(store):
    periods = json_lines(command("log", "--unwatched", *UNTIL, "--json").stdout)
    rows = list(csv.DictReader(io.StringIO(command("log", "--unwatched", *UNTIL, "--csv").stdout)))
    assert [p["state"] for p in periods] == [row["state"] for row in rows] == ["paused", "stopped"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("log --since soon", "not a time"),
        ("log --since 1h --until 2h", "swap"),
        ("log --person Eve", "nobody named Eve"),
        ("report --output report.doc", ".png"),
        ("report --since 2999-01-01 --output report.csv", "in the future"),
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
    with subprocess.Popen([OCCCAM, "log", "--csv"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_prune_asks_and_keeps_a_visit_that_spans_the_time(store):
    assert "1 visit " in command("prune", "--before", "2026-10-25 01:00", input="", status=1).stderr
    command("prune", "--before", "2026-10-25", "--yes")
    assert numbers() == [1, 2, 3]
    command("prune", "--before", "2026-10-26", input="y\n")
    assert numbers() == [3]
    assert len(store.people()) == 2


def test_an_ambiguous_time_erases_nothing(store):
    assert "1mo or 1m" in command("prune", "--before", "1M", "--yes", status=1).stderr
    assert numbers() == [1, 2, 3]


def test_locks_and_onlookers_are_in_the_table_but_not_among_the_visits(store):
    alerts = [Alert("onlooker", NIGHT + 60, 2), Alert("away", NIGHT + 120, None, "absent")]
    put(store, *[each._replace(station="desk") for each in alerts])
    onlooker, lock = command("log", "--since", "2026-10-25 01:00").stdout.splitlines()[4:6]
    assert onlooker.split() == ["02:31:00", "onlooker:", "李明", "(visit", "2)"]
    assert lock.split()[:3] == ["02:32:00", "lock:", "absent"]
    assert numbers() == [1, 2, 3]
    assert len(command("log", "--csv").stdout.splitlines()) == 4
    lines = json_lines(command("log", "--alerts", "--json").stdout)
    rows = list(csv.DictReader(io.StringIO(command("log", "--alerts", "--csv").stdout)))
    assert [(each["alert"], each["reason"] or None, each["station"]) for each in lines + rows] == [
        ("onlooker", None, "desk"),
        ("away", "absent", "desk"),
    ] * 2


def test_stations_are_shown_and_chosen_and_corrections_marked(store):
    visit = bare(100_004, store.person("李明"), NIGHT + 60, NIGHT + 120)
    put(store, visit._replace(station="Bench", corrected=True))
    lines = command("log", "--person", "李明").stdout.splitlines()
    assert lines[0].index("Station") == lines[3].index("desk") == lines[4].index("Bench")
    assert [("Bench" in line, "(corrected)" in line) for line in lines[3:]] == [
        (False, False),
        (True, True),
    ]
    assert numbers("--station", "bench") == [100_004]
    assert "desk" in command("log", "--station", "dsk", status=1).stderr


def test_a_person_stored_as_stranger_is_told_from_one():
    person = Person(1, "(stranger)", 0)
    *_, named, nameless = text.log_table([bare(1, person, 0, 9), bare(1, None, 0, 9)], [], [person])
    assert '"(stranger)"' in named
    assert '"' not in nameless
