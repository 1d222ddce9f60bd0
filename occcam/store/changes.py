"""Putting changes into the log's tables. A change that comes twice, or late, does no harm."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import BindParameter, Connection, bindparam, delete, insert, select, text, update

from occcam.core import names
from occcam.core.events import Kind
from occcam.core.records import Alert, Change, Period, Person, Visit, Withdrawal
from occcam.store.schema import alerts, deleted_visits, former_people, numbering, people, visits

_KEYS: BindParameter[Any] = bindparam("keys", expanding=True)
_ENROLLED = select(people.c.id).where(people.c.id.in_(_KEYS))
_STORED = select(visits.c.uid, visits.c.id).where(visits.c.uid.in_(_KEYS))
_TAKEN = select(visits.c.id).where(visits.c.id.in_(_KEYS))
_DELETED = select(deleted_visits).where(deleted_visits.c.uid.in_(_KEYS))
_LAST_NUMBER = select(numbering.c.last_visit)

# SQLite and PostgreSQL spell these alike, but SQLAlchemy has no one construct for both.
_EXTEND_VISIT = text("""
    UPDATE visits SET
        "end" = CASE WHEN :end > "end" THEN :end ELSE "end" END,
        start = CASE WHEN :end >= "end" THEN :start ELSE start END,
        person_id = CASE WHEN corrected THEN person_id WHEN :corrected THEN :person_id
                         ELSE coalesce(:person_id, person_id) END,
        corrected = corrected OR :corrected
    WHERE id = :id""")
_PUT_SIGHTING = text("""
    INSERT INTO sightings VALUES (:visit_id, :time, :score, :covered, :mask)
    ON CONFLICT (visit_id, time) DO UPDATE
    SET score = excluded.score, covered = excluded.covered, mask = excluded.mask""")
_PUT_PERIOD = text("""
    INSERT INTO periods VALUES (:start, :state, :station, :end)
    ON CONFLICT (start, state, station) DO UPDATE SET "end" = excluded."end"
    WHERE excluded."end" > periods."end" """)
_PUT_ALERT = text("""
    INSERT INTO alerts VALUES (:time, :station, :kind, :uid, :visit, :reason)
    ON CONFLICT DO NOTHING""")
_MARK_DELETED = text("INSERT INTO deleted_visits VALUES (:uid) ON CONFLICT DO NOTHING")


def apply(connection: Connection, changes: Iterable[Change]) -> None:
    """Write the changes. Visits that were deleted meanwhile, or whose people were, are left out."""
    changes = list(changes)
    if spans := [change._asdict() for change in changes if isinstance(change, Period)]:
        connection.execute(_PUT_PERIOD, spans)
    _put_visits(connection, [change for change in changes if isinstance(change, Visit)])
    for change in changes:
        if isinstance(change, Alert):
            _put_alert(connection, change)
    for change in changes:
        if isinstance(change, Withdrawal):
            _withdraw(connection, change)


def derived_uid(number: int, start: float) -> int:
    """For a visit that has none, as in format 1: the same from its database and its archive."""
    return milliseconds(start) * 2**14 + number % 2**14


def milliseconds(time: float) -> int:
    """Cut off exactly as an archive does, so that a time is the same before and after it."""
    since_1970 = datetime.fromtimestamp(time, UTC) - datetime.fromtimestamp(0, UTC)
    return since_1970 // timedelta(milliseconds=1)


def last_number(connection: Connection) -> int:
    """The highest visit number ever given out, even if that visit has since been deleted."""
    return int(connection.execute(_LAST_NUMBER).scalar_one())


def take_numbers(connection: Connection, count: int) -> range:
    """Visit numbers that nobody has had."""
    connection.execute(update(numbering).values(last_visit=numbering.c.last_visit + count))
    last = last_number(connection)
    return range(last - count + 1, last + 1)


def note_number(connection: Connection, number: int) -> None:
    """Keep this visit number from being given out again."""
    connection.execute(
        update(numbering).where(numbering.c.last_visit < number).values(last_visit=number)
    )


def delete_visit(connection: Connection, number: int | None, uid: int) -> None:
    """For good, also if it is still going on. A lock that it caused stays in the log."""
    if number is not None:
        locks = (alerts.c.visit_id == number) & (alerts.c.kind == Kind.AWAY.value)
        connection.execute(update(alerts).where(locks).values(visit_id=None))
        connection.execute(delete(visits).where(visits.c.id == number))
    connection.execute(_MARK_DELETED, {"uid": uid})


def _put_visits(connection: Connection, changes: list[Visit]) -> None:
    if not changes:
        return
    owners = _owners(connection, {visit.person for visit in changes if visit.person})
    changes = [
        visit if visit.uid else visit._replace(uid=derived_uid(visit.number, visit.start))
        for visit in changes
        if visit.person in owners
    ]
    stored = connection.execute(_STORED, {"keys": [visit.uid for visit in changes]})
    numbers: dict[int, int] = {uid: number for uid, number in stored}  # noqa: C416

    def row(visit: Visit) -> dict[str, Any]:
        return {**visit._asdict(), "id": numbers[visit.uid], "person_id": owners[visit.person]}

    new: dict[int, Visit] = {}
    for visit in changes:
        if visit.uid not in numbers:
            new.setdefault(visit.uid, visit)
    if new:
        for uid in connection.scalars(_DELETED, {"keys": list(new)}).all():
            del new[uid]
    if new:
        numbers |= _number(connection, list(new.values()))
        connection.execute(insert(visits), [row(visit) for visit in new.values()])
    changes = [visit for visit in changes if visit.uid in numbers]
    if later := [row(visit) for visit in changes if visit is not new.get(visit.uid)]:
        connection.execute(_EXTEND_VISIT, later)
    seen = [
        {
            "visit_id": numbers[visit.uid],
            "time": time,
            "score": score,
            "covered": " ".join(covered),
            "mask": " ".join(mask),
        }
        for visit in changes
        for time, score, covered, mask in visit.sightings
    ]
    if seen:
        connection.execute(_PUT_SIGHTING, seen)


def _number(connection: Connection, new: Sequence[Visit]) -> dict[int, int]:
    """By uid. A visit keeps its number unless another has it here."""
    wanted = [visit.number for visit in new]
    taken = set(connection.scalars(_TAKEN, {"keys": wanted}))
    numbers, displaced = {}, []
    for visit in new:
        if visit.number in taken:
            displaced.append(visit.uid)
        else:
            numbers[visit.uid] = visit.number
            taken.add(visit.number)
    note_number(connection, max(wanted))
    if displaced:
        numbers |= zip(displaced, take_numbers(connection, len(displaced)), strict=True)
    return numbers


def _owners(connection: Connection, named: set[Person]) -> dict[Person | None, int | None]:
    """The id under which to log each person's visits. Those who were removed have no entry."""
    owners: dict[Person | None, int | None] = {None: None}
    if not named:
        return owners
    enrolled = set(connection.scalars(_ENROLLED, {"keys": [person.id for person in named]}))
    for person in named:
        if person.id in enrolled:
            owners[person] = person.id
        elif former := connection.execute(
            select(former_people).where(former_people.c.id == person.id)
        ).first():
            if former.successor:
                owners[person] = former.successor
        else:  # the database has been replaced, perhaps by a backup that has this enrolment
            same_time = people.c.enrolled.between(person.enrolled - 0.002, person.enrolled + 0.002)
            owners[person] = connection.scalar(
                select(people.c.id).where(people.c.key == names.key(person.name), same_time)
            )
    return owners


def _find_visit(connection: Connection, number: int | None, uid: int) -> Any:
    return connection.execute(
        select(visits).where(visits.c.uid == uid if uid else visits.c.id == number)
    ).first()


def _put_alert(connection: Connection, alert: Alert) -> None:
    visit = _find_visit(connection, alert.visit, alert.uid) if alert.visit else None
    if alert.visit and not visit and alert.kind != Kind.AWAY:
        return
    link = {"visit": visit and visit.id, "uid": visit.uid if visit else alert.uid}
    connection.execute(_PUT_ALERT, {**alert._asdict(), **link, "kind": str(alert.kind)})


def _withdraw(connection: Connection, withdrawal: Withdrawal) -> None:
    visit = _find_visit(connection, *withdrawal)
    if visit and not visit.corrected:
        delete_visit(connection, visit.id, visit.uid)
    elif not visit:
        delete_visit(connection, None, withdrawal.uid)
