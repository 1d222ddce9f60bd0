"""A thread that drains one connection to a live source, and keeps only its newest frame."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeAlias

from occcam.core.results import Pixels

Fetch: TypeAlias = Callable[[], "bytes | Pixels | None"]
"""Gets the frame that has just come: as JPEG where it came so, and None if it is damaged."""
Connection: TypeAlias = Generator[Fetch | None, None, None]
"""Yields as each frame comes, and None now and then while none does. Ends only by raising."""


_BOOT = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def clock() -> float:
    """Seconds since the epoch, on a clock that counts through suspend and is never set back."""
    return _BOOT + time.clock_gettime(time.CLOCK_BOOTTIME)


class Shot(NamedTuple):
    content: "bytes | Pixels"
    time: float


class Receiver:
    def __init__(self, connection: Connection) -> None:
        self._newest: Shot | Exception | None = None
        self._due = 0.0
        self._stopping = False
        self._changed = threading.Condition()
        # A daemon thread, so that a read that never returns cannot keep the process alive.
        self._thread = threading.Thread(target=self._drain, args=[connection], daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def take(self, due: float, timeout: float) -> Shot | None:
        """The newest frame that came after `due`. Raises whatever ended the connection."""

        def ready() -> bool:
            newest = self._newest
            return newest.time >= due if isinstance(newest, Shot) else newest is not None

        with self._changed:
            self._due = due
            if not self._changed.wait_for(ready, timeout):
                return None
            newest, self._newest = self._newest, None
        if isinstance(newest, Exception):
            raise newest
        return newest

    def stop(self, patience: float = 0) -> None:
        self._stopping = True
        self._thread.join(patience)

    def _drain(self, connection: Connection) -> None:
        try:
            with closing(connection):
                for fetch in connection:
                    if self._stopping:
                        return
                    now = clock()
                    if fetch and now >= self._due and (content := fetch()) is not None:
                        self._offer(Shot(content, now))
        except Exception as error:
            self._offer(error)

    def _offer(self, newest: Shot | Exception) -> None:
        with self._changed:
            self._newest = newest
            self._changed.notify()
