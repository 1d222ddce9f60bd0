"""`camera_use = "idle"`: when to leave the camera free, and when to take a look."""

from typing import Protocol

QUIET_S = 10.0
"""The camera is taken after so long without input, which gives a call's page time to load."""
STEADY_S = 3.0
"""Unbroken input for so long is typing or scrolling, rather than a reach for a button."""
LOOK_SHARE = 0.02
"""The share of the time that looks may take, and so about the chance that a call meets one."""
SHORTEST_GAP_S, LONGEST_GAP_S = 30.0, 120.0
SHORTEST_LOOK_S = 1.0
"""A look that shows nobody known lasts at least so long from its first frame."""
UNDECIDED_S = 6.0
"""After so long, a look no longer waits for a face to be decided."""


class Input(Protocol):
    """What looks need of `desktop.idle.IdleTime`."""

    @property
    def idle_s(self) -> float | None: ...
    @property
    def steady_s(self) -> float: ...


class Looks:
    """The camera is held while nobody types, and for brief looks while somebody does.

    No desktop says whether input is a key or a click, so a look that is due waits for steady input.
    It reads no clock itself: times are seconds on the frames' clock.
    """

    def __init__(self, input_: Input, away_after: float) -> None:
        self._input = input_
        # The camera must be back well before a lock is due.
        self._quiet_s = min(QUIET_S, max(away_after / 2, 1.5))
        self._gap_s = SHORTEST_GAP_S
        self._due_at: float | None = None
        """When the next look is due. None while the camera is held."""
        self._began_at: float | None = None
        """Since when the camera has been held in spite of input."""
        self._first_frame_at: float | None = None
        self._seen_enough = False

    def wanted(self, now: float, *, blind: bool = False) -> bool:
        """Whether to hold the camera now. `blind` says that it gives no picture anyway."""
        idle_s = self._input.idle_s
        if idle_s is None or idle_s >= self._quiet_s:
            self._due_at = self._began_at = None
            return True
        if self._due_at is not None:
            patience = 0 if self._input.steady_s >= STEADY_S else self._gap_s / 2
            if now < self._due_at + patience:
                return False
        self._due_at, self._began_at = None, self._began_at or now
        if not (blind or self._seen_enough):
            return True
        if held_s := now - self._began_at:
            self._gap_s = min(max(held_s / LOOK_SHARE, SHORTEST_GAP_S), LONGEST_GAP_S)
        self.begin_afresh()
        self._due_at = now + self._gap_s
        return False

    def begin_afresh(self) -> None:
        """Forget what was seen, so that the camera is next held for a whole look."""
        self._due_at = self._began_at = self._first_frame_at = None
        self._seen_enough = False

    def saw(self, now: float, *, named: bool, decided: bool, at_stake: bool) -> None:
        """Take in a frame: whether somebody in it is named, whether every face is decided, and
        whether a lock, a `left` or an onlooker may be near."""
        self._first_frame_at = self._first_frame_at or now
        seen_s = now - self._first_frame_at
        clear = seen_s >= UNDECIDED_S or (decided and (named or seen_s >= SHORTEST_LOOK_S))
        self._seen_enough = clear and not at_stake
