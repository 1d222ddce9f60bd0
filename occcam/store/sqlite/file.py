"""Transactions on a SQLite file, and erasing from it down to the bytes."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from occcam.core.errors import OcccamError
from occcam.store.database import PATIENCE_S, Database, DiskFull
from occcam.store.sqlite import disk
from occcam.store.sqlite.connections import START_AFRESH, driver_of, fault
from occcam.store.sqlite.location import Location

_SHRINK_PAGES = 32
_SCRUB_WAIT_S, _QUICK_SCRUB_WAIT_S = 10.0, 0.25  # for readers to let go of the journal


class File(Database):
    """With its write-ahead log, readers never wait for a writer, nor a writer for readers.

    `own_host` says that no other host opens the file, even if it is on a network disk.
    """

    def __init__(self, path: Path, station: str, *, own_host: bool = False) -> None:
        self.path, self.label = path, str(path)
        self._location = Location(path, station, own_host=own_host)
        self._short_of_room = False

    @property
    def is_stand_in(self) -> bool:
        """Whether the disk had no room to create or upgrade it, so that it can only be read."""
        return self._location.is_stand_in

    def close(self) -> None:
        self.checkpoint()
        self._location.close()

    @contextmanager
    def reading(self, patience: float = PATIENCE_S) -> Iterator[Connection]:
        with self._location.held() as pool, pool.connect(patience, "BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self, patience: float = PATIENCE_S, *, flush: bool = True) -> Iterator[Connection]:
        with self._location.held() as pool:
            if self.is_stand_in:
                raise fault(self.path, sqlite3.SQLITE_FULL)
            synchronous = f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}"
            with pool.connect(patience, synchronous, "BEGIN IMMEDIATE") as connection:
                yield connection
                connection.commit()

    @contextmanager
    def erasing(self, patience: float = PATIENCE_S) -> Iterator[Connection]:
        """If it fails for lack of room, the reserve is freed, so that it may be tried again."""
        try:
            with self.writing(patience, flush=False) as connection:
                yield connection
        except DiskFull:
            self._short_of_room = True
            disk.release_reserve(self.path)
            self.checkpoint()
            raise
        if self._short_of_room:
            self._shrink(patience)

    def gallery_version(self) -> int:
        with self._location.held() as pool:
            return int(pool.value("SELECT version FROM gallery", patience=0))

    def scrub(self, *, quick: bool = False) -> None:
        """Leave no byte of deleted rows in the journal, nor, unless `quick`, in the file."""
        try:
            if not quick:
                # Deleting zeroes a row, but not the copies that SQLite left when it moved the row.
                with self._location.pool.connect(PATIENCE_S) as connection:
                    driver_of(connection).executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        finally:
            emptied = self._location.checkpoint(_QUICK_SCRUB_WAIT_S if quick else _SCRUB_WAIT_S)
            self._short_of_room = not disk.fill_reserve(self.path)
        if not emptied:
            raise OcccamError(f"{self.path} is being read by another program; close that")

    def check(self) -> str:
        with self.reading() as connection:
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise OcccamError(f"{self.path} is damaged; {START_AFRESH}")
        if (free := disk.free_bytes(self.path)) < disk.RESERVE_BYTES:
            raise fault(self.path, sqlite3.SQLITE_FULL)
        return f"{free >> 20:,} MiB free"

    def checkpoint(self) -> None:
        """Copy the journal into the file if that needs no wait, so that the file is whole."""
        with suppress(OcccamError):
            self._location.checkpoint(patience=0)

    def _shrink(self, patience: float) -> None:
        """Give the free pages back to the disk, in steps that need little room themselves."""
        with suppress(OcccamError), self._location.pool.connect(patience) as connection:
            driver, before = driver_of(connection), None
            while (free := driver.execute("PRAGMA freelist_count").fetchall()) != before:
                before = free
                driver.executescript(
                    f"PRAGMA wal_checkpoint(TRUNCATE); PRAGMA incremental_vacuum({_SHRINK_PAGES})"
                )
