"""Keeping a station's cache in step with the server: the gallery comes in, the log goes out."""

from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection, bindparam, delete, func, insert, select, text, update

from occcam.core import names, settings
from occcam.core.errors import OcccamError
from occcam.core.records import Change, Period, Person, Visit
from occcam.store import backlog, changes, log, retention
from occcam.store.database import Database
from occcam.store.people import Store, new_version, read_people
from occcam.store.schema import (
    former_people,
    gallery,
    numbering,
    outbox,
    people,
    pictures,
    templates,
)

BLOCK = 100_000
"""How many visit numbers a station takes from the server at a time."""

_CHANGES, _FACES = 500, 50  # in one transaction
_POST = text("""
    INSERT INTO outbox (key, change) VALUES (:key, :change)
    ON CONFLICT (key) DO UPDATE SET change = excluded.change""")
_OLDEST = select(outbox.c.id, outbox.c.change).order_by(outbox.c.id).limit(_CHANGES)
_SENT = delete(outbox).where(outbox.c.id == bindparam("id"), outbox.c.change == bindparam("change"))


def post(connection: Connection, new: Iterable[Change]) -> None:
    """Put changes into the outbox, each in the place of one that it only extends."""
    new = list(new)
    if rows := [{"key": _key(each), "change": backlog.encode([each])} for each in new]:
        connection.execute(_POST, rows)
    if numbers := [each.number for each in new if isinstance(each, Visit)]:
        changes.note_number(connection, max(numbers))


def count_unsent(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(outbox)) or 0


def send(cache: Store, server: Database) -> None:
    """Empty the outbox. A change leaves it only after the server has it, and may be sent twice."""
    while True:
        with cache.reading() as connection:
            rows = connection.execute(_OLDEST).all()
        if rows:
            with server.writing() as connection:
                changes.apply(
                    connection, (one for row in rows for one in backlog.decode(row.change))
                )
            with cache.writing(flush=False) as connection:
                connection.execute(_SENT, [row._asdict() for row in rows])
        if len(rows) < _CHANGES:
            return


def lease_numbers(cache: Store, server: Database) -> None:
    """Keep the station in visit numbers that no other has, enough for a long outage."""
    with cache.reading() as connection:
        last, leased = connection.execute(select(numbering)).one()
    if leased - last < BLOCK / 10:
        with server.writing() as connection:
            last = (changes.take_numbers(connection, 1).start // BLOCK + 1) * BLOCK
            changes.note_number(connection, leased := last + BLOCK - 1)
        with cache.writing() as connection:
            connection.execute(update(numbering), {"last_visit": last, "leased": leased})


def fetch(cache: Store, server: Database, *, newcomers: bool = True) -> None:
    """Make the cache's gallery the server's. Without `newcomers`, only erase and rename."""
    if server.gallery_version() == cache.gallery_version():
        return
    held = cache.everyone()
    with server.reading() as connection:
        version = connection.scalar(select(gallery))
        wanted = {person.id: person for person in read_people(connection)}
        successors = {row.id: row.successor for row in connection.execute(select(former_people))}
    for person in held:
        if (now := wanted.get(successors.get(person.id, person.id))) and now.name != person.name:
            _follow_owner(person, now)
    gone = [person.id for person in held if person.id not in wanted]
    kept = {p.id: p for p in held if p.id in wanted and p.enrolled == wanted[p.id].enrolled}
    renamed = [wanted[number] for number, person in kept.items() if person != wanted[number]]

    def erase_and_rename(connection: Connection, _: int) -> int:
        new_version(connection)
        for number in gone:
            connection.execute(delete(people).where(people.c.id == number))
        for each in renamed:
            connection.execute(update(people).where(people.c.id == each.id), {"name": each.name})
        return 0

    if gone or renamed:
        retention.in_steps(cache.database.erasing, erase_and_rename)
    if gone:
        try:
            send(cache, server)  # the outbox may hold their names
        finally:
            cache.database.scrub()
    missing = [number for number in wanted if number not in kept]
    if newcomers or not missing:
        for ids in log.batches(missing, _FACES):
            _copy_faces(cache, server, list(ids))
        with cache.writing() as connection:
            connection.execute(update(gallery), {"version": version})


def _key(change: Change) -> str:
    if isinstance(change, Visit):
        return f"{change.uid} {hash(tuple(sighting.time for sighting in change.sightings))}"
    return repr(change._replace(end=0) if isinstance(change, Period) else change)


def _follow_owner(old: Person, new: Person) -> None:
    """A rename or merge on another station must not stop this one's screen from locking."""
    with suppress(OcccamError):  # bad settings are for `config` and `run` to report
        if names.key(settings.load().owner or "") == names.key(old.name):
            settings.change(owner=new.name)


def _copy_faces(cache: Store, server: Database, ids: list[int]) -> None:
    keys = {people: people.c.id, pictures: pictures.c.person_id, templates: templates.c.person_id}
    with server.reading() as connection:
        rows = {
            table: [row._asdict() for row in connection.execute(select(table).where(key.in_(ids)))]
            for table, key in keys.items()
        }
    # The server keeps names unique. Here two people may hold one for a moment, as in a swap.
    rows[people] = [{**row, "key": str(row["id"])} for row in rows[people]]
    with cache.writing(flush=False) as connection:
        new_version(connection)
        connection.execute(delete(people).where(people.c.id.in_(ids)))
        for table, copies in rows.items():
            if copies:
                connection.execute(insert(table), copies)
