"""The gallery and the log."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INT64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    def owner(table: str) -> sa.ForeignKey:
        return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")

    op.create_table(
        "people",
        sa.Column("id", INT64, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("enrolled", sa.Float, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pictures",
        sa.Column("person_id", INT64, owner("people"), primary_key=True),
        sa.Column("jpeg", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "templates",
        sa.Column("person_id", INT64, owner("people"), primary_key=True),
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table("gallery", sa.Column("version", INT64, nullable=False))
    op.execute("INSERT INTO gallery VALUES (0)")
    op.create_table(
        "visits",
        sa.Column("id", INT64, primary_key=True),
        sa.Column("person_id", INT64, owner("people")),
        sa.Column("start", sa.Float, nullable=False),
        sa.Column("end", sa.Float, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("visits_by_time", "visits", ["end", "start"])
    op.create_index("visits_by_person", "visits", ["person_id", "end"])
    op.create_table(
        "sightings",
        sa.Column("visit_id", INT64, owner("visits"), primary_key=True),
        sa.Column("time", sa.Float, primary_key=True),
        sa.Column("score", sa.Float, nullable=False),
        sa.Column("covered", sa.Text, nullable=False),
        sa.Column("mask", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "periods",
        sa.Column("start", sa.Float, primary_key=True),
        sa.Column("state", sa.Text, primary_key=True),
        sa.Column("end", sa.Float, nullable=False),
        sqlite_with_rowid=False,
    )
