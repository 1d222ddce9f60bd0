"""Which file is in use: the one at the path, one that was moved away, or a copy in memory."""

import errno
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from occcam.core.errors import OcccamError
from occcam.store.database import PATIENCE_S, DiskFull
from occcam.store.sqlite import disk, setup
from occcam.store.sqlite.connections import Driver, Pool, connect, connect_to_file, driver_of

logger = logging.getLogger(__name__)


class Location:
    """Keeps `pool` connected to the right file, changing over only between transactions.

    A file that was moved away stays in use until one with people takes its place. Where the disk
    has no room to create or upgrade the file, a read-only copy in memory stands in until it has.

    A write-ahead log needs memory that all its users share. So a file that other hosts may open
    gets a rollback journal instead, unless it is `own_host`'s alone.
    """

    def __init__(self, path: Path, station: str, *, own_host: bool) -> None:
        self.pool = Pool(path, self._new_connection)
        self._path, self._station, self._own_host = path, station, own_host
        self._current = path
        self._handle: int | None = None  # stays with the file wherever it goes
        self._stand_in: Driver | None = None
        self._stand_in_uri = f"file:occcam-{id(self)}?mode=memory&cache=shared"
        self._retry_at = 0.0
        self._lock, self._users = threading.RLock(), 0
        self._open(path)

    @property
    def is_stand_in(self) -> bool:
        return self._stand_in is not None

    @contextmanager
    def held(self) -> Iterator[Pool]:
        """Change over if that is due and nobody is using the file, then stay for the block."""
        with self._lock:
            with suppress(OSError):  # a network disk that is away; the transaction will say so
                if not self._users and (target := self._target()):
                    self._change_to(target)
            self._users += 1
        try:
            yield self.pool
        finally:
            with self._lock:
                self._users -= 1

    def checkpoint(self, patience: float) -> bool:
        """Copy the journal into the file, and empty it. False if another program prevents that."""
        return not self.pool.value("PRAGMA wal_checkpoint(TRUNCATE)", patience)

    def close(self) -> None:
        self.pool.clear()
        if self._stand_in:
            self._stand_in.close()
        if self._handle is not None:
            os.close(self._handle)
        self._stand_in = self._handle = None

    def _new_connection(self) -> Driver:
        if self._stand_in:
            return connect(self._stand_in_uri)
        if not self._is_at(self._current):
            raise OcccamError(f"{self._current} has just been moved; try again")
        return connect_to_file(self._current)

    def _target(self) -> Path | None:
        """The file to change over to, if any."""
        path = self._path
        if self._stand_in:
            needed = disk.RESERVE_BYTES + (2 * path.stat().st_size if path.exists() else 0)
            if disk.free_bytes(path) < needed or time.monotonic() < self._retry_at:
                return None
            self._retry_at = time.monotonic() + PATIENCE_S  # a quota does not show as a full disk
            return path
        if self._is_at(path):
            return None if self._current == path else path
        if self._handle is None or not os.fstat(self._handle).st_nlink or _has_people(path):
            return path
        moved_to = Path(f"/proc/self/fd/{self._handle}").readlink()
        return None if moved_to == self._current else moved_to

    def _is_at(self, path: Path) -> bool:
        with suppress(OSError):
            if self._handle is not None:
                return os.path.samestat(os.fstat(self._handle), path.stat())
        return False

    def _change_to(self, target: Path) -> None:
        # The journal stayed behind, and only this process's open connections can still read it.
        with suppress(OcccamError):
            self.checkpoint(patience=1)
        if target != self._path:
            logger.warning("the database was moved; the log goes on in %s for now", target)
        elif self._current != self._path:
            logger.warning(
                "%s is in use again; `occcam import --merge %s` adds what only that file holds",
                *(self._path, self._current),
            )
        self.close()
        self._open(target)

    def _open(self, path: Path) -> None:
        self._current = path
        try:
            try:
                self._open_file()
            except DiskFull:
                self._open_stand_in()
        except OcccamError:
            self.close()
            raise

    def _open_file(self) -> None:
        path = self._current
        try:
            if networked := not self._own_host and disk.is_networked(path):
                disk.require_locks(path)
            with setup.created(path):
                # Closing any other kind of descriptor would drop SQLite's locks on the file.
                self._handle = os.open(path, os.O_PATH)
                setup.prepare(self.pool, self._station, write_ahead=not networked)
        except OSError as error:
            raise (DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else OcccamError)(
                f"cannot use {error.filename or self._path}: {error.strerror}; "
                "mend that, or set XDG_DATA_HOME to another folder"
            ) from None
        disk.fill_reserve(self._path)
        setup.make_private(path)

    def _open_stand_in(self) -> None:
        with closing(connect(self._stand_in_uri)) as copy:
            if self._handle is not None and os.fstat(self._handle).st_size:
                with self.pool.connect(PATIENCE_S) as original:
                    driver_of(original).backup(copy)
            self.close()
            self._stand_in = connect(self._stand_in_uri)  # the copy lasts while one is open
        setup.upgrade(self.pool, self._station)


def _has_people(path: Path) -> bool:
    """False also for a file that is still being made or copied."""
    with suppress(sqlite3.Error), closing(connect_to_file(path)) as driver:
        return bool(driver.execute("SELECT 1 FROM people LIMIT 1").fetchall())
    return False
