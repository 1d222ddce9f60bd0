"""The login session's state, from logind. See org.freedesktop.login1(5)."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields

from occcam.desktop.bus import UNAVAILABLE, Bus

LOGIND = "org.freedesktop.login1"
_MANAGER = DBusAddress("/org/freedesktop/login1", LOGIND, f"{LOGIND}.Manager")
_SIGNALS = ("PrepareForSleep", "SessionNew", "SessionRemoved", "PropertiesChanged")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SessionState:
    """The defaults are those of an account with no session, such as a lab's lingering one."""

    seat_taken: bool = False
    """The user is logged in at a seat, but another session or the login screen is in front."""
    locked: bool | None = None
    """Some lockers, such as swaylock, never say that they have locked."""
    asleep: bool = False
    """From just before the machine sleeps until it wakes."""


def read_state(bus: Bus) -> SessionState:
    """Of the user's sessions at a seat, the active one counts."""
    listed = bus.call(_MANAGER, "ListSessions")
    paths = [path for _, user, _, seat, path in listed if user == os.getuid() and seat]
    states = []
    for path in paths or _own_session(bus):
        with suppress(DBusErrorResponse):  # it has just ended
            session = DBusAddress(path, LOGIND, f"{LOGIND}.Session")
            states.append((bool(bus.get(session, "Active")), bool(bus.get(session, "LockedHint"))))
    if not states:
        return SessionState()
    active, locked = max(states)
    return SessionState(seat_taken=not active, locked=locked)


def _own_session(bus: Bus) -> list[str]:
    try:
        return [bus.call(_MANAGER, "GetSession", "s", "auto")]
    except DBusErrorResponse:
        return []


class Session:
    """Follows `state` on a thread that sleeps until logind sends a signal.

    The machine's sleep is put off until `on_change` returns, so that the camera is closed first.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.state = SessionState()
        self._on_change = on_change
        self._sleep_delay = ExitStack()
        with suppress(*UNAVAILABLE), ExitStack() as attempt:
            bus = attempt.enter_context(closing(Bus(system=True)))
            for signal in _SIGNALS:
                bus.subscribe(LOGIND, path_namespace=_MANAGER.object_path, member=signal)
            self._delay_sleep(bus)
            with suppress(DBusErrorResponse, TimeoutError):  # logind may come later
                self.state = read_state(bus)
            threading.Thread(target=self._follow, args=[bus], name="logind", daemon=True).start()
            attempt.pop_all()

    def _follow(self, bus: Bus) -> None:
        with suppress(*UNAVAILABLE), closing(bus), self._sleep_delay:
            while signal := bus.signal():
                if signal.header.fields[HeaderFields.member] != "PrepareForSleep":
                    with suppress(DBusErrorResponse, TimeoutError):
                        self._change(replace(read_state(bus), asleep=self.state.asleep))
                    continue
                self._change(replace(self.state, asleep=bool(signal.body[0])))
                self._sleep_delay.close()
                if not self.state.asleep:
                    self._delay_sleep(bus)
        logger.warning("the system bus is gone, so the session's state is no longer known")
        self._change(SessionState())

    def _change(self, state: SessionState) -> None:
        if state != self.state:
            self.state = state
            self._on_change()

    def _delay_sleep(self, bus: Bus) -> None:
        with suppress(DBusErrorResponse, TimeoutError):  # not every account may
            reason = ("sleep", "occcam", "Releasing the camera", "delay")
            lock = self._sleep_delay.enter_context(bus.call(_MANAGER, "Inhibit", "ssss", *reason))
            os.set_inheritable(lock.fileno(), False)
