"""One face's time in view, across the tracks that carry it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from occcam.core.records import Person, Sighting, Visit
from occcam.core.results import Box, Face

BREAK = 3.0
"""Seconds out of view in which a face can hardly have been swapped for another."""

_LONGEST_GAP = 300.0
_STEADY = 0.5  # seconds for which a new look must last to be a sighting
_MASK_CHANGE = 0.2  # the share of rows that makes a new look, when the same parts are covered


@dataclass(slots=True)
class Clock:
    """`time` is the source's. `watched` counts only seconds of seeing, and runs the timers."""

    time: float = 0.0
    watched: float = 0.0
    step: float = 0.0


def faces_camera(face: Face) -> bool:
    return abs(face.yaw) <= 30 and -35 <= face.pitch <= 25  # a laptop looks up at people


@dataclass(slots=True, eq=False)
class Stay:
    """A visit once it has a number. Until then it is too early to say whose it is."""

    face: Face
    start: float
    end: float
    seen_at: float
    number: int = 0
    person: Person | None = None
    follows: Stay | None = None
    """The visit in whose place this face appeared, and which it may be part of."""
    vouch_until: float = 0.0
    vouched_at: float = -math.inf
    """When a face that may be this one was last in its place."""
    in_view: float = 0.0
    unknown_for: float = 0.0
    """Seconds in which the face should have been named, had it been enrolled."""
    gaze: float = 0.0
    reported_onlooker: bool = False
    interrupted: bool = False
    """Whether there was time for two strangers to change places in it."""
    sightings: list[Sighting] = field(default_factory=list)
    """The last one that went to the log, and those since."""
    saved_end: float = -math.inf
    _new_look: Sighting | None = None

    def unseen(self, clock: Clock) -> float:
        return clock.watched - max(self.seen_at, self.vouched_at)

    def is_stale(self, clock: Clock) -> bool:
        """Whether a long pause, sleep or step of the clock has come since the last sighting."""
        return abs((clock.time - self.end) - (clock.watched - self.seen_at)) > _LONGEST_GAP

    def within_reach(self, box: Box, clock: Clock) -> bool:
        """Whether a face in this box could be the same head, after a break in tracking."""
        last = self.face.box
        small, large = sorted((last.width, box.width))
        widths = 3 if self.unseen(clock) <= BREAK else 1.5
        return large <= 2 * small and math.dist(_centre(last), _centre(box)) <= widths * large

    def see(self, face: Face, clock: Clock) -> bool:
        """Take in one frame. True if it made a sighting."""
        if face.track == self.face.track and self.seen_at < clock.watched:
            self.in_view += clock.step
            if faces_camera(face):
                # In a known person's place, a covered face gets longer to be named.
                excused = face.covered and self.follows and self.follows.person
                self.unknown_for += clock.step / (2 if excused else 1)
        self.face, self.seen_at, self.end = face, clock.watched, max(self.end, clock.time)

        look = Sighting(self.end, float(face.score), face.covered, face.mask_strings)
        if self.sightings:
            if not _differs(look, self.sightings[-1]):
                self._new_look = None
                return False
            if self._new_look is None or not _one_change(self._new_look, look):
                self._new_look = look
            if look.time - self._new_look.time < _STEADY:
                return False
            look = look._replace(time=self._new_look.time)
        self.sightings.append(look)
        self._new_look = None
        return True

    def absorb(self, later: Stay) -> None:
        """Go on as the face that took this one's place."""
        self.interrupted |= later.start - self.end > BREAK
        self.face, self.seen_at, self.gaze = later.face, later.seen_at, later.gaze
        self.end = max(self.end, later.end)
        self.unknown_for += later.unknown_for

    def save(self) -> Visit:
        visit = Visit(self.number, self.person, self.start, self.end, tuple(self.sightings))
        del self.sightings[:-1]
        self.saved_end = self.end
        return visit


def _centre(box: Box) -> tuple[float, float]:
    return box.x + box.width / 2, box.y + box.height / 2


def _one_change(first: Sighting, later: Sighting) -> bool:
    """A hand over the mouth is one change, also while it wavers over the nose."""
    return first.covered == later.covered or not set(first.covered).isdisjoint(later.covered)


def _differs(one: Sighting, other: Sighting) -> bool:
    if one.covered != other.covered:
        return True
    if one.mask == other.mask:
        return False
    rows = list(zip("".join(one.mask), "".join(other.mask), strict=False))
    return sum(a != b for a, b in rows) >= _MASK_CHANGE * len(rows)
