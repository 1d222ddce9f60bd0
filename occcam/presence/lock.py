"""When to lock the screen. docs/lock.md has these rules as a table.

The *user* is whoever holds the screen open: the owner, or the one who last unlocked it. While
there is none, a countdown runs.
"""

import math
from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple, TypedDict

from occcam.core.events import Kind
from occcam.core.records import IN_USE, WATCHING
from occcam.core.results import Box, Subject, Verdict
from occcam.presence.clock import Clock
from occcam.presence.config import CONFIG
from occcam.presence.covering import faces_camera
from occcam.presence.seat import Seat
from occcam.presence.trust import Trust


class Reason(StrEnum):
    """Why the screen is locked."""

    ABSENT = "absent"
    UNRECOGNISED = "unrecognised"
    STRANGER = "stranger"


class Notice(NamedTuple):
    kind: Kind
    reason: Reason | None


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


class Lock:
    """The countdown to `away`. Its times are the clock's `elapsed`."""

    def __init__(self, clock: Clock, away_after: float) -> None:
        self._clock, self._away_after = clock, away_after
        self._seat, self._trust = Seat(), Trust(clock)
        self.screen_locked = False
        self._sight, self._state = _Sight.SEEING, WATCHING
        self._due = math.inf  # infinite while the lock is not armed
        self._reason = Reason.ABSENT
        self._warned = self._away = False
        self._frame_at = 0.0
        self._empty_s = self._facing_s = 0.0  # of the desk, and of a newcomer, in this countdown
        self._seen_at = self._moved_at = self._input_at = -math.inf
        self._input_void_at = clock.elapsed  # input until then was not the user's, or is spent
        self._finding_until = 0.0  # in watched seconds: the user may be there, but not yet found

    @property
    def doubtful(self) -> bool:
        """Whether the countdown runs although somebody is at the desk."""
        return self._reason is not Reason.ABSENT

    def observe(
        self, subjects: Sequence[Subject], owner: Subject | None, size_wh: tuple[int, int]
    ) -> list[Notice]:
        """Take in one frame, with the owner if they are in it."""
        if self._sight is not _Sight.SEEING:
            self._resume()
        self._frame_at = self._clock.elapsed
        at_desk = self._seat.at_desk(subjects, size_wh)
        if owner and not owner.face:
            # A body keeps the screen open, but overrules neither a lock nor a face in her place.
            vacated = self._empty_s >= CONFIG.vacated_s
            faces = (each for each in at_desk if each.face)
            replaced = any(map(self._seat.taken_by if vacated else self._seat.holds, faces))
            if replaced or self._away or self._reason is Reason.STRANGER:
                at_desk, owner = [each for each in at_desk if each is not owner], None
        if self.screen_locked:
            self._trust.offer(presumed=True)  # locking again could race with their password
        user = self._trust.user(subjects, owner, at_desk[0] if at_desk else None)
        if user is None:
            self._judge(at_desk)
            return self._count_down()

        self._seen_at, self._finding_until = self._frame_at, 0
        self._moved_at = self._frame_at - user.still_s
        if owner or not self._trust.is_presumed or not self._seat.box:
            self._seat.learn(user, subjects, self._clock.step)
        if owner or self._armed or not self.screen_locked:
            self._restart_countdown()
        if owner and self._away:
            self._away = False
            return [Notice(Kind.BACK, None)]
        return []

    def blind(self, state: str) -> list[Notice]:
        """There is no picture. What counts is whether the user was there when that began."""
        if self._sight is not _Sight.EXCUSED:
            self._sight = self._sight_in(state)
        self._state = state
        return self._count_down() if self._sight is _Sight.BLIND else []

    def input(self, ago: float) -> None:
        """The keyboard or mouse was last used so many seconds ago."""
        self._input_at = max(self._input_at, self._clock.elapsed - ago)
        if self._input_at <= self._input_void_at or self.doubtful:
            return
        due = self._input_at + self._away_after
        if self._armed:
            self._warned &= due < self._due + 1  # the desktop's idle time is not exact
            self._due = max(self._due, due)
        elif not self.screen_locked and self._state in (WATCHING, IN_USE):
            self._due = due
            self._trust.limit_offer()

    def screen(self, *, locked: bool) -> None:
        if self.screen_locked and not locked:
            self._trust.offer(presumed=False)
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
            armed=self._armed,
            due=round(clock.time + left) if counting else None,
            excused=self._sight is _Sight.EXCUSED,
            trusting=self._trust.is_relied_on and not counting,
            away=self._away,
            seat=list(seat) if seat else None,
        )

    def restore(self, saved: Checkpoint) -> None:
        self._away, self._seat = saved["away"], Seat(Box(*saved["seat"]) if saved["seat"] else None)
        if not saved["armed"]:
            return
        self._trust.restore(relied_on=saved["trusting"])
        self._restart_countdown()
        if saved["due"] is None:
            self._sight = _Sight.EXCUSED if saved["excused"] else _Sight.UNKNOWN
        else:
            left = min(saved["due"] - self._clock.time, self._away_after)
            self._due = self._clock.elapsed + max(left, CONFIG.warm_up_s)

    @property
    def _armed(self) -> bool:
        return self._due < math.inf

    def _was_just_now(self, moment: float) -> bool:
        """Whether the pictures have not stopped until now, and this was among the last of them."""
        return self._sight is _Sight.SEEING and self._frame_at - moment <= CONFIG.shutter_s

    def _sight_in(self, state: str) -> _Sight:
        """What not seeing because of `state` does to the countdown."""
        clock = self._clock
        typing = clock.elapsed - self._input_at <= CONFIG.recent_input_s
        if self._reason is Reason.STRANGER:
            return _Sight.BLIND
        if state == IN_USE:
            return _Sight.BLIND if self.doubtful else _Sight.UNKNOWN
        if self._sight is _Sight.UNKNOWN:
            there = typing or state != Kind.CAMERA_DARK  # the light may have gone off behind them
        elif state in (Kind.CAMERA_DARK, Kind.CAMERA_LOST):
            there = self._was_just_now(self._moved_at)  # a still body may be the chair just left
        else:  # somebody at the desk can begin a call or a pause, unseen
            there = (
                self._was_just_now(self._seen_at) or typing or clock.watched < self._finding_until
            )
        return _Sight.EXCUSED if there else _Sight.BLIND

    def _resume(self) -> None:
        """The picture is back. A long blindness that was excused does not count as absence."""
        now = self._clock.elapsed
        if self._sight is not _Sight.BLIND and self._armed:
            long = self._due - now < self._away_after / 2
            if self._sight is _Sight.EXCUSED and long and self._state != IN_USE:
                self._restart_countdown()
            self._due = max(self._due, now + CONFIG.warm_up_s)
            self._finding_until = self._finding_until or self._clock.watched + CONFIG.warm_up_s
        self._sight, self._state = _Sight.SEEING, WATCHING

    def _judge(self, at_desk: list[Subject]) -> None:
        """Say why there is no user, and cut the countdown short for an intruder."""
        clock = self._clock
        if self._reason is Reason.STRANGER or not self._armed:
            return
        if not at_desk:
            self._reason, self._facing_s = Reason.ABSENT, 0
            self._empty_s += clock.step if clock.watched >= self._finding_until else 0
            return

        self._reason, self._input_void_at = Reason.UNRECOGNISED, clock.elapsed
        seated = [subject for subject in at_desk if self._seat.taken_by(subject)]
        if any(subject.verdict is not Verdict.UNCLEAR for subject in seated):
            self._reason = Reason.STRANGER
            self._due = min(self._due, clock.elapsed + CONFIG.intruder_s)
        else:
            # A masked stranger or a lookalike stays unclear, but the owner would be named by now.
            self._facing_s += clock.step * any(s.face and faces_camera(s.face) for s in seated)
            if self._facing_s >= CONFIG.newcomer_s:
                self._due = min(self._due, clock.elapsed + CONFIG.naming_s)

    def _restart_countdown(self) -> None:
        self._due = self._clock.elapsed + self._away_after
        self._reason, self._warned = Reason.ABSENT, False
        self._empty_s = self._facing_s = 0

    def _count_down(self) -> list[Notice]:
        left = self._due - self._clock.elapsed
        if self._reason is Reason.UNRECOGNISED:
            left += CONFIG.naming_s
        notices = []
        soon = min(CONFIG.warning_s, self._away_after / 2)
        if not self._warned and (left <= soon or self._reason is Reason.STRANGER):
            self._warned = True
            notices.append(Notice(Kind.AWAY_SOON, self._reason))
        if left <= 0:
            notices.append(Notice(Kind.AWAY, self._reason))
            self._due, self._reason = math.inf, Reason.ABSENT
            self._warned, self._away, self._input_void_at = False, True, self._clock.elapsed
            self._trust.offer(presumed=True)
        return notices
