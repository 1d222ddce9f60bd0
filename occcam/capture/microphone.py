"""Noticing that a program records from a microphone, as in a call whose video is off."""

import math
from contextlib import suppress
from pathlib import Path

from occcam.capture.pipewire import graph
from occcam.capture.receiver import clock

CHECK_S = 2.0
LONGEST_CALL_S = 2 * 3600.0
"""A longer recording with no use of the camera is taken for a listener that is always on."""
SOUND_CARDS = Path("/proc/asound")


class Microphone:
    """Keeps track of the programs that record sound."""

    def __init__(self) -> None:
        self._pipewire = graph.Monitor()
        self._checked_at = -math.inf
        self._recorders: dict[str, float] = {}
        """When each was first seen."""
        self._ignored: set[str] = set()

    def caller(self, last_call_at: float) -> str | None:
        """The program that records as a call would, if any. `last_call_at` is the camera's."""
        now = clock()
        if now > self._checked_at + CHECK_S:
            self._checked_at = now
            self._recorders = {name: self._recorders.get(name, now) for name in self._recording()}
            self._ignored &= self._recorders.keys()
        for name, since in self._recorders.items():
            if name not in self._ignored and now < max(since, last_call_at) + LONGEST_CALL_S:
                return name
        return None

    def ignore_recorders(self) -> None:
        """Until each of them stops."""
        self._ignored = set(self._recorders)

    def _recording(self) -> set[str]:
        # PipeWire knows headsets too, and tells a call from a level meter. ALSA knows neither.
        if (recorders := graph.recorders(self._pipewire.objects)) is not None:
            return recorders
        for status in SOUND_CARDS.glob("card*/pcm*c/sub*/status"):
            with suppress(OSError):  # unplugged
                if "RUNNING" in status.read_text():
                    return {"a program"}
        return set()
