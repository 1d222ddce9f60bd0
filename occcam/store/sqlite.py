"""A SQLite file, which may be on a full disk or a network disk, or be moved while it is open."""

import errno
import fcntl
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.store import database, disk
from occcam.store.database import PATIENCE, Database, DiskFull
from occcam.store.schema import REVISION

logger = logging.getLogger(__name__)

_START_AFRESH = "move it away, and `occcam import` a backup if you have one"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "is locked by another program; wait for that, or close it",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space",
    sqlite3.SQLITE_IOERR: "met a disk error; check that the disk is sound and not full",
    sqlite3.SQLITE_READONLY: "is read-only; check its owner and permissions",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it is a file and that it is yours",
    sqlite3.SQLITE_NOTADB: f"is damaged or not an occcam database; {_START_AFRESH}",
}
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)  # a quota shows as an I/O error
_SHRINK_PAGES = 32


class _Connection(sqlite3.Connection):
    exclusive = False
    """Whether it shuts all others out, and so must be closed after one transaction."""


class File(Database):
    """With a write-ahead log, readers never wait for a writer, nor a writer for readers.

    That log needs memory which all its users share. So a file that other hosts may open has a
    rollback journal instead, unless it is `own_host`'s alone.
    """

    def __init__(self, path: Path, station: str, *, own_host: bool = False) -> None:
        self.path, self.label = path, str(path)
        self._station, self._own_host = station, own_host
        self._lock = threading.RLock()
        self._users = 0
        self._cramped = False
        self._retry_at = 0.0
        self._location = path  # differs from `path` once the file has been moved away
        self._handle: int | None = None  # stays with the file wherever it goes
        self._copy: sqlite3.Connection | None = None  # stands in for a file with no room to open
        self._copy_uri = f"file:occcam-{id(self)}?mode=memory&cache=shared"
        self._engine = self._new_engine()
        try:
            self._open_or_copy()
        except OcccamError:
            self._release()
            raise

    def close(self) -> None:
        self.checkpoint()
        self._release()

    @contextmanager
    def reading(self, patience: float = PATIENCE) -> Iterator[Connection]:
        with self._following(), self._connect(patience, "BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self, patience: float = PATIENCE, *, flush: bool = True) -> Iterator[Connection]:
        with self._following():
            if self._copy:
                raise self._fault(sqlite3.SQLITE_FULL)
            synchronous = f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}"
            with self._connect(patience, synchronous, "BEGIN IMMEDIATE") as connection:
                yield connection
                connection.commit()

    @contextmanager
    def erasing(self, patience: float = PATIENCE) -> Iterator[Connection]:
        """If it fails for lack of room, the reserve is freed, so that it may be tried again."""
        try:
            with self.writing(patience, flush=False) as connection:
                yield connection
        except DiskFull:
            self._cramped = True
            disk.release_reserve(self.path)
            self.checkpoint()
            raise
        if self._cramped:
            self._shrink(patience)

    def gallery_version(self) -> int:
        with self._following(), self._faults(), closing(self._engine.raw_connection()) as pooled:
            driver: Any = pooled.driver_connection
            try:
                driver.execute("PRAGMA busy_timeout = 0")
                return int(driver.execute("SELECT version FROM gallery").fetchall()[0][0])
            finally:
                if driver.exclusive:
                    pooled.invalidate()

    def scrub(self, *, quick: bool = False) -> None:
        """Leave no byte of deleted rows in the journal, nor, unless `quick`, in the file."""
        try:
            if not quick:
                # Deleting zeroes a row, but not the copies that SQLite left when it moved the row.
                self._run(PATIENCE, "PRAGMA auto_vacuum = INCREMENTAL", "VACUUM")
        finally:
            emptied = self._empty_journal(0.25 if quick else database.PATIENCE / 3)
            self._cramped = not disk.fill_reserve(self.path)
        if not emptied:
            raise OcccamError(f"{self.path} is being read by another program; close that")

    def check(self) -> str:
        with self.reading() as connection:
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise OcccamError(f"{self.path} is damaged; {_START_AFRESH}")
        if (free := disk.free_bytes(self.path)) < disk.RESERVE:
            raise self._fault(sqlite3.SQLITE_FULL)
        return f"{free >> 20:,} MiB free"

    def checkpoint(self) -> None:
        """Copy the journal into the file if that needs no wait, so that the file is whole."""
        with suppress(OcccamError):
            self._empty_journal(0)

    def _empty_journal(self, patience: float) -> bool:
        with self._connect(patience) as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def _shrink(self, patience: float) -> None:
        """Give the free pages back to the disk, in steps that need little room themselves."""
        with suppress(OcccamError), self._connect(patience) as connection:
            driver: Any = connection.connection.driver_connection
            free = None
            while free != (free := driver.execute("PRAGMA freelist_count").fetchall()):
                driver.executescript(
                    f"PRAGMA wal_checkpoint(TRUNCATE); PRAGMA incremental_vacuum({_SHRINK_PAGES})"
                )

    def _run(self, patience: float, *statements: str) -> None:
        with self._connect(patience, *statements):
            pass

    @contextmanager
    def _connect(self, patience: float, *statements: str) -> Iterator[Connection]:
        with self._faults(), self._engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            try:
                for statement in (f"PRAGMA busy_timeout = {patience * 1000:.0f}", *statements):
                    driver.execute(statement).fetchall()
                connection.begin()
                yield connection
            finally:
                if driver.exclusive:
                    connection.invalidate()

    def _new_engine(self) -> Engine:
        return create_engine(
            "sqlite://", creator=self._new_connection, poolclass=QueuePool, pool_use_lifo=True
        )

    def _new_connection(self) -> _Connection:
        if self._copy:
            return _connect_to(self._copy_uri)
        if not self._is_at(self._location):
            raise OcccamError(f"{self._location} has just been moved; try again")
        return _connect_to_file(self._location)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            raise self._fault(_code(cause), cause) from None

    def _fault(self, code: int, cause: object = None) -> OcccamError:
        fault = _FAULTS.get(code, f"is damaged ({cause}); {_START_AFRESH}")
        return (DiskFull if code in _NO_ROOM else OcccamError)(f"{self.path} {fault}")

    @contextmanager
    def _following(self) -> Iterator[None]:
        """Between transactions, change over to the file that ought to be in use."""
        with self._lock:
            if not self._users and (target := self._target()):
                self._change_to(target)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1

    def _target(self) -> Path | None:
        """A file that was moved away stays in use, until one with people takes its place."""
        if self._copy:
            needed = 2 * self.path.stat().st_size if self.path.exists() else 0
            if (
                disk.free_bytes(self.path) < needed + disk.RESERVE
                or time.monotonic() < self._retry_at
            ):
                return None
            self._retry_at = time.monotonic() + PATIENCE  # a quota does not show as a full disk
            return self.path
        if self._is_at(self.path):
            return None if self._location == self.path else self.path
        if self._handle is None or not os.fstat(self._handle).st_nlink or _has_people(self.path):
            return self.path
        moved_to = Path(f"/proc/self/fd/{self._handle}").readlink()
        return None if moved_to == self._location else moved_to

    def _change_to(self, location: Path) -> None:
        # The journal stayed behind, and only this process's open connections can still read it.
        with suppress(OcccamError):
            self._empty_journal(1)
        if location != self.path:
            logger.warning("the database was moved; the log goes on in %s for now", location)
        elif self._location != self.path:
            logger.warning(
                "%s is in use again; `occcam import --merge %s` adds what only that file holds",
                *(self.path, self._location),
            )
        self._release()
        self._location = location
        try:
            self._open_or_copy()
        except OcccamError:
            self._release()
            raise

    def _is_at(self, path: Path) -> bool:
        try:
            return self._handle is not None and os.path.samestat(
                os.fstat(self._handle), path.stat()
            )
        except OSError:
            return False

    def _release(self) -> None:
        self._engine.dispose()
        if self._copy:
            self._copy.close()
        if self._handle is not None:
            os.close(self._handle)
        self._copy = self._handle = None

    def _open_or_copy(self) -> None:
        """Where the disk has no room to create or upgrade the file, read from a copy in memory."""
        try:
            self._open()
            return
        except DiskFull:
            pass
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise OcccamError(
                    f"cannot use {error.filename or self.path}: {error.strerror}; "
                    "mend that, or set XDG_DATA_HOME to another folder"
                ) from None
        self._release()
        self._copy = _connect_to(self._copy_uri)
        if self._location.exists() and self._location.stat().st_size:
            with self._faults(), closing(_connect_to_file(self._location)) as original:
                original.backup(self._copy)
        self._upgrade()

    def _open(self) -> None:
        path = self._location
        journal = "wal"
        if not self._own_host and disk.is_networked(path):
            disk.require_locks(path)
            journal = "delete"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(path.parent):
            if not path.exists():
                # These belong to a file that was moved away, and a daemon may still use them.
                for leftover in ("wal", "shm"):
                    Path(f"{path}-{leftover}").unlink(missing_ok=True)
                path.touch(mode=0o600)  # SQLite gives its journal the mode of the file
            # Closing any other kind of descriptor would drop SQLite's locks on the file.
            self._handle = os.open(path, os.O_PATH)
            with self._connect(PATIENCE) as connection:
                current = self._revision(connection)
                if current is None:
                    connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
                if current in (None, REVISION) or journal != "wal":
                    connection.exec_driver_sql(f"PRAGMA journal_mode = {journal}").all()
            if current != REVISION:
                self._upgrade()
        disk.fill_reserve(self.path)
        if path.parent == paths.data_folder():  # a copy put back by hand may have a wider mode
            for each in (path.parent, *path.parent.glob(f"{path.name}*")):
                with suppress(OSError):
                    if (mode := each.stat().st_mode) & 0o077:
                        each.chmod(mode & 0o700)

    def _revision(self, connection: Connection) -> str | None:
        tables = connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars().all()
        if (current := database.revision(connection, tables)) == "":
            raise OcccamError(f"{self.path} is not an occcam database; {_START_AFRESH}")
        return current

    def _upgrade(self) -> None:
        # A migration that rebuilds a table must not cascade into the others.
        with self._connect(PATIENCE, "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE") as connection:
            database.migrate(connection, self._revision(connection), self.label, self._station)
            connection.commit()
            connection.exec_driver_sql("PRAGMA foreign_keys = ON")


def _connect_to(uri: str, patience: float = 0) -> _Connection:
    # With no isolation level, transactions begin where we say.
    connection = sqlite3.connect(
        uri, patience, isolation_level=None, check_same_thread=False, factory=_Connection, uri=True
    )
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON").fetchall()
    return connection


def _connect_to_file(path: Path) -> _Connection:
    """With no room for the journal's index, SQLite can keep it in memory for a sole user."""
    uri, deadline = f"{path.absolute().as_uri()}?mode=rw", time.monotonic() + PATIENCE
    exclusive = False
    while True:
        connection = _connect_to(uri)
        try:
            if exclusive:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
            connection.execute("PRAGMA schema_version").fetchall()
        except sqlite3.Error as error:
            connection.close()
            if _code(error) in _NO_ROOM and not exclusive:
                exclusive = True
            elif _code(error) == sqlite3.SQLITE_BUSY and time.monotonic() < deadline:
                exclusive = False
                time.sleep(0.02)
            else:
                raise
        else:
            connection.exclusive = exclusive
            return connection


def _code(error: object) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _has_people(path: Path) -> bool:
    """False also for a file that is still being made or copied."""
    with suppress(sqlite3.Error), closing(_connect_to(f"{path.as_uri()}?mode=rw")) as connection:
        return bool(connection.execute("SELECT 1 FROM people LIMIT 1").fetchall())
    return False


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One process at a time creates or upgrades. Locking the folder needs no room on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # not every network disk can, and the transaction guards too
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
