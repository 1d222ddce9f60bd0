"""Reading the log: visits, alerts, and the periods in which a station watched or did not."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, func, select, true, union

from occcam.core import names
from occcam.core.errors import OcccamError
from occcam.core.records import ATTENDED, STOPPED, Alert, Period, Person, Sighting, Visit
from occcam.store.schema import alerts, at_station, people, periods, sightings, visits
from occcam.store.store import Store

_LAG_S = 60  # for which a running daemon may not have written its period


class Selection(NamedTuple):
    """The visits that overlap a stretch of time: of one person or all, at one station or all."""

    since: float = -math.inf
    until: float = math.inf
    person: Person | None = None
    station: str | None = None

    def where(self) -> ColumnElement[bool]:
        """The condition on the visits."""
        return _overlaps(visits, self.since, self.until) & self.who(visits)

    def who(self, table: Table) -> ColumnElement[bool]:
        """The condition on the person and the station, for `visits` or a table joined to it."""
        person = visits.c.person_id == self.person.id if self.person else true()
        return person & at_station(table, self.station)


class Span(NamedTuple):
    """A watched part of a visit, during which the same parts of the face were covered."""

    visit: int
    name: str | None
    station: str
    start: float
    end: float
    covered: tuple[str, ...]
    corrected: bool = False


def read_visits(store: Store, selection: Selection) -> Iterator[Visit]:
    """Oldest first. No transaction stays open while a slow reader, such as a pager, takes them."""
    with store.reading() as connection:
        numbers = visit_numbers(connection, selection)
    for batch in batches(numbers):
        with store.reading() as connection:
            loaded = load_visits(connection, batch)
        yield from loaded


def visit_numbers(connection: Connection, selection: Selection) -> Sequence[int]:
    query = select(visits.c.id).where(selection.where()).order_by(visits.c.start, visits.c.id)
    return connection.scalars(query).all()


def batches(numbers: Sequence[int], size: int = 2000) -> Iterator[Sequence[int]]:
    return (numbers[first : first + size] for first in range(0, len(numbers), size))


def load_visits(connection: Connection, numbers: Sequence[int]) -> list[Visit]:
    """These visits with their sightings, oldest first."""
    seen = defaultdict(list)
    query = select(sightings).where(sightings.c.visit_id.in_(numbers))
    for number, time, score, covered, mask in connection.execute(
        query.order_by(sightings.c.visit_id, sightings.c.time)
    ).all():
        seen[number].append(Sighting(time, score, tuple(covered.split()), tuple(mask.split())))
    rows = connection.execute(
        select(people.c.name, people.c.enrolled, people.c.retired, visits)
        .select_from(visits.outerjoin(people))
        .where(visits.c.id.in_(numbers))
        .order_by(visits.c.start, visits.c.id)
    )
    return [
        Visit(number, who and Person(who, name, at, left), start, end, tuple(seen[number]), *rest)
        for name, at, left, number, who, start, end, *rest in rows.all()
    ]


def read_spans(store: Store, selection: Selection) -> Iterator[Span]:
    """The selected time of each sighting, less the moments that its station did not watch."""
    since, until = selection.since, selection.until
    with store.reading() as connection:
        known = {row.id: row.name for row in connection.execute(select(*people.c["id", "name"]))}
        selected = connection.execute(select(visits).where(selection.where())).all()
        if not selected:
            return
        chosen = select(visits.c.id).where(selection.where())
        query = select(sightings.c.visit_id, sightings.c.time, sightings.c.covered)
        rows = connection.execute(query.where(sightings.c.visit_id.in_(chosen))).all()
        first, last = min(map(itemgetter(2), selected)), max(map(itemgetter(3), selected))
        watched = _watched(read_periods(connection, first, last, selection.station))
    parts = {covered: tuple(covered.split()) for covered in set(map(itemgetter(2), rows))}
    seen = {
        number: list(group) for number, group in groupby(sorted(map(tuple, rows)), itemgetter(0))
    }
    for number, person, start, end, station, corrected, recorded, _ in selected:
        starts, ends = watched[station]
        overlapping = range(bisect_left(ends, start), bisect_right(starts, end))
        pieces = [(max(starts[index], start), min(ends[index], end)) for index in overlapping]
        if recorded or not pieces:  # no camera's periods speak of it
            pieces = [(start, end)]
        looks = seen.get(number, [(number, start, "")])
        edges = [start, *(look[1] for look in looks[1:]), end]
        for look, (look_start, look_end) in zip(looks, pairwise(edges), strict=True):
            for piece_start, piece_end in pieces:
                begin, finish = max(look_start, piece_start, since), min(look_end, piece_end, until)
                if begin <= finish:
                    name = known.get(person)
                    yield Span(number, name, station, begin, finish, parts[look[2]], corrected)


def _watched(spans: Iterable[Period]) -> dict[str, tuple[list[float], list[float]]]:
    """By station, the starts and the ends of its unbroken stretches of watching."""
    watched: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for state, start, end, station in spans:
        if state in ATTENDED:
            starts, ends = watched[station]
            if ends and start <= ends[-1]:
                ends[-1] = max(ends[-1], end)
            else:
                starts.append(start)
                ends.append(end)
    return watched


def read_alerts(store: Store, selection: Selection) -> list[Alert]:
    """Oldest first. A person's alerts are those of their visits."""
    with store.reading() as connection:
        return list(load_alerts(connection, selection))


def load_alerts(connection: Connection, selection: Selection) -> Iterator[Alert]:
    columns = alerts.c["kind", "time", "visit_id", "reason", "station"]
    rows = connection.execute(
        select(*columns, people.c.name, alerts.c.uid)
        .select_from(alerts.outerjoin(visits).outerjoin(people))
        .where(alerts.c.time >= selection.since, alerts.c.time < selection.until)
        .where(selection.who(alerts))
        .order_by(alerts.c.time, alerts.c.kind, alerts.c.visit_id)
    )
    return map(Alert._make, rows)


def count_visits(store: Store, selection: Selection) -> int:
    return _count(store, selection.where())


def count_ended(store: Store, before: float, station: str | None = None) -> int:
    """How many visits `prune` would erase."""
    return _count(store, (visits.c.end < before) & at_station(visits, station))


def _count(store: Store, condition: ColumnElement[bool]) -> int:
    with store.reading() as connection:
        return connection.scalar(select(func.count()).select_from(visits).where(condition)) or 0


def highest_number(store: Store) -> int:
    """No visit in the log has a higher number."""
    with store.reading() as connection:
        return connection.scalar(select(func.max(visits.c.id))) or 0


def stations(store: Store, since: float = -math.inf, until: float = math.inf) -> list[str]:
    """Those that logged anything in this time."""
    queries = (
        select(table.c.station).where(_overlaps(table, since, until)).distinct()
        for table in (visits, periods)
    )
    with store.reading() as connection:
        return sorted(connection.scalars(union(*queries)), key=names.key)


def station(store: Store, typed: str) -> str:
    """The station that a user means, in any letter case."""
    with store.reading() as connection:  # the usual case, which needs no scan of the whole log
        query = select(periods.c.station).where(at_station(periods, typed))
        if connection.scalar(query.order_by(periods.c.end.desc()).limit(1)) is not None:
            return typed
    known = dict.fromkeys([*stations(store), store.station])
    for name in sorted(known, key=lambda name: name != typed):
        if names.key(name) == names.key(typed):
            return name
    raise OcccamError(f"the log has no station {typed[:70]!r}; it has {', '.join(known)}")


def extent(store: Store, station: str | None = None) -> tuple[float, float] | None:
    """The first and last moment that the log knows of."""
    times: list[float] = []
    with store.reading() as connection:
        for table in (visits, periods):
            here, end = at_station(table, station), table.c.end
            ends = select(end).where(here).limit(1)
            if (first_end := connection.scalar(ends.order_by(end))) is not None:
                # Only `end` has an index. The row that starts first is going on at the first end.
                going_on = here & _overlaps(table, first_end, first_end + 1)
                start = func.coalesce(func.min(table.c.start), first_end)
                times += connection.scalars(select(start).where(going_on))
                times += connection.scalars(ends.order_by(end.desc()))
    return (min(times), max(times)) if times else None


def read_periods(
    connection: Connection,
    since: float = -math.inf,
    until: float = math.inf,
    station: str | None = None,
) -> list[Period]:
    """Oldest first."""
    query = select(*periods.c["state", "start", "end", "station"]).order_by(periods.c.start)
    overlaps = (
        _overlaps(periods, since, until) & (periods.c.end > since) & at_station(periods, station)
    )
    return list(map(Period._make, connection.execute(query.where(overlaps)).all()))


def unwatched(store: Store, since: float, until: float, station: str | None = None) -> list[Period]:
    """When this station did not watch and why; with no station, when none watched.

    Where no process left a record, none was running.
    """
    if since >= until:
        return []
    with store.reading() as connection:
        recorded = read_periods(connection, since, until, station)
    edges: dict[float, list[tuple[str, int]]] = defaultdict(list, {since: [], until: []})
    for state, start, end, _ in recorded:
        edges[max(start, since)].append((state, 1))
        edges[min(end, until)].append((state, -1))

    gaps: list[Period] = []
    running: dict[str, int] = defaultdict(int)
    for start, end in pairwise(sorted(edges)):
        for state, step in edges[start]:
            running[state] += step
        if any(running[state] for state in ATTENDED):
            continue
        state = next((state for state, count in running.items() if count), STOPPED)
        if gaps and (gaps[-1].state, gaps[-1].end) == (state, start):
            start = gaps.pop().start
        gaps.append(Period(state, start, end, station or ""))
    return gaps


def unwatched_so_far(
    store: Store, since: float, until: float, now: float, station: str | None = None
) -> list[Period]:
    """As `unwatched`, leaving out the future and the moments that a daemon has yet to write."""
    query = select(periods.c.end).where(at_station(periods, station), periods.c.start <= now)
    with store.reading() as connection:
        last = connection.scalar(query.order_by(periods.c.end.desc()).limit(1)) or 0
    return unwatched(store, since, min(until, now, now if now > last + _LAG_S else last), station)


def _overlaps(table: Table, since: float, until: float) -> ColumnElement[bool]:
    """Bounded on both sides by `end`, so that its index finds a day in a long log."""
    longest = select(func.max(table.c.end - table.c.start)).correlate(None).scalar_subquery()
    return table.c.end.between(since, longest + (until + 1)) & (table.c.start < until)
