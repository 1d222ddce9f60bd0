"""Full disks and network disks."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from daemon_process import eventually
from store_records import names, put, stored, visit
from support import json_lines, occcam, portrait, swaying, write_clip

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.store import LogWriter, Store, importing, opening
from occcam.store.sqlite import disk

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def fill(home):
    """Puts the data folder on a disk of 4 MiB. Gives the function that fills it to the brim."""
    (folder := home / "data").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs to mount a small disk, as root")

    def fill():
        with suppress(OSError), (folder / "filler").open("ab", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass
        assert not shutil.disk_usage(folder).free
        return folder / "filler"

    yield fill
    subprocess.run(["umount", "--lazy", folder], check=True)


def a_long_log(store):
    importing.restore(store, FORMAT_1 / "archive.zip")
    for first in range(100, 8100, 500):
        put(store, *(visit(at, start=at, end=at + 1) for at in range(first, first + 500)))
        store.file.checkpoint()


def test_the_user_can_get_out_of_a_full_disk(fill, home):
    with Store(paths.database()) as store:
        a_long_log(store)
    size = paths.database().stat().st_size
    fill()
    assert "Grace Hopper" in occcam("list").stdout
    assert "8,003 visits" in occcam("export", home / "out.zip").stdout.replace("8003", "8,003")
    clip = write_clip(home / "clip.avi", swaying(portrait("grace"), 25))
    done = occcam("run", "--json", "--source", clip)
    assert "Grace Hopper" in [event.get("name") for event in json_lines(done.stdout)]
    fill()
    occcam("prune", "--before", "2000-01-01", "--yes")
    assert paths.database().stat().st_size < size / 2
    assert len(occcam("log", "--json").stdout.splitlines()) == 4


@pytest.mark.parametrize("started", ["before", "after"])
def test_pruning_and_removing_work_beside_a_daemon_that_is_stuck(fill, started, caplog):
    store = Store(paths.database())
    a_long_log(store)
    if started == "after":
        store.close()
    fill()
    if started == "after":
        store = Store(paths.database())
    with store, LogWriter(store) as writer:
        now = time.time()
        writer.write([visit(writer.next_visit(), None, now, now)])
        eventually(lambda: "the log is delayed" in caplog.text)
        assert len(names(store)) == 2
        occcam("prune", "--before", "2000-01-01", "--yes")
        eventually(lambda: len(stored(store)) == 4)
        fill()
        with Store(paths.database()) as command, suppress(OcccamError):  # traces may remain
            command.remove(command.person("Grace Hopper"))
        assert names(store) == ["Eileen Collins"]


@pytest.mark.parametrize("database", ["format 1", "none"])
def test_with_no_room_to_upgrade_or_create_it_a_copy_stands_in(fill, database):
    if database != "none":
        paths.data_folder().mkdir()
        shutil.copy(FORMAT_1 / "occcam.db", paths.database())
    filler = fill()
    with Store(paths.database()) as store, LogWriter(store) as writer:
        had = len(stored(store))
        assert (len(names(store)), had) == ((0, 0) if database == "none" else (2, 3))
        writer.write([visit(writer.next_visit())])
        with pytest.raises(OcccamError, match="disk is full"):
            store.add_person("Ada", b"", {})
        filler.unlink()
        eventually(lambda: len(stored(store)) == had + 1)
    assert len(occcam("log", "--json").stdout.splitlines()) == had + 1


def test_a_format_1_database_that_has_no_room_for_its_upgrade_can_be_pruned(fill, home):
    paths.data_folder().mkdir()
    shutil.copy(FORMAT_1 / "occcam.db", paths.database())
    with closing(sqlite3.connect(paths.database())) as old, old:
        rows = [(at, at, at + 1) for at in range(100, 20_100)]
        old.executemany("INSERT INTO visits VALUES (?, NULL, ?, ?)", rows)
    fill()
    prune = ("prune", "--before", "2000-01-01", "--yes")
    (temporary := home / "tmp").mkdir()
    done = occcam(*prune, env=os.environ | {"TMPDIR": str(temporary)})
    assert "20,000 visits" in done.stdout and not list(temporary.iterdir())
    with Store(paths.database()) as store:
        store.add_person("Ada", b"", {})
        assert (len(names(store)), len(stored(store)), journal_mode(store)) == (3, 3, "wal")


@pytest.fixture
def mounted(home, monkeypatch):
    """Makes the kernel's table of mounts show the data folder as a disk of some kind."""
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "my home"))
    monkeypatch.setattr(disk, "MOUNTS", home / "mountinfo")

    def mount(kind, options="rw"):
        disk.MOUNTS.write_text(
            "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"2 1 0:40 / {home}/my\\040home rw shared:1 - autofs systemd-1 rw\n"
            f"3 2 0:41 / {home}/my\\040home rw - {kind} files:/home {options}\n"
            f"4 1 0:42 / {home}/my rw - fuse.sshfs files:/ rw\n"
        )

    return mount


def journal_mode(store):
    with store.reading() as connection:
        return connection.exec_driver_sql("PRAGMA journal_mode").scalar()


def test_on_nfs_there_is_no_write_ahead_log_and_each_host_has_its_cache(mounted):
    paths.data_folder().mkdir(parents=True)
    shutil.copy(FORMAT_1 / "occcam.db", paths.database())
    mounted("nfs4", "rw,vers=4.2,local_lock=none")
    with Store(paths.database(), "a") as one, Store(paths.database(), "b") as other:
        with LogWriter(one) as first, LogWriter(other) as second:
            for writer in (first, second) * 5:
                writer.write([visit(writer.next_visit())])
        assert (journal_mode(one), len(stored(other))) == ("delete", 13)
        other.remove(other.person("Grace Hopper"))
    assert os.uname().nodename in opening.cache_path().name
    mounted("ext4")
    with Store(paths.database()) as store:
        assert journal_mode(store) == "wal"


def test_on_nfs_a_new_connection_does_not_wait_for_another_hosts_lock(mounted, other_program):
    mounted("nfs4")
    with Store(paths.database()) as store:
        store.add_person("Ada", b"", {})
        version = store.gallery_version()
        store.file._location.pool.clear()  # as when the log's thread has the only connection
        with other_program("BEGIN EXCLUSIVE"), pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "sleep", lambda _: pytest.fail("it waited"))
            assert store.gallery_version() == version


@pytest.mark.parametrize(
    "disk", [("nfs", "rw,nolock"), ("nfs", "local_lock=all"), ("cifs", "nobrl"), ("fuse.sshfs",)]
)
def test_a_network_disk_without_locks_is_refused_with_the_way_out(mounted, disk):
    mounted(*disk)
    with pytest.raises(OcccamError, match='database = "sqlite:////'):
        Store(paths.database())
    assert not paths.database().exists()
