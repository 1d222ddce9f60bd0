"""Keeping a station's cache in step with the server: the gallery comes in, the log goes out."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select, update

from occcam.core.records import Alert, Change, Period, Visit
from occcam.store import backlog, changes, schema
from occcam.store.database import Database
from occcam.store.people import Store, new_version, read_people

_CHANGES, _FACES = 500, 50  # in one transaction
BLOCK = 100_000
"""How many visit numbers a station takes from the server at a time."""


def post(connection: Connection, new: Iterable[Change]) -> None:
    """Put changes into the outbox, each in the place of one that it makes needless."""
    new = list(new)
    if rows := [{"key": _key(each), "change": backlog.encode([each])} for each in new]:
        connection.execute(insert(schema.outbox).prefix_with("OR REPLACE"), rows)
    if numbers := [each.number for each in new if isinstance(each, Visit)]:
        changes.note_number(connection, max(numbers))


def _key(change: Change) -> str:
    if isinstance(change, Visit):
        return f"{change.uid} {hash(tuple(sighting.time for sighting in change.sightings))}"
    if isinstance(change, Period):
        return repr(change._replace(end=0))
    return repr(change if isinstance(change, Alert) else change.uid)


def send(cache: Store, server: Database) -> None:
    """Empty the outbox. A change leaves it only after the server has it, and may be sent twice."""
    outbox = schema.outbox
    oldest = select(outbox.c.id, outbox.c.change).order_by(outbox.c.id).limit(_CHANGES)
    while True:
        with cache.reading() as connection:
            rows = connection.execute(oldest).all()
        if rows:
            with server.writing() as connection:
                changes.apply(connection, (one for _, text in rows for one in backlog.decode(text)))
            with cache.database.erasing() as connection:
                connection.execute(delete(outbox).where(outbox.c.id <= rows[-1].id))
        if len(rows) < _CHANGES:
            return


def lease_numbers(cache: Store, server: Database) -> None:
    """Keep the station in visit numbers that no other has, enough for a long outage."""
    with cache.reading() as connection:
        last, leased = connection.execute(select(schema.numbering)).one()
    if leased - last > BLOCK / 10:
        return
    with server.writing() as connection:
        first = changes.take_numbers(connection, 1).start // BLOCK * BLOCK + BLOCK
        changes.note_number(connection, first + BLOCK - 1)
    with cache.writing() as connection:
        connection.execute(
            update(schema.numbering), {"last_visit": first, "leased": first + BLOCK - 1}
        )


def fetch(cache: Store, server: Database, *, newcomers: bool = True) -> None:
    """Make the cache's gallery the server's. Without `newcomers`, only erase and rename."""
    with server.reading() as connection:
        version = connection.scalar(select(schema.gallery))
        wanted = {person.id: person for person in read_people(connection)}
    if version == cache.gallery_version():
        return
    people = schema.people
    held = {person.id: person for person in cache.people()}
    renamed = [
        each
        for each in wanted.values()
        if each.id in held and each != held[each.id] and each.enrolled == held[each.id].enrolled
    ]
    gone = [number for number in held if number not in wanted]
    missing = [
        each.id
        for each in wanted.values()
        if each.id not in held or each.enrolled != held[each.id].enrolled
    ]
    if gone or renamed:
        with cache.database.erasing() as connection:
            new_version(connection)
            for number in gone:
                connection.execute(delete(people).where(people.c.id == number))
            for each in renamed:
                connection.execute(
                    update(people).where(people.c.id == each.id), {"name": each.name}
                )
    try:
        if newcomers or not missing:
            for first in range(0, len(missing), _FACES):
                _copy_faces(cache, server, missing[first : first + _FACES])
            with cache.writing() as connection:
                connection.execute(update(schema.gallery), {"version": version})
    finally:
        if gone:
            cache.database.scrub()


def _copy_faces(cache: Store, server: Database, ids: list[int]) -> None:
    people, pictures, templates = schema.people, schema.pictures, schema.templates
    with server.reading() as connection:
        rows = {
            table: [row._asdict() for row in connection.execute(select(table).where(key.in_(ids)))]
            for table, key in (
                (people, people.c.id),
                (pictures, pictures.c.person_id),
                (templates, templates.c.person_id),
            )
        }
    # The server keeps names unique. Here one may be held twice while a swap is on its way.
    rows[people] = [{**row, "key": str(row["id"])} for row in rows[people]]
    with cache.writing(flush=False) as connection:
        new_version(connection)
        connection.execute(delete(people).where(people.c.id.in_(ids)))
        for table, copies in rows.items():
            if copies:
                connection.execute(insert(table), copies)
