"""The log: visits with their sightings, and the periods in which the camera watched or not."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, text
from sqlalchemy.dialects.sqlite import insert

from occcam.core.records import (
    STOPPED,
    WATCHING,
    Change,
    Period,
    Person,
    Sighting,
    Visit,
    Withdrawal,
)
from occcam.store.database import Database
from occcam.store.schema import people, periods, sightings, visits

_BATCH = 500
_LAG = 60


class Selection(NamedTuple):
    """The visits that overlap a stretch of time, of one person or of everybody."""

    since: float = -math.inf
    until: float = math.inf
    person: Person | None = None

    def where(self) -> ColumnElement[bool]:
        overlaps = (visits.c.end >= self.since) & (visits.c.start < self.until)
        return overlaps & (visits.c.person_id == self.person.id) if self.person else overlaps


def read_visits(database: Database, selection: Selection) -> Iterator[Visit]:
    """Oldest first. No transaction stays open while a slow reader, such as a pager, takes them."""
    with database.reading() as connection:
        numbers = visit_numbers(connection, selection)
    for batch in batches(numbers):
        with database.reading() as connection:
            loaded = load_visits(connection, batch)
        yield from loaded


def visit_numbers(connection: Connection, selection: Selection) -> Sequence[int]:
    query = select(visits.c.id).where(selection.where()).order_by(visits.c.start, visits.c.id)
    return connection.scalars(query).all()


def batches(numbers: Sequence[int]) -> Iterator[Sequence[int]]:
    return (numbers[first : first + _BATCH] for first in range(0, len(numbers), _BATCH))


def load_visits(connection: Connection, numbers: Sequence[int]) -> list[Visit]:
    seen = defaultdict(list)
    query = select(sightings).where(sightings.c.visit_id.in_(numbers))
    for number, time, score, covered, mask in connection.execute(
        query.order_by(sightings.c.visit_id, sightings.c.time)
    ).all():
        seen[number].append(Sighting(time, score, tuple(covered.split()), tuple(mask.split())))
    rows = connection.execute(
        select(visits, people.c.name, people.c.enrolled)
        .outerjoin(people)
        .where(visits.c.id.in_(numbers))
        .order_by(visits.c.start, visits.c.id)
    )
    return [
        Visit(number, person and Person(person, name, enrolled), start, end, tuple(seen[number]))
        for number, person, start, end, name, enrolled in rows
    ]


def count_visits(database: Database, selection: Selection) -> int:
    return _count(database, selection.where())


def count_ended(database: Database, before: float) -> int:
    return _count(database, visits.c.end < before)


def _count(database: Database, condition: ColumnElement[bool]) -> int:
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(visits).where(condition)) or 0


def last_visit_number(connection: Connection) -> int:
    """The highest number ever stored, even if that visit has since been deleted."""
    return connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = 'visits'")) or 0


def extent(database: Database) -> tuple[float, float] | None:
    """The first and last moment that the log knows of."""
    queries = (
        select(visits.c.start).order_by(visits.c.end).limit(1),
        select(func.max(visits.c.end)),
        select(func.min(periods.c.start)),
        select(func.max(periods.c.end)),
    )
    with database.reading() as connection:
        times = [time for query in queries if (time := connection.scalar(query)) is not None]
    return (min(times), max(times)) if times else None


def read_periods(
    connection: Connection, since: float = -math.inf, until: float = math.inf
) -> list[Period]:
    query = select(periods.c.state, periods.c.start, periods.c.end).order_by(periods.c.start)
    rows = connection.execute(query.where(periods.c.end > since, periods.c.start < until))
    return [Period(*row) for row in rows]


def unwatched(database: Database, since: float, until: float) -> list[Period]:
    """When nothing watched, and why. Where no process left a record, none was running."""
    if since >= until:
        return []
    edges: dict[float, list[tuple[str, int]]] = defaultdict(list, {since: [], until: []})
    with database.reading() as connection:
        for state, start, end in read_periods(connection, since, until):
            edges[max(start, since)].append((state, 1))
            edges[min(end, until)].append((state, -1))

    gaps: list[Period] = []
    running: dict[str, int] = defaultdict(int)  # periods overlap when a file runs beside the daemon
    for start, end in pairwise(sorted(edges)):
        for state, step in edges[start]:
            running[state] += step
        if running[WATCHING]:
            continue
        state = next((state for state, count in running.items() if count), STOPPED)
        if gaps and (gaps[-1].state, gaps[-1].end) == (state, start):
            start = gaps.pop().start
        gaps.append(Period(state, start, end))
    return gaps


def unwatched_so_far(database: Database, since: float, until: float, now: float) -> list[Period]:
    """As `unwatched`, leaving out the future and the moments that a daemon has yet to write."""
    _, last = extent(database) or (0, 0)
    return unwatched(database, since, min(until, now if now > last + _LAG else last))


def prune(connection: Connection, before: float) -> int:
    """Delete the visits that ended before this time, and the periods that no visit needs."""
    count = connection.execute(delete(visits).where(visits.c.end < before)).rowcount
    oldest = connection.scalar(select(func.min(visits.c.start)).where(visits.c.start < before))
    connection.execute(
        delete(periods).where(periods.c.end < (before if oldest is None else oldest))
    )
    return count


def apply(connection: Connection, changes: Iterable[Change]) -> None:
    """Write the changes. Visits of people who have meanwhile been removed are left out."""
    changes = list(changes)
    if spans := [change._asdict() for change in changes if isinstance(change, Period)]:
        connection.execute(insert(periods).prefix_with("OR REPLACE"), spans)
    if stays := [change for change in changes if isinstance(change, Visit)]:
        _put_visits(connection, stays)
    for change in changes:
        if isinstance(change, Withdrawal):
            connection.execute(delete(visits).where(visits.c.id == change.number))


_NEW_VISIT = insert(visits)
_PUT_VISIT = _NEW_VISIT.on_conflict_do_update(
    index_elements=["id"],
    set_={name: _NEW_VISIT.excluded[name] for name in ("person_id", "start", "end")},
)


def _put_visits(connection: Connection, stays: list[Visit]) -> None:
    named = {visit.person.id for visit in stays if visit.person}
    enrolled = set(connection.scalars(select(people.c.id).where(people.c.id.in_(named))))
    rows, seen = [], []
    for number, person, start, end, new_sightings in stays:
        if person and person.id not in enrolled:
            continue
        rows.append({"id": number, "person_id": person and person.id, "start": start, "end": end})
        seen += [
            (number, time, score, " ".join(covered), " ".join(mask))
            for time, score, covered, mask in new_sightings
        ]
    if rows:
        connection.execute(_PUT_VISIT, rows)
    if seen:
        connection.exec_driver_sql("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, ?)", seen)
