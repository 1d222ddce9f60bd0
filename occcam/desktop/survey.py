"""What this desktop offers, for `doctor`."""

from contextlib import closing
from typing import NamedTuple

from occcam.desktop import idle, session
from occcam.desktop.bus import UNAVAILABLE, Bus


class Feature(NamedTuple):
    """Something that the daemon can learn from the desktop."""

    name: str
    found: bool
    detail: str
    """Where it comes from, or what is unavailable without it."""


def survey() -> list[Feature]:
    return [Feature("session", *_session()), Feature("idle time", *_idle_time())]


def _session() -> tuple[bool, str]:
    try:
        with closing(Bus(system=True)) as bus:
            state = session.read_state(bus)
    except UNAVAILABLE:
        return False, "logind does not answer, so a locked screen or another user goes unnoticed"
    if state.locked is None:
        return False, "this account has no login session, so it watches whoever is logged in"
    return True, "from logind"


def _idle_time() -> tuple[bool, str]:
    if not (found := idle.find_source(service=False, prompt=False)):
        return False, (
            "the desktop does not report it, so typing does not hold off a lock, "
            'and camera_use = "idle" watches all the time'
        )
    name, _, readings = found
    readings.close()
    return True, f"from {name}"
