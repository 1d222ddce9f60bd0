"""The store: the enrolled people, each with one picture and its cached templates, and their log."""

import difflib
import logging
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, bindparam, delete, func, insert, select, text, update

from occcam.core import names
from occcam.core.errors import NameTaken, OcccamError
from occcam.core.records import Change, Person
from occcam.core.times import DAY
from occcam.store import backlog, changes, retention, schema
from occcam.store.database import PATIENCE, Database, DiskFull
from occcam.store.sqlite import File

logger = logging.getLogger(__name__)

_PEOPLE = select(*schema.people.c["id", "name", "enrolled", "retired"])
_PUT_TEMPLATE = text("""
    INSERT INTO templates VALUES (:person_id, :model, :data)
    ON CONFLICT (person_id, model) DO UPDATE SET data = excluded.data""")


class TracesRemain(OcccamError):
    """Rows are erased and overwritten, but the file could not be rebuilt without them."""


class Store:
    """A database with its gallery. `store.log` reads the visits in it. Threads may share it.

    `open_store` gives the one that the settings name; a path opens that SQLite file.
    """

    def __init__(self, database: Path | Database, station: str | None = None) -> None:
        self.station = station or os.uname().nodename
        if isinstance(database, Path):
            with suppress(OSError):  # opening says what is wrong
                if not database.exists():  # the backlog was meant for another database
                    backlog.discard(backlog.files(database))
        self.database = File(database, self.station) if isinstance(database, Path) else database
        self.label = self.database.label
        self.shared = not isinstance(self.database, File)
        self._version = 0
        self._pictures_read: dict[int, float] = {}
        if self._backlog():
            with suppress(OcccamError), self.writing(patience=0.1):
                pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @property
    def file(self) -> File:
        """The SQLite file, which every store has but one that is opened on the server itself."""
        assert isinstance(self.database, File)
        return self.database

    @property
    def path(self) -> Path:
        return self.file.path

    def check(self) -> str:
        """A few words on the database's health. Raises if it is damaged or cannot be reached."""
        return self.database.check()

    def unsent(self) -> int:
        """The number of changes to the log that wait on this station for the server."""
        return 0

    def reading(self, patience: float = PATIENCE) -> AbstractContextManager[Connection]:
        return self.database.reading(patience)

    @contextmanager
    def writing(self, patience: float = PATIENCE, *, flush: bool = True) -> Iterator[Connection]:
        """Any backlog goes in first, so that nothing erased can come back from it."""
        waiting = self._backlog()
        with self.database.writing(patience, flush=flush or bool(waiting)) as connection:
            if waiting:
                self.record(connection, map(self._at_station, backlog.read(waiting)))
            yield connection
        backlog.discard(waiting)

    def record(self, connection: Connection, new: Iterable[Change]) -> None:
        """Add to the log, within a transaction of `writing`."""
        changes.apply(connection, new)

    def people(self) -> list[Person]:
        """Those who can be recognised, by id. Ids grow, and no other database has the same."""
        with self.reading() as connection:
            return read_people(connection)

    def everyone(self) -> list[Person]:
        """As `people`, with the leavers whose visits were kept."""
        with self.reading() as connection:
            return read_people(connection, leavers=True)

    def person(self, name: str) -> Person:
        with self.reading() as connection:
            return _require(connection, name)

    def check_name(self, name: str, *, replace: bool) -> str:
        """The name as it would be stored, unless it is bad or taken."""
        with self.reading() as connection:
            return _vet(connection, name, replace=replace)[0]

    def add_person(
        self, name: str, picture: bytes, templates: dict[str, bytes], *, replace: bool = False
    ) -> None:
        """Store a JPEG and its templates by model hash. Replacing keeps the name and visits."""
        with self.changing_gallery() as connection:
            name, person = _vet(connection, name, replace=replace)
            if person:
                erase_face(connection, person.id)
                update_person(connection, person, enrolled=time.time(), retired=None)
            else:
                person = insert_person(connection, name, time.time())
            connection.execute(insert(schema.pictures), {"person_id": person.id, "jpeg": picture})
            for model, data in templates.items():
                row = {"person_id": person.id, "model": model, "data": data}
                connection.execute(_PUT_TEMPLATE, row)

    def rename(self, old: str, new: str) -> str:
        new = names.clean_new(new)
        with self.changing_gallery() as connection:
            person, namesake = _require(connection, old), find(connection, new)
            if namesake not in (None, person):
                raise OcccamError(
                    f"{new} is already enrolled; choose another name, or `occcam merge` the two"
                )
            update_person(connection, person, name=new, key=names.key(new))
        return new

    def remove(self, person: Person, *, keep_visits: bool = False) -> None:
        """Erase the picture and templates, down to the bytes, and also the name and visits."""
        theirs = schema.visits.c.person_id == person.id

        def erase(connection: Connection, most: int) -> int:
            new_version(connection)
            erase_face(connection, person.id)
            update_person(connection, person, retired=person.retired or time.time())
            if keep_visits:
                return 0
            if (count := retention.delete_some(connection, schema.visits, theirs, most)) < most:
                delete_person(connection, person.id)
            return count

        retention.in_steps(self._erasing, erase)
        self.scrub(f"{person.name} is removed")

    def prune(self, before: float, station: str | None = None) -> int:
        """Erase the log up to this time, down to the bytes, and count the visits that went."""
        count = retention.prune_in_steps(self._erasing, before, station)
        try:
            self.scrub()
        except TracesRemain as error:  # on a full disk, making room is what the user came for
            logger.warning("%s", error)
        return count

    def expire(self, days: float | None) -> float:
        """Erase what is surely older than this, and give the seconds that are still in doubt."""
        now = time.time()
        with self.writing(patience=0.25) as connection:
            trusted = retention.trusted_time(connection, now)
        if days is not None:
            self._expire(trusted, days * DAY)
        return now - trusted

    def scrub(self, done: str = "the rows are deleted") -> None:
        """Finish an erasure, or say that it is `done` and what is missing."""
        try:
            self.database.scrub()
        except OcccamError as error:
            raise (TracesRemain if isinstance(error, DiskFull) else OcccamError)(
                f"{done}, but traces may remain: {error}, "
                "then run `occcam prune --before 1970-01-01`"
            ) from None

    def picture(self, person_id: int) -> bytes:
        query = select(schema.pictures.c.jpeg, schema.people.c.enrolled).join(schema.people)
        with self.reading() as connection:
            row = connection.execute(query.where(schema.people.c.id == person_id)).first()
        if row is None:
            raise OcccamError("that person has just been removed; see `occcam list`")
        self._pictures_read[person_id] = row.enrolled
        return bytes(row.jpeg)

    def templates(self, model_hash: str) -> Iterator[tuple[int, bytes]]:
        """Each cached template of this model, with its person's id, by id."""
        table = schema.templates
        query = select(table.c.person_id, table.c.data).where(table.c.model == model_hash)
        with (
            self.reading() as connection,
            connection.execute(query.order_by(table.c.person_id)) as rows,
        ):
            yield from ((person_id, data) for person_id, data in rows)

    def cache_templates(self, model_hash: str, templates: dict[int, bytes]) -> None:
        """Keep them if that is possible now, except where the picture has gone or changed."""
        if not templates:
            return
        query = _PEOPLE.where(schema.people.c.id == bindparam("id")).with_for_update(read=True)
        with suppress(OcccamError), self.writing(patience=0.1, flush=False) as connection:
            for person_id, data in templates.items():
                now = connection.execute(query, {"id": person_id}).first()
                read = self._pictures_read.get(person_id)
                if now and now.retired is None and read in (None, now.enrolled):
                    row = {"person_id": person_id, "model": model_hash, "data": data}
                    connection.execute(_PUT_TEMPLATE, row)

    def gallery_version(self) -> int:
        """Differs whenever any process has changed the gallery. It is cheap, and never fails."""
        with suppress(OcccamError):
            self._version = self.database.gallery_version()
        return self._version

    @contextmanager
    def changing_gallery(self) -> Iterator[Connection]:
        """A transaction that waits for any other of its kind, and tells daemons when it ends."""
        with self.writing() as connection:
            new_version(connection)
            yield connection

    @contextmanager
    def _erasing(self, patience: float = PATIENCE) -> Iterator[Connection]:
        with self.database.erasing(patience) as connection:
            waiting = self._backlog()
            self.record(connection, map(self._at_station, backlog.read(waiting)))
            yield connection
        backlog.discard(waiting)

    def _expire(self, now: float, age: float) -> None:
        retention.prune_in_steps(lambda: self._erasing(patience=0.25), now - age, None)
        self.database.scrub(quick=True)

    def _backlog(self) -> list[Path]:
        return backlog.files(self.path) if isinstance(self.database, File) else []

    def _at_station(self, change: Change) -> Change:
        """A backlog of format 1 names no station."""
        if getattr(change, "station", None) == "":
            return change._replace(station=self.station)  # type: ignore[call-arg]
        return change


def read_people(connection: Connection, *, leavers: bool = False) -> list[Person]:
    query = _PEOPLE if leavers else _PEOPLE.where(schema.people.c.retired.is_(None))
    return list(map(Person._make, connection.execute(query.order_by(schema.people.c.id)).all()))


def new_version(connection: Connection) -> None:
    """Random, so that it also differs when another database takes this one's place."""
    connection.execute(update(schema.gallery), {"version": secrets.randbits(62)})


def insert_person(
    connection: Connection, name: str, enrolled: float, retired: float | None = None
) -> Person:
    """The id is the time in microseconds, so that it means nobody else in another database."""
    last = connection.scalar(select(func.max(schema.people.c.id))) or 0
    person = Person(max(last + 1, time.time_ns() // 1000), name, enrolled, retired)
    connection.execute(insert(schema.people), {**person._asdict(), "key": names.key(name)})
    return person


def update_person(connection: Connection, person: Person, **values: object) -> None:
    connection.execute(update(schema.people).where(schema.people.c.id == person.id), values)


def erase_face(connection: Connection, person_id: int) -> None:
    for table in (schema.pictures, schema.templates):
        connection.execute(delete(table).where(table.c.person_id == person_id))


def delete_person(connection: Connection, person_id: int, successor: int | None = None) -> None:
    """Visits of theirs that are still on the way go to the successor, or are dropped."""
    former = schema.former_people
    new_version(connection)
    connection.execute(
        update(former).where(former.c.successor == person_id), {"successor": successor}
    )
    if connection.execute(delete(schema.people).where(schema.people.c.id == person_id)).rowcount:
        connection.execute(insert(former), {"id": person_id, "successor": successor})


def find(connection: Connection, name: str) -> Person | None:
    row = connection.execute(_PEOPLE.where(schema.people.c.key == names.key(name))).first()
    return Person(*row) if row else None


def suggestion(typed: str, choices: Iterable[str]) -> str | None:
    """Whom a name that nobody has may mean, as a part of theirs or as a slip."""
    known = {names.key(name): name for name in choices}
    key = names.key(typed)
    close = (
        [each for each in known if set(key.split()) <= set(each.split())]
        or [each for each in known if key in each or set(each.split()) <= set(key.split())]
        or difflib.get_close_matches(key, known)
    )
    if not close:
        return None
    others = f" or one of {len(close) - 3} more" if len(close) > 3 else ""
    return f"did you mean {' or '.join(known[each] for each in close[:3])}{others}?"


def _require(connection: Connection, name: str) -> Person:
    name = names.clean(name)
    if person := find(connection, name):
        return person
    hint = suggestion(name, connection.scalars(select(schema.people.c.name)))
    raise OcccamError(f"nobody named {name} is enrolled; {hint or '`occcam list` shows who is'}")


def _vet(connection: Connection, name: str, *, replace: bool) -> tuple[str, Person | None]:
    namesake = find(connection, names.clean(name))
    if namesake is None:
        return names.clean_new(name), None
    if not replace:
        raise NameTaken(namesake.name)
    return namesake.name, namesake
