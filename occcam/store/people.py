"""The gallery's tables: the people, each with one picture and its cached templates.

Every function works within its caller's transaction.
"""

import secrets
import time

from sqlalchemy import Connection, delete, func, insert, select, text, update

from occcam.core import names
from occcam.core.errors import NameTaken, OcccamError
from occcam.core.records import Person
from occcam.store.schema import former_people, gallery, people, pictures, templates

_PEOPLE = select(*people.c["id", "name", "enrolled", "retired"])
_PUT_TEMPLATE = text("""
    INSERT INTO templates VALUES (:person_id, :model, :data)
    ON CONFLICT (person_id, model) DO UPDATE SET data = excluded.data""")


def read(connection: Connection, *, leavers: bool = False) -> list[Person]:
    """In the order of their ids."""
    query = _PEOPLE if leavers else _PEOPLE.where(people.c.retired.is_(None))
    return list(map(Person._make, connection.execute(query.order_by(people.c.id)).all()))


def hold(connection: Connection, person_id: int) -> Person | None:
    """This person as they are now, and as they will stay until the transaction ends."""
    query = _PEOPLE.where(people.c.id == person_id).with_for_update(read=True)
    row = connection.execute(query).first()
    return Person(*row) if row else None


def find(connection: Connection, name: str) -> Person | None:
    row = connection.execute(_PEOPLE.where(people.c.key == names.key(name))).first()
    return Person(*row) if row else None


def require(connection: Connection, name: str) -> Person:
    """As `find`, but a name that nobody has is refused, with a suggestion."""
    name = names.clean(name)
    if person := find(connection, name):
        return person
    hint = names.suggestion(name, connection.scalars(select(people.c.name)))
    raise OcccamError(f"nobody named {name} is enrolled; {hint or '`occcam list` shows who is'}")


def check_name(connection: Connection, name: str, *, replace: bool) -> tuple[str, Person | None]:
    """The name as it would be stored, and the person whose picture would be replaced."""
    namesake = find(connection, names.clean(name))
    if namesake is None:
        return names.clean_new(name), None
    if not replace:
        raise NameTaken(namesake.name, retired=namesake.retired is not None)
    return namesake.name, namesake


def new_version(connection: Connection) -> None:
    """The version is random, so that it also differs when another database takes this place."""
    connection.execute(update(gallery), {"version": secrets.randbits(62)})


def add(connection: Connection, name: str, enrolled: float, retired: float | None = None) -> Person:
    """The id is the time in microseconds, so that it means nobody else in another database."""
    last = connection.scalar(select(func.max(people.c.id))) or 0
    person = Person(max(last + 1, time.time_ns() // 1000), name, enrolled, retired)
    connection.execute(insert(people), {**person._asdict(), "key": names.key(name)})
    return person


def change(connection: Connection, person_id: int, **values: object) -> None:
    connection.execute(update(people).where(people.c.id == person_id), values)


def put_picture(connection: Connection, person_id: int, jpeg: bytes) -> None:
    connection.execute(insert(pictures), {"person_id": person_id, "jpeg": jpeg})


def put_template(connection: Connection, person_id: int, model_hash: str, data: bytes) -> None:
    connection.execute(_PUT_TEMPLATE, {"person_id": person_id, "model": model_hash, "data": data})


def erase_face(connection: Connection, person_id: int) -> None:
    for table in (pictures, templates):
        connection.execute(delete(table).where(table.c.person_id == person_id))


def erase(connection: Connection, person_id: int, successor: int | None = None) -> None:
    """Visits of theirs that are still on the way go to the successor, or are dropped."""
    earlier = former_people.c.successor == person_id
    connection.execute(update(former_people).where(earlier), {"successor": successor})
    if connection.execute(delete(people).where(people.c.id == person_id)).rowcount:
        connection.execute(insert(former_people), {"id": person_id, "successor": successor})
