"""The reasons for which the daemon leaves the camera alone, though it could have it."""

import logging
from collections.abc import Callable
from enum import StrEnum

from occcam.core import records
from occcam.core.settings import Settings
from occcam.daemon.looks import Looks
from occcam.daemon.pause import Pause
from occcam.desktop.idle import IdleTime
from occcam.desktop.session import Session

SEARCH_PATIENCE_S = 3.0

logger = logging.getLogger(__name__)


class Rest(StrEnum):
    """States of the daemon and of the log. Where several hold, the first one counts."""

    PAUSED = "paused"
    ASLEEP = "asleep"
    SEAT_TAKEN = "seat-taken"
    SCREEN_LOCKED = "screen-locked"
    IN_USE = records.IN_USE


_DETAILS = {
    Rest.ASLEEP: "the machine is going to sleep, or waking",
    Rest.SEAT_TAKEN: "another session is in front; watching goes on when yours is back",
    Rest.SCREEN_LOCKED: "watching goes on when the screen is unlocked",
    Rest.IN_USE: "the camera is left free while the keyboard or mouse is in use",
}


class Rests:
    """Follows the pause, the session and the input. Its callbacks come from other threads."""

    def __init__(
        self,
        settings: Settings,
        *,
        service: bool,
        on_session: Callable[[], None],
        on_input: Callable[[], None],
    ) -> None:
        self.pause, self.session = Pause(), Session(on_session)
        self._release_when_locked = settings.release_when_locked
        self._input: IdleTime | None = None
        self.looks: Looks | None = None
        if settings.camera_use == "idle":
            self._input = IdleTime(service=service, on_input=on_input)
            self.looks = Looks(self._input, settings.away_after)
            self._input.searched.wait(SEARCH_PATIENCE_S)
            if self.idle_s is None:
                logger.warning(
                    "the desktop does not report keyboard or mouse use, "
                    'so camera_use = "idle" watches all the time for now'
                )
        elif settings.owner:
            self._input = IdleTime(service=service)

    @property
    def idle_s(self) -> float | None:
        return self._input.idle_s if self._input else None

    def required(self) -> Rest | None:
        """A reason that leaves no room for a look: any but `IN_USE`."""
        session = self.session.state
        reasons = {
            Rest.PAUSED: self.pause.active,
            Rest.ASLEEP: session.asleep,
            Rest.SEAT_TAKEN: session.seat_taken,
            Rest.SCREEN_LOCKED: session.locked and self._release_when_locked,
        }
        return next((rest for rest, holds in reasons.items() if holds), None)

    def current(self, now: float, *, viewed: bool, blind: bool) -> Rest | None:
        """The reason now. Typing is no reason while `watch` or `enroll` is taking frames."""
        rest = self.required()
        if self.looks and (rest or viewed):
            self.looks.begin_afresh()
        elif self.looks and not self.looks.wanted(now, blind=blind):
            return Rest.IN_USE
        return rest

    def detail(self, rest: Rest) -> str:
        return _DETAILS.get(rest) or str(self.pause.details()["detail"])
