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
_WATCHED = _CLOSE_WRITE | _CLOSE_NOWRITE | _OPEN
_libc = ctypes.CDLL(None)


class Rivals:
    """Notices nobody until told which device to watch."""

    def __init__(self) -> None:
        # This fails only when the user's inotify instances are used up; then nobody is noticed.
        descriptor = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._events = os.fdopen(descriptor, "rb", buffering=0) if descriptor >= 0 else None
        self._read_at = self._touched_at = self._opened_at = 0.0
        self._streamers = 0
        """Opens that have not turned out to be read-only queries."""

    def watch(self, device: Path) -> None:
        if self._events:
            _libc.inotify_add_watch(self._events.fileno(), os.fsencode(device), _WATCHED)

    def want_it(self) -> bool:
        """Whether the camera is to be left alone just now."""
        self._note(self._read())
        if clock() >= self._opened_at + RETRY_TIME:
            self._streamers = 0
        return self._streamers > 0 or clock() < self._touched_at + QUIET_TIME

    # inotify also reports this process's own doings.

    def overlook_opening(self) -> None:
        self._read()

    def overlook_closing(self) -> None:
        self._note([kind for kind in self._read() if kind != _CLOSE_WRITE])

    def _note(self, kinds: list[int]) -> None:
        if kinds:
            self._touched_at = clock()
        if _OPEN in kinds:
            self._opened_at = clock()
        self._streamers = max(self._streamers + kinds.count(_OPEN) - kinds.count(_CLOSE_NOWRITE), 0)

    def _read(self) -> list[int]:
        events = (self._events and self._events.read(1 << 16)) or b""
        before, self._read_at = self._read_at, clock()
        if self._read_at > before + RETRY_TIME:  # they piled up during a pause
            return []
        return [kind for _, kind, _, _ in struct.iter_unpack("iIII", events) if kind & _WATCHED]
