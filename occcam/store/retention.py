"""Erasing the old part of the log, and knowing how old it is when the clock may be wrong."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, tuple_, update

from occcam.core.times import DAY
from occcam.store import schema
from occcam.store.database import DiskFull
from occcam.store.schema import alerts, at_station, periods, visits

_BATCH = 2000
_UNSET = 1_735_689_600  # a clock before 2025 has lost its battery


class Clock(NamedTuple):
    """A time that has surely been reached, kept by the kernel's uptime, which nobody can set.

    The wall clock gets ahead of it when the machine has been off, or when it is wrong. The two
    look alike, so such a `step` is believed only once the clock has kept to it for long.
    """

    boot: str
    uptime: float
    trusted: float
    step: float
    step_age: float

    def advanced(self, now: float, boot: str, uptime: float) -> "Clock":
        elapsed = max(uptime - self.uptime, 0) if boot == self.boot else 0
        trusted, step, age = self.trusted + elapsed, self.step, self.step_age + elapsed
        if now > _UNSET:
            trusted = min(trusted, now)
            step = min(step, now - trusted)
            if age >= probation(step):
                trusted, step = trusted + step, 0
            if step < 60:  # nothing is on probation
                step, age = now - trusted, 0
        return Clock(boot, uptime, trusted, step, age)


def probation(step: float) -> float:
    """Seconds of uptime after which a step is believed: a day for a weekend, a week at most."""
    return min(max(step / 10, DAY), 7 * DAY)


def trusted_time(connection: Connection, now: float) -> float:
    """Advance the database's clock, and give the latest time that is not in doubt."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    uptime = float(Path("/proc/uptime").read_text().split()[0])
    clock = Clock(*connection.execute(select(schema.clock)).one()).advanced(now, boot, uptime)
    connection.execute(update(schema.clock), clock._asdict())
    return min(clock.trusted, now)


def prune(
    connection: Connection, before: float, station: str | None = None, most: int | None = None
) -> int:
    """Delete the visits that ended before this time, and count them."""
    count = delete_some(
        connection, visits, (visits.c.end < before) & at_station(visits, station), most
    )
    if most is None:
        _prune_rest(connection, before, station, None)
    return count


def prune_in_steps(
    transaction: Callable[[], AbstractContextManager[Connection]],
    before: float,
    station: str | None,
) -> int:
    """As `prune`, with the alerts and periods. No step holds the lock long, or needs much room."""
    count = in_steps(transaction, lambda connection, most: prune(connection, before, station, most))
    in_steps(transaction, lambda connection, most: _prune_rest(connection, before, station, most))
    return count


def in_steps(
    transaction: Callable[[], AbstractContextManager[Connection]],
    erase: Callable[[Connection, int], int],
) -> int:
    """Repeat `erase`, which deletes at most so many rows and counts them, until it is done.

    On a full disk the steps get smaller.
    """
    total, most = 0, _BATCH
    while True:
        try:
            with transaction() as connection:
                count = erase(connection, most)
        except DiskFull:
            if most == 1:
                raise
            most = max(most // 4, 1)
            continue
        total += count
        if count < most:
            return total


def _prune_rest(
    connection: Connection, before: float, station: str | None, most: int | None
) -> int:
    """The old alerts, and the old periods that no remaining visit needs."""
    kept = (visits.c.end >= before) & (visits.c.start < before) & at_station(visits, station)
    oldest = connection.scalar(select(func.min(visits.c.start)).where(kept))
    unneeded = periods.c.end < (before if oldest is None else oldest)
    return max(
        delete_some(
            connection, alerts, (alerts.c.time < before) & at_station(alerts, station), most
        ),
        delete_some(connection, periods, unneeded & at_station(periods, station), most),
    )


def delete_some(
    connection: Connection, table: Table, condition: ColumnElement[bool], most: int | None
) -> int:
    chosen = select(*table.primary_key).where(condition).limit(most).correlate(None)
    return connection.execute(delete(table).where(tuple_(*table.primary_key).in_(chosen))).rowcount
