"""The daemon on a live source: its state, its pace, and its answers to clients."""

import errno
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from occcam.capture import sources
from occcam.capture.faults import Lost
from occcam.capture.live import Live
from occcam.capture.receiver import clock
from occcam.control.protocol import Message
from occcam.core.records import WATCHING
from occcam.core.results import Frame
from occcam.core.times import iso
from occcam.daemon.hooks import Hooks
from occcam.daemon.lifetime import Lifetime
from occcam.daemon.recorder import Recorder
from occcam.daemon.server import Server
from occcam.presence import Event

PAUSED = "paused"

# Seconds from one analysed frame to the next, when no client is taking frames.
EMPTY_INTERVAL, SETTLED_INTERVAL, HURRIED_INTERVAL = 0.25, 0.19, 0.06
BLINK_TIME = 1.5
"""A longer wait for a frame counts as unwatched, even if it ends before it is a fault."""


class Daemon:
    """Everything happens on the thread that calls `run`; clients' threads only read and ask."""

    def __init__(
        self,
        camera: Live,
        recorder: Recorder,
        hooks: Hooks,
        lifetime: Lifetime,
        tell: Callable[[Event], None],
        socket_path: str,
    ) -> None:
        self._camera, self._recorder, self._hooks = camera, recorder, hooks
        self._lifetime, self._tell = lifetime, tell
        self._state, self._detail = WATCHING, ""
        self._requests: SimpleQueue[tuple[float, threading.Event]] = SimpleQueue()
        self._paused_until = 0.0
        self._waiting_since = math.inf
        self._occupied = False
        self._frame_times: deque[float] = deque(maxlen=20)
        self._server = Server(socket_path, self)

    def run(self) -> None:
        with closing(self._server):
            self._note_fault()
            self._server.start()
            self._lifetime.ready()
            while not self._lifetime.ending:
                self._lifetime.beat()
                self._obey()
                if self._state == PAUSED:
                    self._recorder.blind(time.time(), PAUSED)
                elif frame := self._camera.read(self._interval()):
                    self._watch(frame)
                else:
                    self._waiting_since = min(self._waiting_since, clock())
                    self._note_fault()

    def status(self) -> Message:
        state, presence, times = self._state, self._recorder.presence, self._frame_times.copy()
        watching = state == WATCHING
        fps = (len(times) - 1) / (clock() - times[0]) if watching and len(times) > 1 else 0.0
        return {
            "state": state,
            "present": presence.present if watching else None,
            "strangers": presence.strangers if watching else None,
            "fps": round(fps, 1),
            "source": self._camera.origin.name,
            "mode": self._camera.origin.mode and str(self._camera.origin.mode),
            "detail": self._detail or None,
            "pid": os.getpid(),
        }

    def pause(self, seconds: float | None) -> None:
        self._request(clock() + (seconds or math.inf))

    def resume(self) -> None:
        self._request(0)

    def shows(self, source: str | None) -> bool:
        own = self._camera.origin.address
        return self._state != PAUSED and (source is None or source == sources.canonical(own))

    def _request(self, paused_until: float) -> None:
        done = threading.Event()
        self._requests.put((paused_until, done))
        done.wait()

    def _obey(self) -> None:
        """Begin, change or end a pause. While paused, this is where the loop waits."""
        done = None
        with suppress(Empty):
            self._paused_until, done = self._requests.get(self._state == PAUSED, timeout=0.4)
        left = self._paused_until - clock()
        if left > 0 and done:
            self._camera.close()
            until = iso(time.time() + left) if left < math.inf else None
            detail = f"until {until[:19].replace('T', ' ')}" if until else "until `occcam resume`"
            self._enter(PAUSED, PAUSED, f"the daemon is paused {detail}", until=until)
        elif left <= 0 and self._state == PAUSED:
            self._enter(WATCHING, "resumed")
        if done:
            done.set()

    def _interval(self) -> float:
        if self._server.viewed:
            return 0
        if self._recorder.analyst.interval_s < 0.1:
            return HURRIED_INTERVAL
        return SETTLED_INTERVAL if self._occupied else EMPTY_INTERVAL

    def _watch(self, frame: Frame) -> None:
        if self._state != WATCHING:
            self._enter(WATCHING, "camera-back")
        elif frame.time - self._waiting_since > BLINK_TIME and self._frame_times:
            self._recorder.blind(self._recorder.time, Lost.state)
        self._waiting_since = math.inf
        # The log follows the wall clock, also when that is set.
        faces, events = self._recorder.see(frame, time.time())
        self._server.show(frame, faces)
        self._frame_times.append(frame.time)
        self._occupied = bool(faces)
        for event in events:
            self._announce(event)

    def _note_fault(self) -> None:
        if fault := self._camera.fault:
            self._enter(fault.state, fault.state, str(fault))
            self._recorder.blind(time.time(), fault.state)

    def _enter(self, state: str, event: str, detail: str = "", **details: object) -> None:
        before, self._state, self._detail = self._state, state, detail
        if state == before:
            return
        if before == WATCHING and self._frame_times:  # unwatched ever since the last frame
            self._recorder.blind(self._recorder.time, state)
        self._frame_times.clear()
        self._lifetime.notify(f"STATUS={state}")
        self._announce(Event(event, time.time(), {"detail": detail, **details} if detail else {}))

    def _announce(self, event: Event) -> None:
        if event.kind != "frame":
            self._hooks.fire(event.as_json())
            self._server.publish(event.as_json())
        try:
            self._tell(event)
        except OSError as error:
            if error.errno != errno.ENOSPC:  # a full disk must not stop the watching
                raise
