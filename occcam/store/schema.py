"""The tables as they are now; migrations/ makes them. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = "0001"
metadata = MetaData()


def _owned_by(table: str, name: str, **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


people = Table(
    "people",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False, unique=True),
    Column("enrolled", Float, nullable=False),
    sqlite_autoincrement=True,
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
gallery = Table("gallery", metadata, Column("version", Integer, nullable=False))
visits = Table(
    "visits",
    metadata,
    Column("id", Integer, primary_key=True),
    _owned_by("people", "person_id"),
    Column("start", Float, nullable=False),
    Column("end", Float, nullable=False),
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
periods = Table(
    "periods",
    metadata,
    Column("start", Float, primary_key=True),
    Column("state", Text, primary_key=True),
    Column("end", Float, nullable=False),
    sqlite_with_rowid=False,
)
