"""Importing into a database that is in use: restoring, and bringing stations together."""

import shutil
import time
from pathlib import Path

import cv2
import pytest
from daemon_process import eventually
from in_process import command
from store_records import names, put, stored, visit
from support import json_lines, occcam, portrait

from occcam.core import paths, settings
from occcam.core.records import Alert, Period
from occcam.store import LogWriter, Store, archive, corrections, importing, log, open_store

FORMAT_1 = Path(__file__).with_name("format-1")


def no_doubles(jpeg):
    return []


def whole_log(store):
    with store.reading() as connection:
        periods = log.read_periods(connection)
    everything = log.Selection()
    return [*log.read_visits(store, everything), *log.read_alerts(store, everything), *periods]


def test_merging_a_backup_brings_back_what_is_missing_and_doubles_nothing(store, jpeg, home):
    for name in ("Ada", "Bob"):
        store.add_person(name, jpeg, {})
    ada, bob = store.people()
    at = 1_800_000_000.1234567  # finer than an archive keeps
    put(store, visit(1, ada, at, at + 1), visit(2, bob, at, at + 1), visit(3, None, at, at + 1))
    put(store, Period("watching", at, at + 1, "a"), Alert("away", at, 1, "gone", "a"))
    archive.export(store, home / "backup.zip")
    put(store, visit(1, ada, at, at + 9), Period("watching", at, at + 9, "a"))
    corrections.name_visit(store, corrections.visit(store, 1), None)
    before = whole_log(store)
    assert importing.restore(store, home / "backup.zip", doubles=no_doubles) == (0, 0)
    assert whole_log(store) == before

    store.remove(bob)
    corrections.delete_visit(store, corrections.visit(store, 3))
    assert importing.restore(store, home / "backup.zip", doubles=no_doubles) == (1, 2)
    assert sorted(stored(store, "number", "name")) == [(1, None), (2, "Bob"), (3, None)]


def test_a_format_1_database_and_its_archive_are_the_same_log(store):
    original = (FORMAT_1 / "occcam.db").read_bytes()
    assert importing.restore(store, FORMAT_1 / "archive.zip", station="old") == (2, 3)
    assert importing.restore(store, FORMAT_1 / "occcam.db", doubles=no_doubles) == (0, 0)
    assert set(stored(store, "station")) == {("old",)}
    assert (FORMAT_1 / "occcam.db").read_bytes() == original


def test_a_name_that_is_refused_today_still_imports(store, jpeg, home):
    with Store(home / "old.db") as old:
        old.add_person("Ada", jpeg, {})
        with old.writing() as connection:
            connection.exec_driver_sql("UPDATE people SET name = 'unknown', key = 'unknown'")
    importing.restore(store, home / "old.db")
    store.add_person("UNKNOWN", jpeg, {}, replace=True)
    assert store.rename("unknown", "Ada") == "Ada"


def test_an_import_and_a_running_writer_never_mix_their_visits(file_store):
    with LogWriter(file_store) as writer:
        announced = writer.next_visit()
        importing.restore(file_store, FORMAT_1 / "archive.zip")
        imported = whole_log(file_store)
        writer.write([visit(announced, start=5, end=6)])
        assert writer.next_visit() > 3
    new, *rest = whole_log(file_store)
    assert (new.start, rest) == (5, imported)


@pytest.mark.parametrize("noticed", [True, False])
def test_moving_the_database_from_under_a_daemon_loses_nothing(file_store, jpeg, home, noticed):
    now, moved = time.time(), home / "moved.db"
    file_store.add_person("Ada", jpeg, {})
    archive.export(file_store, home / "backup.zip")
    file_store.add_person("Recent", jpeg, {})
    ada, recent = file_store.people()
    with LogWriter(file_store) as writer:
        first, second = writer.next_visit(), writer.next_visit()
        writer.write([visit(first, recent, now - 9, now - 8), visit(second, ada, now - 5, now - 4)])
        eventually(lambda: len(stored(file_store)) == 2)
        paths.database().rename(moved)
        if noticed:
            writer.write([visit(writer.next_visit(), recent, now - 3, now - 2)])
            eventually(lambda: len(stored(file_store)) == 3)
            assert not paths.database().exists()
        assert not occcam("import", home / "backup.zip").stderr
        writer.write([visit(second, ada, now - 5, now)])
    assert names(file_store) == ["Ada"]
    assert stored(file_store, "name", "end") == [("Ada", now)]
    with Store(paths.database()) as store:
        importing.restore(store, moved, doubles=no_doubles)
    assert names(file_store) == ["Ada", "Recent"]
    assert stored(file_store, "name") == [("Recent",), ("Ada",)] + [("Recent",)] * noticed
    assert file_store.check()


@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_a_daemon_goes_on_in_the_file_that_takes_the_place_of_its_own(file_store, home, how):
    file_store.add_person("Ada", b"", {})
    version, ada = file_store.gallery_version(), file_store.person("Ada")
    if how == "deleted":
        paths.database().unlink()
    else:
        Path(shutil.copy(FORMAT_1 / "occcam.db", home)).rename(paths.database())
    with LogWriter(file_store) as writer:
        writer.write([visit(writer.next_visit(), ada)])
    assert file_store.gallery_version() != version
    lines = json_lines(occcam("log", "--json").stdout)
    assert (lines[0]["name"], len(lines)) == (None, 1 if how == "deleted" else 4)


def test_joining_lists_the_clashes_and_imports_once_they_are_settled(postgres, home):
    url = postgres.new_database()
    with Store(paths.database()) as own:
        importing.restore(own, FORMAT_1 / "archive.zip")
        own.rename("Grace Hopper", "Grace H=")
        own.rename("Eileen Collins", "Grace")
    settings.change(database=url)
    cv2.imwrite(str(home / "grace.png"), portrait("grace"))
    command("enroll", "Grace", "--image", home / "grace.png")

    refusal = command("join", "--yes", status=1).stderr
    assert "Grace: that name is enrolled, but not with this face" in refusal
    assert "Grace H=: this face is enrolled as Grace" in refusal
    assert "--as 'Grace H===Grace'" in refusal
    with open_store() as server:
        assert (names(server), stored(server)) == (["Grace"], [])
    done = command("join", "--yes", "--as", "Grace H===Grace", "--as", "grace=Eileen")
    assert done.stdout == "Imported 1 person and 3 visits.\n"
    assert not paths.database().exists()
    with open_store() as server:
        assert set(stored(server, "name")) == {("Grace",), ("Eileen",), (None,)}
    # Grace has another picture here, but name and face agree.
    command("rename", "Grace", "Grace Hopper")
    command("rename", "Eileen", "Eileen Collins")
    again = command("import", "--merge", FORMAT_1 / "archive.zip").stdout
    assert again == "Imported 0 people and 0 visits.\n"


def test_joining_waits_for_a_daemon_that_uses_the_old_database(file_store, url):
    assert "restart the daemon" in occcam("join", "--yes", status=1).stderr
    assert paths.database().exists()
