"""Noticing, through inotify, that another program has opened the camera."""

import ctypes
import os
import struct
from pathlib import Path

from occcam.capture.receiver import clock

RETRY_TIME = 7.0
"""Left to a program that wants to stream, since its first try may have met a busy camera."""
QUIET_TIME = 3.0
"""Left after a mere query or the end of a call, since either may be followed by streaming."""

_CLOSE_WRITE, _CLOSE_NOWRITE, _OPEN = 0x08, 0x10, 0x20
_libc = ctypes.CDLL(None)


class Rivals:
    def __init__(self) -> None:
        # This fails only when the user's inotify instances are used up; then nobody is noticed.
        descriptor = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._events = os.fdopen(descriptor, "rb", buffering=0) if descriptor >= 0 else None
        self._theirs_until = 0.0

    def watch(self, device: Path) -> None:
        if self._events:
            kinds = _OPEN | _CLOSE_WRITE | _CLOSE_NOWRITE
            _libc.inotify_add_watch(self._events.fileno(), os.fsencode(device), kinds)

    def want_it(self) -> bool:
        """Whether the camera is to be left alone just now."""
        now, kinds = clock(), self._read()
        if kinds:
            streaming = _OPEN in kinds and kinds != {_OPEN, _CLOSE_NOWRITE}
            wait = RETRY_TIME if streaming else QUIET_TIME
            self._theirs_until = max(self._theirs_until, now + wait)
        return now < self._theirs_until

    def overlook(self) -> None:
        """Forget what has just happened, since inotify also reports this process's own doings."""
        self._read()

    def _read(self) -> set[int]:
        events = (self._events and self._events.read(1 << 16)) or b""
        kinds = {kind for _, kind, _, _ in struct.iter_unpack("iIII", events)}
        return kinds & {_OPEN, _CLOSE_WRITE, _CLOSE_NOWRITE}
