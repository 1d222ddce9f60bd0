"""Stations, alerts and corrections; the outbox, the visit counter and the retention clock."""

import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import context, op

revision = "0002"
down_revision = "0001"

INT64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("people", sa.Column("retired", sa.Float))
    op.create_table(
        "former_people",
        sa.Column("id", INT64, primary_key=True, autoincrement=False),
        sa.Column("successor", INT64, sa.ForeignKey("people.id", ondelete="SET NULL")),
    )
    _upgrade_visits()
    _upgrade_periods()
    for table in ("visits", "periods"):
        op.create_index(f"{table}_by_length", table, [sa.text('("end" - start)')])
    op.create_table(
        "deleted_visits",
        sa.Column("uid", INT64, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "alerts",
        sa.Column("time", sa.Float, primary_key=True),
        sa.Column("station", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("uid", INT64, primary_key=True, autoincrement=False),
        sa.Column("visit_id", INT64, sa.ForeignKey("visits.id", ondelete="CASCADE")),
        sa.Column("reason", sa.Text),
    )
    op.create_index("alerts_by_visit", "alerts", ["visit_id"])
    op.create_table(
        "outbox",
        sa.Column("id", INT64, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("change", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    _create_numbering()
    _create_clock()


def _upgrade_visits() -> None:
    op.add_column("visits", sa.Column("station", sa.Text, nullable=False, server_default=""))
    for flag in ("corrected", "recorded"):
        op.add_column(
            "visits", sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false())
        )
    op.add_column("visits", sa.Column("uid", INT64, nullable=False, server_default="0"))
    # The uid must be the one that the same visit gets from an archive of version 1.
    epoch, tick = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)
    station = context.config.attributes["station"]
    rows = [
        {
            "id": number,
            "uid": (datetime.fromtimestamp(start, UTC) - epoch) // tick * 2**14 + number % 2**14,
            "station": station,
        }
        for number, start in op.get_bind().execute(sa.text("SELECT id, start FROM visits"))
    ]
    if rows:
        stamp = sa.text("UPDATE visits SET uid = :uid, station = :station WHERE id = :id")
        op.get_bind().execute(stamp, rows)
    op.create_index("visits_by_uid", "visits", ["uid"], unique=True)


def _upgrade_periods() -> None:
    op.create_table(
        "new_periods",
        sa.Column("start", sa.Float),
        sa.Column("state", sa.Text),
        sa.Column("station", sa.Text),
        sa.Column("end", sa.Float, nullable=False),
        sa.PrimaryKeyConstraint("start", "state", "station", name="periods_key"),
        sqlite_with_rowid=False,
    )
    copy = sa.text('INSERT INTO new_periods SELECT start, state, :station, "end" FROM periods')
    op.execute(copy.bindparams(station=context.config.attributes["station"]))
    op.drop_table("periods")
    op.rename_table("new_periods", "periods")
    op.create_index("periods_by_end", "periods", ["end"])


def _create_numbering() -> None:
    numbering = op.create_table(
        "numbering",
        sa.Column("last_visit", INT64, nullable=False),
        sa.Column("leased", INT64, nullable=False),
    )
    last = None
    if op.get_bind().dialect.name == "sqlite":
        last = op.get_bind().scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name='visits'"))
    op.bulk_insert(numbering, [{"last_visit": last or 0, "leased": 0}])


def _create_clock() -> None:
    clock = op.create_table(
        "clock",
        sa.Column("boot", sa.Text, nullable=False),
        sa.Column("uptime", sa.Float, nullable=False),
        sa.Column("trusted", sa.Float, nullable=False),
        sa.Column("step", sa.Float, nullable=False),
        sa.Column("step_age", sa.Float, nullable=False),
    )
    # The clock may be wrong at this very moment, so trust only what was stored before.
    queries = ('max("end") FROM periods', 'max("end") FROM visits', "max(enrolled) FROM people")
    stored = [op.get_bind().scalar(sa.text(f"SELECT {query}")) for query in queries]
    trusted = max(filter(None, stored), default=time.time())
    op.bulk_insert(clock, [{"boot": "", "uptime": 0, "trusted": trusted, "step": 0, "step_age": 0}])
