"""Making a SQLite file ready for use: creating it, choosing its journal, and upgrading it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.store import database
from occcam.store.database import PATIENCE_S
from occcam.store.schema import REVISION
from occcam.store.sqlite.connections import START_AFRESH, Pool


@contextmanager
def created(path: Path) -> Iterator[None]:
    """Create a private, empty file if there is none. One process at a time is in the block."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)  # locking the folder needs no room on the disk
    try:
        with suppress(OSError):  # not every network disk can, and the transaction guards too
            fcntl.flock(folder, fcntl.LOCK_EX)
        if not path.exists():
            # These belong to a file that was moved away, and a daemon may still use them.
            for leftover in ("wal", "shm"):
                Path(f"{path}-{leftover}").unlink(missing_ok=True)
            path.touch(mode=0o600)  # SQLite gives its journal the mode of the file
        yield
    finally:
        os.close(folder)


def prepare(pool: Pool, station: str, *, write_ahead: bool) -> None:
    """Set the journal mode, and bring the tables up to date."""
    with pool.connect(PATIENCE_S) as connection:
        current = _revision(pool, connection)
        if current is None:
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
        if not write_ahead:
            connection.exec_driver_sql("PRAGMA journal_mode = DELETE").all()
        elif current in (None, REVISION):  # a newer version's file must stay as it is
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
    if current != REVISION:
        upgrade(pool, station)


def upgrade(pool: Pool, station: str) -> None:
    # A migration that rebuilds a table must not cascade into the others.
    with pool.connect(PATIENCE_S, "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE") as connection:
        database.migrate(connection, _revision(pool, connection), str(pool.path), station)
        connection.commit()
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")


def make_private(path: Path) -> None:
    """In occcam's own folder, narrow the mode of a copy that was put back by hand."""
    if path.parent == paths.data_folder():
        for each in (path.parent, *path.parent.glob(f"{path.name}*")):
            with suppress(OSError):
                if (mode := each.stat().st_mode) & 0o077:
                    each.chmod(mode & 0o700)


def _revision(pool: Pool, connection: Connection) -> str | None:
    tables = connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars().all()
    if (current := database.revision(connection, tables)) == "":
        raise OcccamError(f"{pool.path} is not an occcam database; {START_AFRESH}")
    return current
