"""The enrolled people, each with one picture and its cached templates."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select, update

from occcam.core import names
from occcam.core.errors import OcccamError
from occcam.core.records import Person
from occcam.store import backlog, log, schema
from occcam.store.database import PATIENCE, Database

_PEOPLE = select(schema.people.c.id, schema.people.c.name, schema.people.c.enrolled)


class Store(Database):
    """The database with its gallery. `store.log` reads and prunes the visits in it."""

    def __init__(self, path: Path) -> None:
        with suppress(OSError):  # opening says what is wrong
            if not path.exists():  # its ids would mean other people here
                backlog.discard(backlog.files(path))
        super().__init__(path)
        self._version = 0
        self._pictures_read: dict[int, float] = {}
        if backlog.files(path):
            with suppress(OcccamError), self.writing(patience=0.1):
                pass

    @contextmanager
    def writing(self, patience: float = PATIENCE, *, flush: bool = True) -> Iterator[Connection]:
        """Any backlog goes in first, so that nothing erased can come back from it."""
        waiting = backlog.files(self.path)
        with super().writing(patience, flush=flush or bool(waiting)) as connection:
            log.apply(connection, backlog.read(waiting))
            yield connection
        backlog.discard(waiting)

    def people(self) -> list[Person]:
        """By id. Ids are never reused, and a replaced picture has a new `enrolled`."""
        with self.reading() as connection:
            return read_people(connection)

    def person(self, name: str) -> Person:
        with self.reading() as connection:
            return _require(connection, name)

    def check_name(self, name: str, *, replace: bool) -> str:
        """The name as it would be stored, unless it is bad or taken."""
        with self.reading() as connection:
            name, namesake = _vet(connection, name, replace=replace)
        return namesake.name if namesake else name

    def add_person(
        self, name: str, picture: bytes, templates: dict[str, bytes], *, replace: bool = False
    ) -> None:
        """Store a JPEG and its templates by model hash. Replacing keeps the name and visits."""
        with self.changing_gallery() as connection:
            name, namesake = _vet(connection, name, replace=replace)
            if namesake:
                person_id = namesake.id
                for table in (schema.pictures, schema.templates):
                    connection.execute(delete(table).where(table.c.person_id == person_id))
                _update(connection, namesake, enrolled=time.time())
            else:
                row = {"name": name, "key": names.key(name), "enrolled": time.time()}
                person_id = connection.execute(insert(schema.people), row).lastrowid
            connection.execute(insert(schema.pictures), {"person_id": person_id, "jpeg": picture})
            for model, data in templates.items():
                _put_template(connection, person_id, model, data)

    def rename(self, old: str, new: str) -> str:
        new = names.clean(new)
        with self.changing_gallery() as connection:
            person, namesake = _require(connection, old), _find(connection, new)
            if namesake not in (None, person):
                raise OcccamError(f"{new} is already enrolled; choose another name")
            _update(connection, person, name=new, key=names.key(new))
        return new

    def remove(self, person: Person) -> None:
        """Erase the picture, templates and visits, down to the bytes."""
        with self.changing_gallery() as connection:
            connection.execute(delete(schema.people).where(schema.people.c.id == person.id))
        try:
            self.scrub()
        except OcccamError as error:
            raise OcccamError(
                f"{person.name} is removed, but traces may remain: {error}, "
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
        with suppress(OcccamError), self.writing(patience=0.1, flush=False) as connection:
            for person_id, data in templates.items():
                row = connection.execute(_PEOPLE.where(schema.people.c.id == person_id)).first()
                if row and self._pictures_read.get(person_id, row.enrolled) == row.enrolled:
                    _put_template(connection, person_id, model_hash, data)

    def gallery_version(self) -> int:
        """Changes whenever any process changes the gallery. Never waits and never fails."""
        with suppress(OcccamError), self.reading(patience=0) as connection:
            self._version = connection.execute(select(schema.gallery)).scalar_one()
        return self._version

    @contextmanager
    def changing_gallery(self) -> Iterator[Connection]:
        with self.writing() as connection:
            yield connection
            connection.execute(update(schema.gallery).values(version=schema.gallery.c.version + 1))


def read_people(connection: Connection) -> list[Person]:
    return [Person(*row) for row in connection.execute(_PEOPLE.order_by(schema.people.c.id))]


def _find(connection: Connection, name: str) -> Person | None:
    row = connection.execute(_PEOPLE.where(schema.people.c.key == names.key(name))).first()
    return Person(*row) if row else None


def _require(connection: Connection, name: str) -> Person:
    name = names.clean(name)
    if person := _find(connection, name):
        return person
    raise OcccamError(f"nobody named {name} is enrolled; `occcam list` shows who is")


def _vet(connection: Connection, name: str, *, replace: bool) -> tuple[str, Person | None]:
    name = names.clean(name)
    namesake = _find(connection, name)
    if namesake and not replace:
        raise OcccamError(
            f"{namesake.name} is already enrolled; choose another name, or add --replace"
        )
    return name, namesake


def _update(connection: Connection, person: Person, **values: object) -> None:
    connection.execute(update(schema.people).where(schema.people.c.id == person.id), values)


def _put_template(connection: Connection, person_id: int, model: str, data: bytes) -> None:
    row = {"person_id": person_id, "model": model, "data": data}
    connection.execute(insert(schema.templates).prefix_with("OR REPLACE"), row)
