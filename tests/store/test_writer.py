import logging
import subprocess
import sys
import threading
import time

from daemon_process import eventually
from hypothesis import given
from hypothesis import strategies as st
from store_records import put

from occcam.core.records import Period, Sighting, Visit, Withdrawal
from occcam.core.times import DAY
from occcam.store import LogWriter, Store, backlog, log, pruning


def visit(number, start=0, end=1, at=None):
    return Visit(number, None, start, end, (Sighting(at or start, 0, ("eyes",), ("01", "10")),))


def stored(store):
    """The visits, without what the writer adds to them."""
    return [Visit(*each[:5]) for each in log.read_visits(store, log.Selection())]


def test_a_locked_database_delays_two_writers_and_mixes_up_nothing(
    file_store, other_program, caplog
):
    caplog.set_level(logging.INFO)
    with LogWriter(file_store) as one, Store(file_store.path) as again, LogWriter(again) as two:
        with other_program("BEGIN EXCLUSIVE"):
            numbers = [writer.next_visit() for writer in (one, two, two, one)]
            for writer, number in zip((one, two, two, one), numbers, strict=True):
                writer.write([visit(number, number, 10)])
            eventually(lambda: caplog.text.count("locked by another program") == 2)
            one.write([visit(1, 1, 20, at=15), Withdrawal(4)])
            assert stored(file_store) == []
        eventually(lambda: caplog.text.count("up to date") == 2)
    assert numbers == [1, 2, 3, 4]
    assert [(v.number, v.start, v.end, len(v.sightings)) for v in stored(file_store)] == [
        (1, 1, 20, 2),
        (2, 2, 10, 1),
        (3, 3, 10, 1),
    ]


def test_writers_that_come_and_go_never_share_a_number(file_store):
    numbers = []

    def work():
        for _ in range(15):
            with LogWriter(file_store) as writer:
                numbers.append(number := writer.next_visit())
                writer.write([visit(number)])

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(numbers) == 60
    assert sorted(numbers) == [each.number for each in stored(file_store)]


def test_numbers_of_deleted_visits_are_not_used_again(file_store):
    with LogWriter(file_store) as writer:
        writer.write([visit(writer.next_visit())])
    assert file_store.prune(5) == 1
    with LogWriter(file_store) as writer:
        assert writer.next_visit() == 2


def leave_a_backlog(store, *changes):
    writer = LogWriter(store)
    assert [writer.next_visit() for _ in range(3)] == [1, 2, 3]
    writer.write(changes)
    writer.close(timeout=0)


def test_what_a_lock_outlasts_is_written_by_the_next_command(file_store, other_program):
    file_store.add_person("Ada", b"", {})
    named = visit(1)._replace(person=file_store.person("Ada"))
    with other_program("BEGIN EXCLUSIVE"):
        leave_a_backlog(file_store, named, visit(2), Withdrawal(3), Period("paused", 0, 9))
        (file,) = backlog.files(file_store.path)
        assert "Ada" not in file.read_text() and file.stat().st_mode & 0o077 == 0
        with Store(file_store.path) as again, LogWriter(again) as writer:
            assert writer.next_visit() == 4
    with Store(file_store.path) as again:
        assert stored(again) == [named, visit(2)]
        assert log.unwatched(again, 0, 9, again.station) == [Period("paused", 0, 9, again.station)]
    assert not backlog.files(file_store.path)


def test_a_backlog_brings_back_nothing_erased_and_enters_no_other_database(file_store):
    file_store.add_person("Ada", b"", {})
    backlog.leave(
        file_store.path, [visit(1)._replace(person=file_store.person("Ada")), visit(2, 5, 6)]
    )
    file_store.remove(file_store.person("Ada"))
    assert (stored(file_store), backlog.files(file_store.path)) == ([visit(2, 5, 6)], [])
    backlog.leave(file_store.path, [visit(3)])
    file_store.close()
    file_store.path.unlink()
    with Store(file_store.path) as fresh:
        assert stored(fresh) == []


FULL_DISK = """
import logging, resource, threading
from occcam.core import paths
from occcam.core.records import Sighting, Visit
from occcam.store import LogWriter, Store

delayed = threading.Event()
logging.getLogger("occcam.store.writer").addFilter(lambda record: delayed.set())
with Store(paths.database()) as store, LogWriter(store) as writer:
    version = store.gallery_version()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    for _ in range(50):
        writer.write([Visit(writer.next_visit(), None, 0, 1, (Sighting(0, 0, (), ("0",)),))])
    assert delayed.wait(60)
    store.cache_templates("model", {1: b""})
    assert store.gallery_version() == version
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
"""


def test_a_disk_that_takes_no_more_delays_the_log(file_store):
    file_store.add_person("Ada", b"", {})
    subprocess.run([sys.executable, "-c", FULL_DISK], check=True, timeout=120)
    assert [each.number for each in stored(file_store)] == list(range(1, 51))


def test_ending_on_a_disk_that_stays_full_says_what_is_lost(file_store):
    file_store.add_person("Ada", b"", {})
    script = FULL_DISK.replace(
        "resource.setrlimit(resource.RLIMIT_FSIZE, limits)", "writer.close(0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert b"the newest part of the log is lost" in done.stderr


def test_the_log_is_kept_unless_a_retention_is_set(file_store):
    now = time.time()
    with LogWriter(file_store) as writer:
        writer.write([visit(1, 0, now - 31 * DAY), visit(2, 50, now - 29 * DAY)])
        writer.write([Period("watching", 0, 40), Period("watching", 40, 60)])
    LogWriter(file_store).close()
    assert len(stored(file_store)) == 2
    LogWriter(file_store, retention_days=30).close()
    assert [each.number for each in stored(file_store)] == [2]
    with file_store.reading() as connection:
        assert log.read_periods(connection) == [Period("watching", 40, 60, file_store.station)]


def test_a_visit_pruned_as_it_goes_on_comes_back_whole(store):
    put(store, visit(1))
    assert store.prune(5) == 1
    put(store, visit(1, end=9))
    assert stored(store) == [visit(1, end=9)]


def test_it_is_unwatched_since_the_daemon_stopped_but_not_between_its_writes(store):
    put(store, Period("watching", 0, 100))
    assert log.unwatched_so_far(store, 0, 9999, now=130) == []
    assert log.unwatched_so_far(store, 0, 9999, now=500) == [Period("stopped", 100, 500)]


def test_unwatched_is_all_that_no_process_watched(store):
    spans = st.tuples(
        st.sampled_from(["watching", "paused"]), st.integers(0, 30), st.integers(0, 9)
    )

    @given(st.lists(spans, max_size=8, unique_by=lambda span: span[:2]))
    def check(spans):
        periods = [Period(state, start, start + length) for state, start, length in spans]
        pruning.prune(store.database.erasing, 99)
        put(store, *periods)
        gaps = log.unwatched(store, 5, 25)
        for second in range(40):
            states = {state for state, start, end, _ in periods if start <= second < end}
            watched = "watching" in states or not 5 <= second < 25
            expected = [] if watched else ["paused" if states else "stopped"]
            assert [state for state, start, end, _ in gaps if start <= second < end] == expected

    check()
