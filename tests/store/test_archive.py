import json
import random
import resource
import shutil
import zipfile

import pytest
from in_process import command
from store_records import put
from support import occcam

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.core.records import Alert, Period, Sighting, Visit
from occcam.store import LogWriter, Store, archive, importing, log

START = 1_800_000_000


@pytest.fixture
def backup(home, jpeg):
    with Store(home / "source.db") as store:
        for name in ("Gone", "李明", "../=x"):
            store.add_person(name, jpeg, {"model": b"template"})
        store.remove(store.person("Gone"))
        seen = tuple(Sighting(START + at, 4.25, ("nose",), ("01", "11")) for at in range(2500))
        changes = [
            Visit(3, store.person("李明"), START, START + 2500, seen, "bench-1", True),
            Visit(7, None, START + 5, START + 6.5, seen[5:6], "bench-2", recorded=True),
            Period("paused", START, START + 3, "bench-1"),
            Alert("away", START + 2520, 3, "owner-left", "bench-1"),
            Alert("onlooker", START + 6, 7, None, "bench-2"),
        ]
        put(store, *changes)
        archive.export(store, home / "backup.zip")
    return home / "backup.zip"


def everything(store):
    with store.reading() as connection:
        periods = log.read_periods(connection) + log.read_alerts(store, log.Selection())
    people = [(person.as_json(), store.picture(person.id)) for person in store.people()]
    return people, [visit.as_json() for visit in log.read_visits(store, log.Selection())], periods


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    member = next(name for name in members if name.startswith(member))
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in members.items():
            if content is not None:
                new.writestr(name, content)


def test_everything_comes_through_import_and_export(home, store, backup):
    assert occcam("import", backup).stdout == "Imported 2 people and 2 visits.\n"
    occcam("export", home / "again.zip", umask=0)
    assert (home / "again.zip").stat().st_mode & 0o777 == 0o600
    with Store(home / "copy.db") as copy, Store(home / "source.db") as source:
        importing.restore(copy, home / "again.zip")
        assert everything(copy) == everything(source)
        with LogWriter(copy) as writer:
            assert writer.next_visit() == 8


def test_import_refuses_a_database_with_data(store, backup):
    store.add_person("Ada", b"", {})
    before = everything(store)
    assert "empty database" in command("import", backup, status=1).stderr
    assert everything(store) == before


def test_export_replaces_only_an_archive_and_only_when_told(home, file_store, backup):
    before = backup.read_bytes()
    assert "--force" in command("export", backup, status=1).stderr
    assert backup.read_bytes() == before
    assert "not an occcam archive" in command("export", file_store.path, "--force", status=1).stderr
    assert "0 people" in command("export", backup, "--force").stdout


def test_a_missing_or_foreign_file_makes_no_database(home):
    with zipfile.ZipFile(home / "other.zip", "w") as other:
        other.writestr("notes.txt", "")
    (home / "empty").touch()
    for name, cause in (("no", "No such"), ("other.zip", "not an occcam"), ("empty", "damaged")):
        (line,) = occcam("import", home / name, status=1).stderr.splitlines()
        assert cause in line
    assert not paths.database().exists()


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("occcam.json", lambda old: old.replace(b"2", b"3"), "newer version"),
        ("visits.jsonl", lambda old: None, "visits.jsonl"),
        ("visits.jsonl", lambda old: old[:-20], "line 4 of visits.jsonl"),
        ("visits.jsonl", lambda old: old + old, "twice"),
        ("visits.jsonl", lambda old: old.replace(b"4.25", b"NaN"), "score"),
        ("visits.jsonl", lambda old: old.replace(b'"01"', b'"\\u001b"'), "mask"),
        ("visits.jsonl", lambda old: old.replace(b"null", b'"Eve"'), "somebody"),
        ("visits.jsonl", lambda old: old.replace(b'"end": "2027', b'"end": "2020'), "ends before"),
        ("visits.jsonl", lambda old: b"[" * 100_000, "line 1"),
        ("people.jsonl", lambda old: old + old, "twice"),
        ("people.jsonl", lambda old: old.replace(b"=x", b"\\u001b[2J"), "not a name"),
        ("pictures/", lambda old: old[: len(old) // 2], "not a whole JPEG"),
        ("periods.jsonl", lambda old: b"{}", "state"),
        ("periods.jsonl", lambda old: old.replace(b"bench", b"\\u0000"), "station"),
    ],
)
def test_a_damaged_archive_is_named_and_nothing_is_imported(store, backup, member, change, cause):
    rewrite(backup, member, change)
    with pytest.raises(OcccamError, match=cause):
        importing.restore(store, backup)
    assert everything(store) == ([], [], [])


def test_flipped_bytes_are_refused_or_harmless(home, backup):
    chance, sound = random.Random(0), backup.read_bytes()
    with Store(home / "source.db") as source:
        expected = everything(source)
    Store(home / "empty.db").close()  # copying it is quicker than migrating each time
    for number in range(60):
        damaged = bytearray(sound)
        at = chance.randrange(len(sound)) if number % 2 else -chance.randrange(1, 400)
        damaged[at] ^= 1 << chance.randrange(8)
        backup.write_bytes(damaged)
        with Store(shutil.copy(home / "empty.db", home / f"{number}.db")) as store:
            try:
                importing.restore(store, backup)
            except OcccamError:
                assert everything(store) == ([], [], [])
            else:
                assert everything(store) == expected


def test_an_archive_that_unpacks_beyond_memory_is_refused(file_store, home):
    with zipfile.ZipFile(home / "big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as big:
        big.writestr("occcam.json", json.dumps({"format": "occcam", "version": 1}))
        with big.open("people.jsonl", "w") as file:
            for _ in range(400):
                file.write(b" " * 2**20)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (300 * 2**20,) * 2)

    assert "over 1 MiB" in occcam("import", home / "big.zip", status=1, preexec_fn=cap).stderr
