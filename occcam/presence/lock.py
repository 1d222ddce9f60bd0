"""When to lock the screen. docs/lock.md has these rules as a table.

The *user* is whoever holds the screen open: the owner, or the one who last unlocked it. While
there is none, a countdown runs.
"""

import math
from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import TypedDict

from occcam.core.events import Kind
from occcam.core.results import Box, Subject, Verdict
from occcam.presence.clock import Clock
from occcam.presence.config import CONFIG

IN_USE = "in-use"
"""The state in which the camera is left free because the keyboard or mouse is in use."""

DARK, LOST = "camera-dark", "camera-lost"


class Reason(StrEnum):
    """Why the screen is locked."""

    ABSENT = "absent"
    UNRECOGNISED = "unrecognised"
    STRANGER = "stranger"


class Checkpoint(TypedDict):
    """What the lock must remember across a restart, as JSON."""

    owner: int
    armed: bool
    due: int | None
    """When a countdown that has begun ends, in seconds since the epoch."""
    excused: bool
    trusting: bool
    away: bool
    seat: list[int] | None


class _Sight(Enum):
    SEEING = auto()
    UNKNOWN = auto()
    """Not looking since the user was there, because of a restart or a keyboard in use."""
    EXCUSED = auto()
    """Blind since a moment at which the user was there. The countdown waits for a picture."""
    BLIND = auto()
    """Blind since the user went. The countdown goes on."""


class Seat:
    """Where the user's head usually is."""

    def __init__(self, box: Box | None = None) -> None:
        self._mean = [float(number) for number in box or ()]
        self._known_s = CONFIG.seat_memory_s if box else 0.0
        self._companions: set[int] = set()

    @property
    def box(self) -> Box | None:
        return Box(*map(round, self._mean)) if self._mean else None

    def learn(self, user: Subject, subjects: Sequence[Subject], step: float) -> None:
        self._known_s = min(self._known_s + step, CONFIG.seat_memory_s)
        weight = step / self._known_s if self._known_s else 1
        pairs = zip(self._mean or user.box, user.box, strict=True)
        self._mean = [old + weight * (new - old) for old, new in pairs]
        self._companions = {subject.track for subject in subjects}

    def at_desk(self, subjects: Sequence[Subject]) -> list[Subject]:
        """Those who are about as close as the user sits, the closest first."""
        least = CONFIG.at_desk_width_share * self._mean[2] if self._mean else 0
        near = (subject for subject in subjects if subject.box.width >= least)
        return sorted(near, key=lambda subject: -subject.box.width)

    def taken_by(self, subject: Subject) -> bool:
        """Somebody who was there with the user takes the seat only by moving into it."""
        box = self.box
        return not box or subject.track not in self._companions or box.overlap(subject.box) > 0.5


class Lock:
    """The countdown to `away`. Its times are the clock's `elapsed`."""

    def __init__(self, clock: Clock, away_after: float) -> None:
        self._clock, self._away_after = clock, away_after
        self.reason = Reason.ABSENT
        self.screen_locked = False
        self._sight = _Sight.SEEING
        self._seat = Seat()
        self._due = math.inf  # infinite while the lock is not armed
        self._disarmed_at = clock.elapsed
        self._warned = self._away = False
        self._frame_at = 0.0
        self._seen_at = self._input_at = -math.inf
        self._finding_until = 0.0  # watched seconds; the user may be there, but not yet found
        self._trusted: int | None = None  # a track
        self._unlock_seen = False  # if not, the trusted one is only presumed to have unlocked
        # Whoever is at the desk before so many seconds are watched is trusted. At the start
        # somebody has just logged in, which is as good as unlocking.
        self._trust_until = math.inf

    @property
    def doubtful(self) -> bool:
        """Whether somebody is at the desk who does not hold the screen open."""
        return self._due < math.inf and self.reason in (Reason.UNRECOGNISED, Reason.STRANGER)

    def observe(self, subjects: Sequence[Subject], owner: Subject | None) -> list[Kind]:
        """Take in one frame, with the owner if they are in it."""
        if self._sight is not _Sight.SEEING:
            self._resume()
        self._frame_at = self._clock.elapsed
        at_desk = self._seat.at_desk(subjects)
        user = self._user(subjects, at_desk, owner)
        if user is None:
            self._judge(at_desk)
            return self._count_down()

        self._seen_at, self._finding_until = self._frame_at, 0
        if owner or self._unlock_seen or not self._seat.box:
            self._seat.learn(user, subjects, self._clock.step)
        if owner or self._due < math.inf or not self.screen_locked:
            self._restart_countdown()
        if owner and self._away:
            self._away = False
            return [Kind.BACK]
        return []

    def blind(self, state: str) -> list[Kind]:
        """There is no picture. What counts is whether the user was there when that began."""
        if self._sight is not _Sight.EXCUSED:
            before, self._sight = self._sight, self._sight_in(state)
            if before is _Sight.SEEING and self._trusted is not None and self._just_seen:
                self._trust_until = self._clock.watched + CONFIG.warm_up_s  # its track may end
        return self._count_down() if self._sight is _Sight.BLIND else []

    def input(self, ago: float) -> None:
        """The keyboard or mouse was used so many seconds ago."""
        self._input_at = max(self._input_at, self._clock.elapsed - ago)
        due = self._input_at + self._away_after
        if self._due == math.inf:
            seeing = self._sight is _Sight.SEEING
            if seeing and not self.screen_locked and self._input_at > self._disarmed_at:
                self._due, self.reason = due, Reason.ABSENT
        elif due > self._due and not self.doubtful:
            self._due, self._warned = due, False

    def screen(self, *, locked: bool) -> None:
        if self.screen_locked and not locked:
            self._trusted, self._unlock_seen = None, True
            self._trust_until = self._clock.watched + CONFIG.warm_up_s
            self._restart_countdown()
            if self._sight is not _Sight.SEEING:
                self._sight = _Sight.EXCUSED
        self.screen_locked = locked

    def checkpoint(self, owner: int) -> Checkpoint:
        clock, seat = self._clock, self._seat.box
        left = self._due - clock.elapsed
        waiting = self._sight in (_Sight.UNKNOWN, _Sight.EXCUSED)
        # A countdown's first moments are left out, or each missed frame would be a write to disk.
        counting = not waiting and left < self._away_after - CONFIG.recent_input_s
        return Checkpoint(
            owner=owner,
            armed=self._due < math.inf,
            due=round(clock.time + left) if counting else None,
            excused=self._sight is _Sight.EXCUSED,
            trusting=not counting and (self._trusted is not None or self.screen_locked),
            away=self._away,
            seat=seat and list(seat),
        )

    def restore(self, saved: Checkpoint) -> None:
        clock = self._clock
        self._away, self._seat = saved["away"], Seat(Box(*saved["seat"]) if saved["seat"] else None)
        if not saved["armed"]:
            return
        self._trust_until = clock.watched + CONFIG.warm_up_s if saved["trusting"] else 0
        self._restart_countdown()
        if saved["due"] is None:
            self._sight = _Sight.EXCUSED if saved["excused"] else _Sight.UNKNOWN
        else:
            left = min(saved["due"] - clock.time, self._away_after)
            self._due = clock.elapsed + max(left, CONFIG.warm_up_s)

    @property
    def _just_seen(self) -> bool:
        return self._frame_at - self._seen_at <= CONFIG.shutter_s

    def _sight_in(self, state: str) -> _Sight:
        """What not seeing because of `state` does to the countdown."""
        clock = self._clock
        typing = clock.elapsed - self._input_at <= CONFIG.recent_input_s
        if self.reason is Reason.STRANGER:
            return _Sight.BLIND
        if state == IN_USE:
            return _Sight.BLIND if self.doubtful else _Sight.UNKNOWN
        if self._sight is _Sight.UNKNOWN:
            there = typing or state != DARK  # the light may have gone off behind them
        elif self._sight is _Sight.SEEING and self._just_seen:
            there = True
        else:  # somebody at the desk can begin a call or a pause, unseen
            there = state not in (DARK, LOST) and (typing or clock.watched < self._finding_until)
        return _Sight.EXCUSED if there else _Sight.BLIND

    def _user(
        self, subjects: Sequence[Subject], at_desk: list[Subject], owner: Subject | None
    ) -> Subject | None:
        if owner:
            self._trust_until = 0
            if not self._unlock_seen or self._trusted == owner.track:
                self._trusted, self._unlock_seen = None, False
            return owner
        if trusted := next((each for each in subjects if each.track == self._trusted), None):
            self._trust_until = 0
            return trusted
        if at_desk and (self.screen_locked or self._clock.watched < self._trust_until):
            self._trusted, self._trust_until = at_desk[0].track, 0
            return at_desk[0]
        return None

    def _judge(self, at_desk: list[Subject]) -> None:
        """Say why there is no user, and cut the countdown short for an intruder."""
        if self.reason is Reason.STRANGER or self._due == math.inf:
            return
        self.reason = Reason.UNRECOGNISED if at_desk else Reason.ABSENT
        if any(s.verdict is not Verdict.UNCLEAR and self._seat.taken_by(s) for s in at_desk):
            self.reason = Reason.STRANGER
            self._due = min(self._due, self._clock.elapsed + CONFIG.intruder_s)

    def _restart_countdown(self) -> None:
        self._due = self._clock.elapsed + self._away_after
        self.reason, self._warned = Reason.ABSENT, False

    def _resume(self) -> None:
        """The picture is back. A long blindness that was excused does not count as absence."""
        now = self._clock.elapsed
        if self._sight is not _Sight.BLIND and self._due < math.inf:
            if self._sight is _Sight.EXCUSED and self._due - now < self._away_after / 2:
                self._restart_countdown()
            self._due = max(self._due, now + CONFIG.warm_up_s)
            self._finding_until = self._finding_until or self._clock.watched + CONFIG.warm_up_s
        self._sight = _Sight.SEEING

    def _count_down(self) -> list[Kind]:
        left = self._due - self._clock.elapsed
        if self.reason is Reason.UNRECOGNISED:
            left += CONFIG.naming_s
        kinds = []
        soon = min(CONFIG.warning_s, self._away_after / 2)
        if not self._warned and (left <= soon or self.reason is Reason.STRANGER):
            self._warned = True
            kinds.append(Kind.AWAY_SOON)
        if left <= 0:
            # The desktop may never say that it has locked, so the next one at the desk is
            # presumed to unlock it. Were they locked out again, that would be a loop.
            self._due, self._warned, self._away = math.inf, False, True
            self._trusted, self._unlock_seen, self._trust_until = None, False, math.inf
            self._disarmed_at = self._clock.elapsed
            kinds.append(Kind.AWAY)
        return kinds
