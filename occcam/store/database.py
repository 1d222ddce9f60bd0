"""The SQLite file: opening, upgrading, transactions, and its faults in plain words."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.store.claims import Claims
from occcam.store.schema import REVISION

PATIENCE = 30.0
"""Seconds that a command waits for another writer."""

_MIGRATIONS = Path(__file__).parents[1] / "migrations"
_START_AFRESH = "move it away, and `occcam import` a backup if you have one"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "is locked by another program; close that and try again",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space",
    sqlite3.SQLITE_IOERR: "met a disk error; check that the disk is sound and not full",
    sqlite3.SQLITE_READONLY: "is read-only; check its owner and permissions",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it is a file and that it is yours",
    sqlite3.SQLITE_NOTADB: f"is damaged or not an occcam database; {_START_AFRESH}",
}


class Database:
    """An open database, created or upgraded as needed. Threads may share it.

    With a write-ahead log, readers never wait for a writer, nor a writer for readers.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None},  # transactions begin where we say
            pool_use_lifo=True,
        )
        event.listen(self._engine, "connect", _configure)
        try:
            self._open()
        except OSError as error:
            self.close()
            raise OcccamError(
                f"cannot use {error.filename or path}: {error.strerror}; "
                "mend that, or set XDG_DATA_HOME to another folder"
            ) from None
        except OcccamError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self, patience: float = PATIENCE) -> Iterator[Connection]:
        """One consistent view. Keep it short, since it keeps erased data in the journal."""
        with self._connect(patience) as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, patience: float = PATIENCE, *, flush: bool = True) -> Iterator[Connection]:
        """All or nothing. Without `flush` it survives a crash, but perhaps not a power cut."""
        with self._connect(patience) as connection:
            connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def scrub(self) -> None:
        """Leave no byte of deleted rows in the file or its journal."""
        try:
            # Deleting zeroes a row, but not the copies that SQLite left when it moved the row.
            with self._connect(PATIENCE) as connection:
                connection.exec_driver_sql("VACUUM")
        finally:
            self.empty_journal(PATIENCE / 3)

    def empty_journal(self, patience: float) -> None:
        with self._connect(patience) as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise OcccamError(f"{self.path} is being read by another program; close that")

    @contextmanager
    def _connect(self, patience: float) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
                yield connection
        except DBAPIError as error:
            primary_code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            fault = _FAULTS.get(primary_code, f"is damaged ({error.orig}); {_START_AFRESH}")
            raise OcccamError(f"{self.path} {fault}") from None

    def _open(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # SQLite gives its journal the mode of the file
            self.path.touch(mode=0o600, exist_ok=False)
        if self._revision() != REVISION:
            with closing(Claims(self.path)) as claims:
                claims.claim(0, wait=True)
                self._upgrade()
        if self.path == paths.database():  # a copy put back by hand may have a wider mode
            for path in (self.path.parent, *self.path.parent.glob(f"{self.path.name}*")):
                with suppress(OSError):
                    if (mode := path.stat().st_mode) & 0o077:
                        path.chmod(mode & 0o700)

    def _revision(self) -> str | None:
        with self.reading() as connection:
            tables = set(connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars())
            if not tables:
                return None
            if not {"alembic_version", "sightings"} <= tables:
                raise OcccamError(f"{self.path} is not an occcam database; {_START_AFRESH}")
            return str(connection.exec_driver_sql("SELECT * FROM alembic_version").scalar())

    def _upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if self._revision() not in {None, *known}:
            raise OcccamError(f"{self.path} comes from a newer version of occcam; upgrade occcam")
        with self._connect(PATIENCE) as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # A migration that rebuilds a table must not cascade into the others.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            connection.commit()
            connection.exec_driver_sql("PRAGMA foreign_keys = ON")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
