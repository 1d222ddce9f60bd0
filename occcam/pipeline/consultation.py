"""When one track asks the verifier: early and on better views, then now and then."""

import math
from concurrent.futures import Future

from occcam.core.results import Array, Frame
from occcam.pipeline.opinions import Opinions
from occcam.recognition.scoring import Probe

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 15.0  # seconds; each wait is twice the last
_NAMED_WAIT, _CHANGE_WAIT = 30.0, 10.0
_BETTER_VIEW = 0.2


class Consultation:
    def __init__(self) -> None:
        self._asking: Future[Array] | None = None
        self._asked, self._wait = -math.inf, _FIRST_WAIT / 2
        self._view = 0.0
        self._covered: tuple[str, ...] = ()
        self._broken = False

    def step(
        self,
        opinions: Opinions,
        frame: Frame,
        camera: Array,
        probe: Probe,
        covered: tuple[str, ...],
        *,
        named: bool,
        broken: bool,
    ) -> tuple[Array, float] | None:
        """Ask if that is due. Gives the cosines and the worth of their view, once they come."""
        self._broken |= broken
        waited, view = frame.time - self._asked, probe.signature.seen * (1 - probe.turn)
        if named:
            changed = self._broken or covered != self._covered
            due = waited >= (_CHANGE_WAIT if changed else _NAMED_WAIT)
        else:
            due = waited >= self._wait or view > self._view + _BETTER_VIEW
        if due and not self._asking:
            self._asking = opinions.ask(frame.pixels, camera)
            self._asked, self._wait = frame.time, min(2 * self._wait, _LONGEST_WAIT)
            self._view, self._covered, self._broken = view, covered, False
        if not (self._asking and self._asking.done()):
            return None
        answer, self._asking = self._asking.result(), None
        return answer, self._view
