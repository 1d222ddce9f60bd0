import random

import pytest
from in_process import command
from store_records import bytes_in, put
from support import json_lines, occcam

from occcam.core import paths, settings
from occcam.core.errors import NameTaken, OcccamError
from occcam.core.records import Sighting, Visit
from occcam.store import LogWriter, log, open_store
from occcam.store.sqlite import file


def add_visit(store, number, person, mask="01"):
    put(store, Visit(number, person, number, number + 1, (Sighting(number, 4, (), (mask,)),)))


def test_replacing_keeps_the_visits_and_drops_the_templates(store):
    store.add_person("Ada", b"old", {"a": b"1", "b": b"2"})
    (old,) = store.people()
    add_visit(store, 1, old)
    with pytest.raises(NameTaken):
        store.add_person("ADA", b"new", {})
    assert store.check_name(" ADA ", replace=True) == "Ada"
    store.add_person("ADA", b"new", {"a": b"3"}, replace=True)
    (new,) = store.people()
    assert new[:2] == old[:2]
    assert new.enrolled != old.enrolled
    assert store.picture(new.id) == b"new"
    assert (list(store.templates("a")), list(store.templates("b"))) == ([(new.id, b"3")], [])
    assert log.count_visits(store, log.Selection(person=new)) == 1


def test_the_cache_skips_pictures_that_have_gone_or_changed(store):
    for name in ("Kept", "Replaced", "Removed"):
        store.add_person(name, name.encode(), {})
    templates = {person.id: store.picture(person.id) for person in store.people()}
    with open_store() as other:
        other.add_person("Replaced", b"new", {}, replace=True)
        other.remove(other.person("Removed"))
        other.add_person("Newcomer", b"", {})
    store.cache_templates("model", templates)
    assert list(store.templates("model")) == [(store.person("Kept").id, b"Kept")]


def test_a_lock_stops_neither_reading_nor_caching(file_store, other_program):
    file_store.add_person("Ada", b"", {})
    version = file_store.gallery_version()
    with other_program("BEGIN EXCLUSIVE"):
        file_store.cache_templates("model", {1: b""})
        assert file_store.gallery_version() == version
        assert "Ada" in occcam("list").stdout
        with pytest.raises(OcccamError, match="locked by another program"), file_store.writing(0):
            pass


def test_the_version_follows_the_gallery_and_not_the_log(store):
    versions = [store.gallery_version()]
    with open_store() as other:
        other.add_person("Ada", b"", {})
        versions.append(store.gallery_version())
        other.rename("Ada", "Bob")
        versions.append(store.gallery_version())
        other.remove(other.person("Bob"))
        versions.append(store.gallery_version())
        add_visit(other, 1, None)
    assert len(set(versions)) == 4
    assert store.gallery_version() == versions[-1]


def test_list_and_rename(store):
    for name in ("李明", "[red]=1+1", "Zoe\N{COMBINING DIAERESIS}", "../x"):
        store.add_person(name, b"", {})
    add_visit(store, 1, store.person("zoë"))
    command("rename", "ZOË", "O'Brien")
    command("rename", "o\N{RIGHT SINGLE QUOTATION MARK}brien", "O'BRIEN")
    assert "already enrolled" in command("rename", "../x", "李明", status=1).stderr
    assert "occcam list" in command("rename", "Zoë", "x", status=1).stderr
    names = ["../x", "[red]=1+1", "O'BRIEN", "李明"]
    assert [line["name"] for line in json_lines(command("list", "--json").stdout)] == names
    assert [line.split()[0] for line in command("list").stdout.splitlines()[1:]] == names
    assert [visit.name for visit in log.read_visits(store, log.Selection())] == ["O'BRIEN"]


def test_a_renamed_owner_stays_the_owner(store):
    store.add_person("Ada", b"", {})
    settings.change(owner="ada")
    command("rename", "Ada", "Countess")
    assert settings.load().owner == "Countess"


def test_remove_counts_the_visits_and_asks(store):
    store.add_person("Ada", b"", {})
    for number, person in enumerate([store.person("Ada"), None, store.person("Ada")], 1):
        add_visit(store, number, person)
    for answer in ("n\n", ""):
        assert "2 visits" in command("remove", "ada", input=answer, status=1).stderr
    assert len(store.people()) == 1
    assert "2 visits" in command("remove", "ada", input="y\n").stdout
    assert store.people() == []
    assert [visit.number for visit in log.read_visits(store, log.Selection())] == [2]


def test_remove_erases_the_bytes_while_another_process_writes(file_store):
    chance = random.Random(0)
    picture, template, mask = chance.randbytes(50_000), chance.randbytes(9_000), "0110" * 7
    file_store.add_person("Mistyped Secret", picture[::-1], {})
    file_store.rename("Mistyped Secret", "Secret Name")
    file_store.add_person("Secret Name", picture, {"model": template}, replace=True)
    secret = file_store.person("Secret Name")
    for number in range(1, 300):
        file_store.add_person(f"Someone {chance.random()}", b"kept picture", {})
        add_visit(file_store, number, *((secret, mask) if number % 2 else (None, "0")))
    traces = [b"Secret", b"secret", mask.encode()]
    traces += [
        blob[at : at + 16]
        for blob in (picture, picture[::-1], template)
        for at in range(0, len(blob), 1000)
    ]
    with LogWriter(file_store) as writer:
        assert b"Secret Name" in bytes_in(paths.data_folder())
        occcam("remove", "Secret Name", "--yes")
        writer.write([Visit(1, secret, 1, 9, (Sighting(5, 4, (), (mask,)),))])
    left = bytes_in(paths.data_folder())
    assert [trace for trace in traces if trace in left] == []
    assert left.count(b"kept picture") >= 299


def test_an_erasure_that_a_reader_holds_up_is_not_called_done(
    file_store, other_program, monkeypatch
):
    monkeypatch.setattr(file, "_SCRUB_WAIT_S", 0.1)
    file_store.add_person("Secret Name", b"", {})
    with (
        other_program("BEGIN", "SELECT * FROM people"),
        pytest.raises(OcccamError, match="traces may remain"),
    ):
        file_store.remove(file_store.person("Secret Name"))
    occcam("prune", "--before", "1970-01-01")
    assert b"Secret" not in bytes_in(paths.data_folder())


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("ada", "did you mean Ada Lovelace?"),
        ("LOVELACE", "did you mean Ada Lovelace?"),
        ("Lovelace Ada", "did you mean Ada Lovelace?"),
        ("Ada Lovlace", "did you mean Ada Lovelace?"),
        ("Adam Smith", "did you mean Adam?"),
        ("Grace", "did you mean Grace Hopper or Grace Murray?"),
        ("Zoë", "`occcam list` shows who is"),
    ],
)
def test_a_name_that_nobody_has_gets_a_suggestion(file_store, typed, hint):
    for name in ("Adam", "Ada Lovelace", "Grace Hopper", "Grace Murray"):
        file_store.add_person(name, b"", {})
    with pytest.raises(OcccamError) as caught:
        file_store.person(typed)
    assert str(caught.value).endswith(f"; {hint}")
