"""A large lab on a throw-away PostgreSQL server: 50 stations, 1,000 people and a year's log.

The stations are simulated: each is a real cache with its log writer and its thread, but has no
camera, and the pictures are a few made-up bytes. The commands are the real ones.

    python benchmarks/lab.py [--days 365]
"""

import argparse
import logging
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path

import psycopg
from tables import print_table

from occcam.core import settings
from occcam.core.records import WATCHING, Period, Sighting, Visit
from occcam.core.settings import Settings
from occcam.core.times import DAY, midnight
from occcam.store import LogWriter, log, open_store

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from postgres_server import Postgres

STATIONS, PEOPLE = 50, 1000
CLEAR, MASKED = "0" * 24 + " " + "0" * 24, ("0" * 12 + "1" * 12 + " ") * 2
OCCCAM = Path(sys.executable).with_name("occcam")

# On a working day six people in seven come, for four visits; a visit has one to three sightings.
YEAR = f"""
    SET session_replication_role = replica;  -- the rows are sound, so spare the checks
    SELECT setseed(0);
    INSERT INTO people SELECT n, 'Person ' || n, 'person ' || n, :first
        FROM generate_series(1, {PEOPLE}) n;
    INSERT INTO pictures SELECT id, 'picture' FROM people;
    INSERT INTO visits
    SELECT n, who, at, at + 600 + 6000 * random(), station, false, false, n FROM (
        SELECT row_number() OVER (ORDER BY day, turn, who) n, who,
            :first + day * 86400 + (8 + 2 * turn + random()) * 3600 AS at,
            'bench-' || (who + turn * day) % {STATIONS} AS station
        FROM generate_series(0, :days - 1) AS day, generate_series(0, 3) turn,
            generate_series(1, {PEOPLE}) who
        WHERE day % 7 < 5 AND (who + day) % 7 > 0) planned;
    INSERT INTO sightings SELECT id, start + 200 * k, 5,
            CASE k WHEN 1 THEN 'nose mouth' ELSE '' END,
            CASE k WHEN 1 THEN '{MASKED.strip()}' ELSE '{CLEAR}' END
        FROM visits, generate_series(0, id % 3) k;
    INSERT INTO alerts SELECT "end" + 20, station, 'away', uid, id, 'absent'
        FROM visits WHERE id % 10 = 0;
    INSERT INTO periods SELECT :first + h * 3600, 'watching', 'bench-' || s, :first + (h + 1) * 3600
        FROM generate_series(0, :days * 24 - 1) h, generate_series(0, {STATIONS - 1}) s;
    UPDATE numbering SET last_visit = (SELECT max(id) FROM visits);
    UPDATE gallery SET version = 1;
    ANALYZE;
"""


def fill(url, days):
    first = midnight(date.today()) - days * DAY
    open_store().close()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(YEAR.replace(":first", f"{first}::float").replace(":days", str(days)))
        return connection.execute("SELECT count(*) FROM visits").fetchone()[0]


def command(*arguments):
    """The best of three runs: seconds in all, and the command's own seconds of CPU."""

    def once():
        began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([OCCCAM, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        return time.perf_counter() - began, cpu

    return "{:.2f} s ({:.2f} s of CPU)".format(*min(once() for _ in range(3)))


def seconds_until(condition):
    began = time.monotonic()
    while not condition():
        time.sleep(0.1)
    return f"{time.monotonic() - began:.1f} s"


def stations_at_work(server, url, folder):
    """Every station logs a visit a second, while the server goes away for the middle third."""
    chance, now, caches, writers = random.Random(0), time.time(), [], []
    with ExitStack() as stack:
        for number in range(STATIONS):
            os.environ["XDG_DATA_HOME"] = str(folder / f"bench-{number}")
            there = Settings(database=url, station=f"bench-{number}")
            caches.append(stack.enter_context(open_store(there, cached=True)))
            writers.append(stack.enter_context(LogWriter(caches[-1])))
        os.environ["XDG_DATA_HOME"] = str(folder / "manager")
        people, written = caches[0].people(), []
        for second in range(15):
            {5: server.stop, 10: server.start}.get(second, lambda: None)()
            for writer in writers:
                seen = (Sighting(now + second, 5, (), tuple(CLEAR.split())),)
                visit = Visit(writer.next_visit(), chance.choice(people), now, now + second, seen)
                writer.write([visit, Period(WATCHING, now, now + second)])
                written.append((visit.number, visit.name))
            time.sleep(1)
        seconds_until(lambda: not any(cache.unsent() for cache in caches))
        with open_store() as store:
            logged = [(v.number, v.name) for v in log.read_visits(store, log.Selection(since=now))]
            assert sorted(logged) == sorted(written)
            store.add_person("Newcomer", b"picture", {})
            version = store.gallery_version()
            known = seconds_until(lambda: all(c.gallery_version() == version for c in caches))
    yield (
        "Visits logged across a restart of the server",
        f"{len(logged)} of {len(written)}, once each",
    )
    yield "A newcomer is in every station's cache", known


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    logging.disable()  # fifty stations would each report the restart
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory() as name, Postgres() as server:
        folder = Path(name)
        os.environ.update(XDG_CONFIG_HOME=name, XDG_DATA_HOME=str(folder / "manager"))
        settings.change(database=(url := server.new_database()))
        visits = fill(server.url(url.rpartition("/")[2], "postgres"), days)
        first = date.today() - timedelta(days) + timedelta(weeks=days // 14)  # a working day
        day = ("--since", first, "--until", first)
        month = ("--since", first, "--until", first + timedelta(30))
        rows = [
            ("A day's `log`", command("log", *day)),
            ("A day's `log --json`", command("log", "--json", *day)),
            ("A day's `log` of one station", command("log", "--station", "bench-7", *day)),
            (
                "A month's sheet, as CSV",
                command("report", *month, "--output", folder / "month.csv"),
            ),
            *stations_at_work(server, url, folder),
        ]
    print_table([f"{STATIONS} stations, {PEOPLE:,} people, {visits:,} visits", "Result"], rows)


if __name__ == "__main__":
    main()
