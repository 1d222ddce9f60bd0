"""Small logs for the store's tests."""

import subprocess

from occcam.core.records import Sighting, Visit
from occcam.store import changes, log


def visit(number, person=None, start=0, end=1, *, at=None, covered=(), **fields):
    """With one sighting, `at` its start unless that is given."""
    sighting = Sighting(start if at is None else at, 4, covered, ("01", "10"))
    return Visit(number, person, start, end, (sighting,), **fields)


def put(store, *new):
    with store.writing(flush=False) as connection:
        changes.apply(connection, new)


def stored(store, *fields):
    """These fields of every visit, oldest first."""
    visits = log.read_visits(store, log.Selection())
    return [tuple(getattr(each, field) for field in fields) for each in visits]


def names(store):
    return [person.name for person in store.people()]


def bytes_in(folder):
    # Read by another process: closing a file here would drop SQLite's locks on it.
    return subprocess.run(["cat", *folder.iterdir()], capture_output=True).stdout
