"""Visit numbers that the processes of one machine hand out without writing to the database."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from occcam.store.sqlite.disk import open_private

_DIGITS = 20


def claim(database: Path, least: int) -> int:
    """The first number from `least` that no process has claimed, by a counter in a small file.

    It never waits and never fails. If two visits do get one number, the log renumbers the later.
    """
    with suppress(OSError, ValueError):
        counter = open_private(database.with_suffix(".lock"), os.O_RDWR | os.O_CREAT)
        try:
            _lock(counter)
            least = max(least, int(os.pread(counter, _DIGITS, 0) or 0) + 1)
            os.pwrite(counter, b"%*d" % (_DIGITS, least), 0)
        finally:
            os.close(counter)
    return least


def _lock(counter: int) -> None:
    """Its holder needs microseconds, unless it has been stopped, so give up soon."""
    for _ in range(50):
        with suppress(BlockingIOError):
            return fcntl.flock(counter, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.001)
    return None
