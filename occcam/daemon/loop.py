"""The daemon on a live source: its state, its pace, and its answers to clients."""

import os
import time
from collections import deque
from collections.abc import Iterable

from occcam.capture import sources
from occcam.capture.faults import Fault, Lost
from occcam.capture.live import Live
from occcam.capture.receiver import clock
from occcam.control.protocol import Message
from occcam.core.events import Event, Kind
from occcam.core.records import WATCHING
from occcam.core.results import Frame, Verdict
from occcam.daemon.bell import Bell
from occcam.daemon.lifetime import Lifetime
from occcam.daemon.outlets import Outlets
from occcam.daemon.recorder import Recorder
from occcam.daemon.rests import Rest, Rests
from occcam.daemon.server import Server

READ_PATIENCE_S = 0.4
"""The loop waits this long past a frame's due time, and then sees to its other duties."""
REST_TICK_S = 1.0
WAKING_S = 10.0
"""A camera may take this long to come back after sleep, before it counts as lost."""


class Daemon:
    """Everything happens on the thread that calls `run`; clients' threads only read and ask."""

    def __init__(
        self,
        camera: Live,
        bell: Bell,
        rests: Rests,
        recorder: Recorder,
        outlets: Outlets,
        server: Server,
        lifetime: Lifetime,
    ) -> None:
        self._camera, self._bell, self._rests = camera, bell, rests
        self._recorder, self._outlets, self._lifetime = recorder, outlets, lifetime
        self._server = server
        self._state, self._detail = WATCHING, ""
        self._told_fault: str | None = None
        self._face_in_view = False
        self._frame_times: deque[float] = deque(maxlen=20)
        self._slept_s, self._awake_at = _slept_s(), 0.0

    def run(self) -> None:
        resting = self._look_around()
        self._server.start(self)
        self._lifetime.ready()
        while not self._lifetime.ending:
            self._lifetime.beat()
            with self._bell.heeded(REST_TICK_S if resting else 0):
                resting = self._look_around()
                self._outlets.show(self.status)
            if not resting:
                self._read()

    def status(self) -> Message:
        state, presence, times = self._state, self._recorder.presence, self._frame_times.copy()
        knows = state in (WATCHING, Rest.IN_USE)
        return {
            "state": str(state),
            "present": presence.present if knows else None,
            "strangers": presence.strangers if knows else None,
            "covered": presence.covered if knows else None,
            "fps": round((len(times) - 1) / (clock() - times[0]), 1) if len(times) > 1 else 0.0,
            "source": self._camera.origin.name,
            "mode": self._camera.origin.mode and str(self._camera.origin.mode),
            "detail": self._detail or None,
            "verifier": self._recorder.analyst.has_verifier,
            "station": self._outlets.station,
            "pid": os.getpid(),
        }

    def pause(self, seconds: float | None) -> None:
        self._rests.pause.begin(seconds)
        self._bell.ring(patience=None)

    def resume(self) -> None:
        self._rests.pause.end()
        self._camera.forget_calls()
        self._bell.ring(patience=None)

    def shows(self, source: str | None) -> bool:
        own = self._camera.origin.address
        return self._state != Rest.PAUSED and (source is None or source == sources.canonical(own))

    def _look_around(self) -> bool:
        """Bring the state up to date. Returns whether the camera is to be left alone."""
        self._notice_sleep()
        fault = self._camera.fault
        rest = self._rests.current(clock(), viewed=self._server.viewed, blind=bool(fault))
        if self._state == Rest.PAUSED and rest != Rest.PAUSED:
            self._enter(WATCHING)
            self._announce([Event(Kind.RESUMED, time.time())])
        if rest:
            self._rest(rest)
        elif isinstance(fault, Lost) and clock() < self._awake_at:
            self._go_blind(Rest.ASLEEP, self._rests.detail(Rest.ASLEEP))
        elif fault:
            self._fail(fault)
        elif isinstance(self._state, Rest):
            self._enter(WATCHING)
        return bool(rest)

    def _notice_sleep(self) -> bool:
        """Whether the machine has slept since the last call, which logind may not have told."""
        before, self._slept_s = self._slept_s, _slept_s()
        if self._slept_s < before + 1:
            return False
        self._camera.close()
        self._awake_at = clock() + WAKING_S
        if self._state != Rest.PAUSED:
            self._go_blind(Rest.ASLEEP, self._rests.detail(Rest.ASLEEP))
        return True

    def _read(self) -> None:
        interval = 0 if self._server.viewed else self._recorder.analyst.interval_s
        frame = self._camera.read(interval, interval + READ_PATIENCE_S, occupied=self._face_in_view)
        if frame and not self._notice_sleep():
            self._watch(frame)

    def _watch(self, frame: Frame) -> None:
        self._enter(WATCHING)
        if self._told_fault:
            self._told_fault = None
            self._announce([Event(Kind.CAMERA_BACK, time.time())])
        self._tell_of_desktop()
        # The log follows the wall clock, also when that is set.
        analysis, events = self._recorder.see(frame, time.time())
        self._server.show(analysis.frame, analysis.faces)
        self._frame_times.append(frame.time)
        self._face_in_view = any(subject.face for subject in analysis.subjects)
        self._awake_at = 0.0
        if self._rests.looks:
            # A track keeps its name between looks, so only a face can say who is there now.
            verdicts = {each.face.verdict for each in analysis.subjects if each.face}
            self._rests.looks.saw(
                frame.time,
                named=Verdict.NAMED in verdicts,
                decided=Verdict.UNCLEAR not in verdicts,
                at_stake=self._recorder.presence.unsettled,
            )
        self._announce(events)

    def _rest(self, rest: Rest) -> None:
        self._camera.close()
        begins = rest != self._state
        self._go_blind(rest, self._rests.detail(rest))
        if begins and rest == Rest.PAUSED:
            self._told_fault = None
            self._announce([Event(Kind.PAUSED, time.time(), self._rests.pause.details())])
        elif rest == Rest.ASLEEP:
            self._awake_at = clock() + WAKING_S

    def _fail(self, fault: Fault) -> None:
        if fault.state != self._told_fault:
            self._told_fault = fault.state
            self._announce([Event(fault.state, time.time(), {"detail": str(fault)})])
        self._go_blind(fault.state, str(fault))

    def _go_blind(self, state: str, detail: str) -> None:
        self._tell_of_desktop()
        if state != self._state and self._recorder.time:  # ever since the last frame
            self._announce(self._recorder.blind(self._recorder.time, state))
        self._enter(state, detail)
        self._announce(self._recorder.blind(time.time(), state))

    def _tell_of_desktop(self) -> None:
        self._recorder.presence.screen(locked=bool(self._rests.session.state.locked))
        if (idle_s := self._rests.idle_s) is not None:
            self._recorder.presence.input(time.time() - idle_s)

    def _enter(self, state: str, detail: str = "") -> None:
        if state != self._state:
            self._frame_times.clear()
            self._lifetime.notify(f"STATUS={state}")
        self._state, self._detail = state, "" if state == WATCHING else detail

    def _announce(self, events: Iterable[Event]) -> None:
        for event in events:
            self._outlets.announce(event)


def _slept_s() -> float:
    """For how long the machine has slept since it started."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
