"""The tables as they are now; migrations/ makes them. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    true,
)

REVISION = "0002"
metadata = MetaData()

_INT64 = BigInteger().with_variant(Integer, "sqlite")


def _owned_by(table: str, name: str, **options: Any) -> Column[int]:
    return Column(name, _INT64, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


people = Table(
    "people",
    metadata,
    Column("id", _INT64, primary_key=True),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False, unique=True),
    Column("enrolled", Float, nullable=False),
    Column("retired", Float),
    sqlite_autoincrement=True,
)
# Who was removed, or merged into a successor, for the visits of theirs that are still on the way.
former_people = Table(
    "former_people",
    metadata,
    Column("id", _INT64, primary_key=True, autoincrement=False),
    Column("successor", _INT64, ForeignKey("people.id", ondelete="SET NULL")),
)
pictures = Table(
    "pictures",
    metadata,
    _owned_by("people", "person_id", primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
)
templates = Table(
    "templates",
    metadata,
    _owned_by("people", "person_id", primary_key=True),
    Column("model", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
gallery = Table("gallery", metadata, Column("version", _INT64, nullable=False))
visits = Table(
    "visits",
    metadata,
    Column("id", _INT64, primary_key=True),
    _owned_by("people", "person_id"),
    Column("start", Float, nullable=False),
    Column("end", Float, nullable=False),
    Column("station", Text, nullable=False),
    Column("corrected", Boolean, nullable=False),
    Column("recorded", Boolean, nullable=False),
    Column("uid", _INT64, nullable=False),
    Index("visits_by_uid", "uid", unique=True),
    Index("visits_by_time", "end", "start"),
    Index("visits_by_person", "person_id", "end"),
    sqlite_autoincrement=True,
)
sightings = Table(
    "sightings",
    metadata,
    _owned_by("visits", "visit_id", primary_key=True),
    Column("time", Float, primary_key=True),
    Column("score", Float, nullable=False),
    Column("covered", Text, nullable=False),  # both are lists, joined by spaces
    Column("mask", Text, nullable=False),
    sqlite_with_rowid=False,
)
# So that a daemon does not write again a visit that was deleted while it went on.
deleted_visits = Table(
    "deleted_visits", metadata, Column("uid", _INT64, primary_key=True, autoincrement=False)
)
periods = Table(
    "periods",
    metadata,
    Column("start", Float, primary_key=True),
    Column("state", Text, primary_key=True),
    Column("station", Text, primary_key=True),
    Column("end", Float, nullable=False),
    Index("periods_by_end", "end"),
    sqlite_with_rowid=False,
)
# The longest row bounds how late one can end that overlaps a given day.
for _table in (visits, periods):
    Index(f"{_table.name}_by_length", _table.c.end - _table.c.start)
alerts = Table(
    "alerts",
    metadata,
    Column("time", Float, primary_key=True),
    Column("station", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("uid", _INT64, primary_key=True, autoincrement=False),  # its visit's, or 0
    _owned_by("visits", "visit_id"),
    Column("reason", Text),
    Index("alerts_by_visit", "visit_id"),
)
# In a station's cache: the changes to the log that the server has yet to get.
outbox = Table(
    "outbox",
    metadata,
    Column("id", _INT64, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("change", Text, nullable=False),
    sqlite_autoincrement=True,
)
numbering = Table(
    "numbering",
    metadata,
    Column("last_visit", _INT64, nullable=False),  # the highest number ever given out
    Column("leased", _INT64, nullable=False),  # in a cache, the last number of the station's block
)
# The fields of clock.Clock, in a row for each host.
clock = Table(
    "clock",
    metadata,
    Column("boot", Text, nullable=False),
    Column("uptime", Float, nullable=False),
    Column("trusted", Float, nullable=False),
    Column("step", Float, nullable=False),
    Column("step_age", Float, nullable=False),
)


def at_station(table: Table, station: str | None) -> ColumnElement[bool]:
    """The rows of this station, or of all."""
    return true() if station is None else table.c.station == station
