"""Noticing other programs' use of a V4L2 camera, which streams to one program at a time."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inotify_simple import INotify, flags

from occcam.capture.faults import Busy
from occcam.capture.receiver import clock

# Seconds for which the camera is left alone.
AFTER_QUERY_S = 3.0
"""After a program has only looked at it, since streaming often follows."""
AFTER_TRY_S = 10.0
"""After a program has opened it to stream, since its first try may have met a busy camera."""
AFTER_CALL_S = 120.0
"""After a program has streamed, since its user may turn the video on again."""

SHORTEST_CALL_S = 1.0
"""A camera that was open for less was only tried."""

_WATCHED = flags.OPEN | flags.CLOSE_WRITE | flags.CLOSE_NOWRITE


class CallWatcher:
    """Follows the opens and closes of one device through inotify, on a thread of its own.

    No ordinary user can delay another program's open. All that can be done is to let go in the
    few milliseconds before that program asks to stream, so `on_open` is called from that thread.
    """

    def __init__(self) -> None:
        self.on_open: Callable[[], None] | None = None
        self.last_call_at = -math.inf
        self._lock = threading.Lock()
        self._inotify: INotify | None = None
        self._watched: tuple[Path, int] | None = None
        self._own_events: list[int] = []
        self._opens = 0
        self._first_opened_at = self._last_opened_at = self._wanted_until = -math.inf

    @property
    def wanted(self) -> bool:
        """Whether a program may be about to stream. One that only keeps the device open is not."""
        opening = self._opens > 0 and clock() < self._last_opened_at + AFTER_TRY_S
        return opening or clock() < self._wanted_until

    @property
    def recent_call(self) -> bool:
        return clock() < self.last_call_at + AFTER_CALL_S

    def watch(self, device: Path | None) -> None:
        """Follow this device from now on, or none."""
        # This fails only where the user has run out of inotify watches; then nobody is noticed.
        with self._lock, suppress(OSError):
            before, self._watched = self._watched, None
            if device and not self._inotify:
                self._inotify = INotify()
                threading.Thread(target=self._listen, args=[self._inotify], daemon=True).start()
            if device and self._inotify:
                self._watched = device, self._inotify.add_watch(device, _WATCHED)
            if before and self._inotify and before != self._watched:
                self._own_events.clear()
                self._inotify.rm_watch(before[1])

    @contextmanager
    def own(self, event: int) -> Iterator[None]:
        """Surrounds this process's own open or close, which inotify reports like any other."""
        if not self._inotify or not self._watched:
            yield
            return
        # inotify merges equal events that follow each other, which would hide another program's
        # behind ours. Watching the folder meanwhile puts a different event before each.
        folder = None
        with suppress(OSError):
            folder = self._inotify.add_watch(self._watched[0].parent, _WATCHED)
        self._own_events.append(event)
        try:
            yield
        except Exception:
            with suppress(ValueError):
                self._own_events.remove(event)
            raise
        finally:
            with suppress(OSError):
                self._inotify.rm_watch(folder or -1)

    @contextmanager
    def claiming(self) -> Iterator[None]:
        """Surrounds our own try to stream, which tells whether another program is streaming."""
        try:
            yield
        except Busy:
            self.last_call_at = clock()
            raise
        if not self.wanted:
            self._opens = 0

    def forget(self) -> None:
        """Stop staying away for the calls and tries that are over."""
        self.last_call_at = self._wanted_until = -math.inf

    def _listen(self, inotify: INotify) -> None:
        while True:
            for event in inotify.read():
                with self._lock:
                    if not self._watched or event.wd != self._watched[1]:
                        continue
                    if event.mask in self._own_events:
                        self._own_events.remove(event.mask)
                        continue
                    self._note(event.mask, clock())
                if (release := self.on_open) and event.mask & _WATCHED:
                    release()

    def _note(self, event: int, now: float) -> None:
        if event == flags.OPEN:
            self._first_opened_at = self._first_opened_at if self._opens else now
            self._last_opened_at = now
            self._opens += 1
        elif event & _WATCHED:
            # Programs open a camera for writing when they mean to stream.
            to_stream = event == flags.CLOSE_WRITE
            if to_stream and now - self._first_opened_at > SHORTEST_CALL_S:
                self.last_call_at = now
            until = now + (AFTER_TRY_S if to_stream else AFTER_QUERY_S)
            self._wanted_until = max(self._wanted_until, until)
            self._opens = max(self._opens - 1, 0)
