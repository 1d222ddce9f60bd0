"""Writing the log from a loop that must never wait for the disk."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from occcam.core.errors import OcccamError
from occcam.core.records import Change, Period, Visit
from occcam.core.times import DAY
from occcam.store import backlog, log
from occcam.store.claims import Claims
from occcam.store.database import PATIENCE, Database

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25
_PRUNE_SECONDS = 3600


class LogWriter:
    """Takes changes at once, and writes them on its own thread as soon as the database allows.

    With `retention_days` it also deletes older visits, at the start and then every hour.
    Close it before the database.
    """

    def __init__(self, database: Database, *, retention_days: float | None = None) -> None:
        self._database = database
        self._retention_days = retention_days
        try:
            self._claims = Claims(database.path)
        except OSError as error:
            raise OcccamError(f"cannot write {error.filename}: {error.strerror}") from None
        self._number = 0
        self._number = self._last_number()
        self._waiting: dict[object, Change] = {}
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="log", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def next_visit(self) -> int:
        """The number for a new visit, which no other writer can get. Needs no write lock."""
        number = self._last_number() + 1
        # Its holder may have stored it and ended between our look and our claim.
        while not self._claims.claim(number) or number <= self._last_number():
            number += 1
        self._number = number
        return number

    def write(self, changes: Iterable[Change]) -> None:
        with self._changed:
            for change in changes:
                _merge(self._waiting, change)
                self._changed.notify()

    def close(self, timeout: float = PATIENCE) -> None:
        """Wait this long for the last changes to be written, then leave them as a backlog."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(timeout)
        with self._changed:
            unwritten, self._waiting = self._waiting.values(), {}
        if unwritten:
            try:
                backlog.leave(self._database.path, unwritten)
            except OcccamError:
                raise OcccamError(
                    f"the newest part of the log is lost; free some space for {self._database.path}"
                ) from None

    def _last_number(self) -> int:
        number = max(self._number, backlog.last_visit_number(self._database.path))
        with suppress(OcccamError), self._database.reading(patience=0.05) as connection:
            return max(number, log.last_visit_number(connection))
        return number

    def _work(self) -> None:
        prune_at = time.monotonic()
        while True:
            if self._retention_days is not None and time.monotonic() >= prune_at:
                done = self._prune(time.time() - self._retention_days * DAY)
                prune_at = time.monotonic() + (_PRUNE_SECONDS if done else _PRUNE_SECONDS / 60)
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing, _PRUNE_SECONDS / 60)
                if self._closing and not self._waiting:
                    break
            self._flush()
        self._claims.close()

    def _flush(self) -> None:
        """Write what is waiting, however many tries that takes."""
        delayed = False
        while batch := self._waiting.copy():
            try:
                with self._database.writing(patience=1, flush=False) as connection:
                    log.apply(connection, batch.values())
            except OcccamError as error:
                if not delayed:
                    logger.warning("the log is delayed: %s", error)
                delayed = True
                time.sleep(_RETRY_SECONDS)
                continue
            with self._changed:
                self._waiting = {
                    row: each for row, each in self._waiting.items() if each is not batch.get(row)
                }
            if delayed:
                logger.info("the log is up to date again")
            return

    def _prune(self, before: float) -> bool:
        try:
            with self._database.writing(patience=_RETRY_SECONDS) as connection:
                log.prune(connection, before)
            self._database.empty_journal(_RETRY_SECONDS)
        except OcccamError:
            return False
        return True


def _merge(waiting: dict[object, Change], change: Change) -> None:
    """Keep one entry a row, so that a long delay costs little memory."""
    row = (change.state, change.start) if isinstance(change, Period) else change.number
    if isinstance(change, Visit) and isinstance(earlier := waiting.get(row), Visit):
        sightings = dict.fromkeys(earlier.sightings + change.sightings)
        change = change._replace(sightings=tuple(sightings))
    waiting[row] = change
