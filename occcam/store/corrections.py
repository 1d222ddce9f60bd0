"""A user's corrections to the log. Each holds also against a daemon that still writes the visit."""

from sqlalchemy import update

from occcam.core.errors import OcccamError
from occcam.core.records import Person, Visit
from occcam.store import changes, log, people, schema
from occcam.store.schema import visits
from occcam.store.store import Store


def visit(store: Store, number: int) -> Visit:
    """The visit with a number that the user has typed."""
    with store.reading() as connection:
        found = log.load_visits(connection, [number] if 0 < number < 2**63 else [])
    if not found:
        raise OcccamError(f"the log has no visit {number}; `occcam log` shows their numbers")
    return found[0]


def name_visit(store: Store, visit: Visit, person: Person | None) -> None:
    """Make it this person's, or a stranger's, and mark it as corrected."""
    with store.writing() as connection:
        values = {"person_id": person and person.id, "corrected": True}
        connection.execute(update(visits).where(visits.c.uid == visit.uid), values)


def delete_visit(store: Store, visit: Visit) -> None:
    with store.writing() as connection:
        changes.delete_visit(connection, visit.number, visit.uid)
    store.scrub(f"visit {visit.number} is deleted")


def merge(store: Store, duplicate: Person, person: Person) -> None:
    """Give `person` the duplicate's visits, marked as corrected, and erase the duplicate.

    The duplicate's picture is kept only if `person` has none.
    """
    if duplicate.id == person.id:
        raise OcccamError(f"both names are {person.name}'s; give two people")
    with store.changing_gallery() as connection:
        values = {"person_id": person.id, "corrected": True}
        connection.execute(update(visits).where(visits.c.person_id == duplicate.id), values)
        if person.retired is not None and duplicate.retired is None:
            for table in (schema.pictures, schema.templates):
                theirs = table.c.person_id == duplicate.id
                connection.execute(update(table).where(theirs).values(person_id=person.id))
            people.change(connection, person.id, enrolled=duplicate.enrolled, retired=None)
        people.erase(connection, duplicate.id, successor=person.id)
    store.scrub(f"{duplicate.name} is merged")
