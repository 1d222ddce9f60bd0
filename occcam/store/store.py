"""The store: one database, and the operations on its gallery that commands and the daemon use."""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, select

from occcam.core import names
from occcam.core.errors import OcccamError
from occcam.core.records import Change, Person
from occcam.core.times import DAY
from occcam.store import backlog, changes, clock, people, pruning, schema
from occcam.store.database import PATIENCE_S, Database, DiskFull
from occcam.store.sqlite import File, format_1

logger = logging.getLogger(__name__)

_BRIEF_S = 0.25  # for which work that can be left for later waits for a lock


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
            database = File(database, self.station)
        self.database, self.label = database, database.label
        self.shared = not isinstance(database, File)
        self._version = 0
        self._enrolled_when_read: dict[int, float] = {}
        if self._backlog():
            with suppress(OcccamError), self.writing(_BRIEF_S):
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

    # Transactions

    def reading(self, patience: float = PATIENCE_S) -> AbstractContextManager[Connection]:
        return self.database.reading(patience)

    def writing(
        self, patience: float = PATIENCE_S, *, flush: bool = True
    ) -> AbstractContextManager[Connection]:
        waiting = self._backlog()
        return self._after(waiting, self.database.writing(patience, flush=flush or bool(waiting)))

    @contextmanager
    def changing_gallery(self) -> Iterator[Connection]:
        """A transaction that waits for any other of its kind, and tells daemons when it ends."""
        with self.writing() as connection:
            people.new_version(connection)
            yield connection

    def record(self, connection: Connection, new: Iterable[Change]) -> None:
        """Add to the log, within a transaction of `writing`."""
        changes.apply(connection, new)

    def _erasing(self, patience: float = PATIENCE_S) -> AbstractContextManager[Connection]:
        return self._after(self._backlog(), self.database.erasing(patience))

    @contextmanager
    def _after(
        self, waiting: list[Path], transaction: AbstractContextManager[Connection]
    ) -> Iterator[Connection]:
        """The backlog goes in first, so that nothing erased can come back from it."""
        with transaction as connection:
            self.record(connection, backlog.read(waiting, self.station))
            yield connection
        backlog.discard(waiting)

    def _backlog(self) -> list[Path]:
        return backlog.files(self.path) if isinstance(self.database, File) else []

    # The gallery

    def gallery_version(self) -> int:
        """Differs whenever any process has changed the gallery. It never waits, and never fails."""
        with suppress(OcccamError):
            self._version = self.database.gallery_version()
        return self._version

    def people(self) -> list[Person]:
        """Those who can be recognised, by id. Ids grow, and no other database has the same."""
        with self.reading() as connection:
            return people.read(connection)

    def everyone(self) -> list[Person]:
        """As `people`, with the leavers whose visits were kept."""
        with self.reading() as connection:
            return people.read(connection, leavers=True)

    def person(self, name: str) -> Person:
        with self.reading() as connection:
            return people.require(connection, name)

    def check_name(self, name: str, *, replace: bool) -> str:
        """The name as it would be stored, unless it is bad or taken."""
        with self.reading() as connection:
            return people.check_name(connection, name, replace=replace)[0]

    def add_person(
        self, name: str, picture: bytes, templates: dict[str, bytes], *, replace: bool = False
    ) -> None:
        """Store a JPEG and its templates by model hash. Replacing keeps the name and visits."""
        with self.changing_gallery() as connection:
            name, person = people.check_name(connection, name, replace=replace)
            if person:
                people.erase_face(connection, person.id)
                people.change(connection, person.id, enrolled=time.time(), retired=None)
            else:
                person = people.add(connection, name, time.time())
            people.put_picture(connection, person.id, picture)
            for model_hash, data in templates.items():
                people.put_template(connection, person.id, model_hash, data)

    def rename(self, old: str, new: str) -> str:
        """Returns the new name as it is stored."""
        new = names.clean_new(new)
        with self.changing_gallery() as connection:
            person, namesake = people.require(connection, old), people.find(connection, new)
            if namesake not in (None, person):
                raise OcccamError(
                    f"{new} is already enrolled; choose another name, or `occcam merge` the two"
                )
            people.change(connection, person.id, name=new, key=names.key(new))
        return new

    def picture(self, person_id: int) -> bytes:
        query = select(schema.pictures.c.jpeg, schema.people.c.enrolled).join(schema.people)
        with self.reading() as connection:
            row = connection.execute(query.where(schema.people.c.id == person_id)).first()
        if row is None:
            raise OcccamError("that person has just been removed; see `occcam list`")
        self._enrolled_when_read[person_id] = row.enrolled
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
        with suppress(OcccamError), self.writing(_BRIEF_S, flush=False) as connection:
            for person_id, data in templates.items():
                now, then = people.hold(connection, person_id), self._enrolled_when_read
                if now and now.retired is None and then.get(person_id) in (None, now.enrolled):
                    people.put_template(connection, person_id, model_hash, data)

    # Erasing

    def remove(self, person: Person, *, keep_visits: bool = False) -> None:
        """Erase the picture and templates, down to the bytes, and also the name and visits."""
        theirs = schema.visits.c.person_id == person.id

        def erase(connection: Connection, most: int) -> int:
            people.new_version(connection)
            people.erase_face(connection, person.id)
            people.change(connection, person.id, retired=person.retired or time.time())
            if keep_visits:
                return 0
            if (count := pruning.delete_some(schema.visits, theirs, connection, most)) < most:
                people.erase(connection, person.id)
            return count

        pruning.in_steps(self._erasing, erase)
        self.scrub(f"{person.name} is removed")

    def prune(self, before: float, station: str | None = None) -> int:
        """Erase the log up to this time, down to the bytes, and count the visits that went."""
        if isinstance(self.database, File) and self.database.is_stand_in:
            return format_1.prune(self.path, before)
        count = pruning.prune(self._erasing, before, station)
        try:
            self.scrub("the rows are deleted")
        except TracesRemain as error:  # on a full disk, making room is what the user came for
            logger.warning("%s", error)
        return count

    def expire(self, days: float | None) -> float:
        """Erase what is surely older than this, and give the seconds that are still in doubt."""
        now = time.time()
        with self.writing(_BRIEF_S) as connection:
            trusted = clock.trusted_time(connection, now)
        if days is not None:
            self._expire(trusted, days * DAY)
        return now - trusted

    def scrub(self, done: str) -> None:
        """Finish an erasure, or say that it is `done` and what is missing."""
        try:
            self.database.scrub()
        except OcccamError as error:
            raise (TracesRemain if isinstance(error, DiskFull) else OcccamError)(
                f"{done}, but traces may remain: {error}, "
                "then run `occcam prune --before 1970-01-01`"
            ) from None

    def _expire(self, now: float, age_s: float) -> None:
        pruning.prune(lambda: self._erasing(_BRIEF_S), now - age_s)
        self.database.scrub(quick=True)
