import pytest
from in_process import command
from store_records import names, put, stored, visit
from support import json_lines

from occcam.core import settings
from occcam.core.errors import NameTaken
from occcam.core.records import Alert, Withdrawal
from occcam.store import Store, archive, corrections, importing, log


@pytest.fixture
def people(store, jpeg):
    for name in ("Ada", "Bob"):
        store.add_person(name, jpeg, {"model": name.encode()})
    return store.people()


def test_corrections_are_marked_and_outlast_a_daemon_that_still_writes(store, people):
    ada, _ = people
    going_on = [visit(1), visit(2, ada), visit(3, ada), visit(4, ada)]
    put(store, *going_on, Alert("away", 1, 3, "gone"), Alert("onlooker", 1, 3))
    assert "is now Bob's" in command("correct", 1, "--name", "bob").stdout
    command("correct", 2, "--stranger")
    assert "nothing was changed" in command("correct", 3, "--delete", input="n", status=1).stderr
    corrections.delete_visit(store, corrections.visit(store, 3))
    put(store, *(each._replace(person=ada, end=9) for each in going_on), Withdrawal(1))
    assert stored(store, "number", "name", "end", "corrected") == [
        (1, "Bob", 9, True),
        (2, None, 9, True),
        (4, "Ada", 9, False),
    ]
    assert [alert[:4] for alert in log.read_alerts(store, log.Selection())] == [
        ("away", 1, None, "gone")
    ]


def test_a_correction_that_makes_no_sense_is_refused():
    assert "no visit 99" in command("correct", "9" * 30, "--stranger", status=1).stderr
    assert "give one of" in command("correct", 1, "--stranger", "--delete", status=2).stderr


def test_merging_keeps_all_visits_and_the_owner(store, people):
    ada, bob = people
    settings.change(owner="Ada")
    put(store, visit(1, ada), visit(2, bob))
    assert "1 visit" in command("merge", "ada", "bob", "--yes").stdout
    put(store, visit(3, ada))
    assert store.everyone() == [bob]
    assert stored(store, "name", "corrected") == [("Bob", True), ("Bob", False), ("Bob", False)]
    assert settings.load().owner == "Bob"
    store.remove(bob)
    put(store, visit(4, ada))
    assert stored(store, "name") == []


def test_a_leaver_keeps_the_attendance_and_may_come_back(store, people, home, jpeg):
    ada, bob = people
    put(store, visit(1, ada))
    command("remove", "Ada", "--keep-visits", "--yes")
    assert (names(store), stored(store, "name")) == (["Bob"], [("Ada",)])
    store.cache_templates("model", {ada.id: b"made meanwhile"})
    assert list(store.templates("model")) == [(bob.id, b"Bob")]
    listed = json_lines(command("list", "--all", "--json").stdout)
    assert ["retired" in line for line in listed] == [True, False]

    archive.export(store, home / "all.zip")
    with Store(home / "copy.db") as copy:
        importing.restore(copy, home / "all.zip")
        assert (names(copy), stored(copy, "name")) == (["Bob"], [("Ada",)])
        corrections.merge(copy, copy.person("Bob"), copy.person("Ada"))
        assert (names(copy), copy.picture(copy.person("Ada").id)) == (["Ada"], jpeg)

    with pytest.raises(NameTaken, match="face was removed"):
        store.add_person("Ada", jpeg, {})
    store.add_person("Ada", jpeg, {}, replace=True)
    assert (names(store), stored(store, "name")) == (["Ada", "Bob"], [("Ada",)])


def test_alerts_go_with_their_person_and_with_age(store, people):
    ada, bob = people
    put(store, visit(1, ada, end=50), visit(2, bob, end=50))
    put(store, *(Alert("away", time, number) for time, number in ((10, None), (60, 1), (70, 2))))
    assert [alert.time for alert in log.read_alerts(store, log.Selection(person=bob))] == [70]
    store.remove(ada)
    assert store.prune(20) == 0
    assert [alert.time for alert in log.read_alerts(store, log.Selection())] == [70]


def test_the_gallery_alone_can_be_exported(store, people, home):
    put(store, visit(1, people[0]), Alert("away", 1, 1))
    store.remove(people[1], keep_visits=True)
    assert "1 person and 0 visits" in command("export", "--gallery", home / "faces.zip").stdout
    with Store(home / "copy.db") as copy:
        importing.restore(copy, home / "faces.zip")
        assert [person.name for person in copy.everyone()] == ["Ada"]
        assert (log.extent(copy), log.read_alerts(copy, log.Selection())) == (None, [])
