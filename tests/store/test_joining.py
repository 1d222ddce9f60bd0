"""What `join` must not lose: the owner's lock, and a running daemon's log."""

import pytest
from in_process import command

from occcam.control import client
from occcam.core import paths, settings
from occcam.store import Store
from occcam.store.sqlite import disk


@pytest.fixture
def station(url, jpeg):
    with Store(paths.database()) as own:
        own.add_person("Bob", jpeg, {})
        own.add_person("Cy", jpeg, {})
    settings.change(owner="bob")


def test_an_owner_who_joins_under_another_name_stays_the_owner(station):
    command("join", "--yes", "--as", "Cy=Bob", "--as", "Bob=Bob 2")
    assert settings.load().owner == "Bob 2"


def test_on_a_network_disk_any_daemon_may_be_using_the_database(station, monkeypatch):
    monkeypatch.setattr(disk, "is_networked", lambda _: True)
    monkeypatch.setattr(client, "status", lambda: {"state": "watching", "pid": 7})
    assert "stop the daemon" in command("join", "--yes", status=1).stderr
    assert paths.database().exists()
