"""Noticing that another face has taken a track's place, at a stroke or little by little."""

import math

import numpy as np

from occcam.recognition.scoring import Probe

_SAME_NAMED, _SAME_UNNAMED = 0.43, 0.26  # likeness below which a face is another
_SLIPPED = 0.5  # and below which it may have slipped out of alignment
_RECENT, _LASTING = 0.3, 3.0  # seconds over which the two memories are averaged
_DRIFT = 0.45  # seconds unlike the lasting memory that end a name
_NOTHING_ALIKE = 0.15  # below this likeness, a third of them do
_HALVING = 30.0  # degrees between two poses that halve any likeness, a stranger's too
_NEW_POSE = 6.0  # degrees that outdate the recent memory as much as its seconds do


class Continuity:
    def __init__(self, first: Probe) -> None:
        self._recent, self._lasting = _Memory(first), _Memory(first)
        self._drifting = 0.0

    @property
    def drifting(self) -> bool:
        """Whether the name is on its way to lapsing, with time left to align the face afresh."""
        return self._drifting > _DRIFT / 5

    def slipped(self, now: Probe, *, broken: bool) -> bool:
        """Whether the face has changed so much that its alignment is in doubt."""
        return self._jumped(now, _SLIPPED, broken=broken)

    def realign(self, now: Probe) -> None:
        """This is known to be the same face, in a new alignment."""
        self._recent.update(now, math.inf)

    def holds(
        self,
        now: Probe,
        seconds: float,
        *,
        broken: bool,
        named: bool,
        agrees: bool,
        frontal: bool,
    ) -> bool:
        """Whether this is still the same face. After a break, doubt means that it is not.

        `agrees` is whether this frame alone gives the track's name, or its lack of one.
        """
        if named and agrees:
            self._drifting = 0
            self._lasting.update(now, seconds / _LASTING)
        elif self._jumped(now, _SAME_UNNAMED if agrees else _SAME_NAMED, broken=broken):
            return False
        elif not named:
            self._lasting.update(now, math.inf)
        elif frontal and (likeness := self._lasting.likeness(now)) is not None:
            pace = 3 if likeness < _NOTHING_ALIKE else 1
            self._drifting = self._drifting + pace * seconds if likeness < _SAME_NAMED else 0
        self._recent.update(now, seconds / _RECENT + self._recent.turn_to(now) / _NEW_POSE)
        return self._drifting < _DRIFT

    def _jumped(self, now: Probe, least: float, *, broken: bool) -> bool:
        likeness = self._recent.likeness(now)
        return broken if likeness is None else likeness < least


class _Memory:
    """The running mean of a face's pose, and of each cell while it is visible."""

    def __init__(self, first: Probe) -> None:
        self._cells, self._pose = first.signature.known, complex(*first.pose)

    def turn_to(self, now: Probe) -> float:
        return abs(complex(*now.pose) - self._pose)

    def likeness(self, now: Probe) -> float | None:
        """The mean cosine over the cells that both show, as if in one pose; none if too few."""
        lengths = np.sqrt(np.einsum("cv,cv->c", self._cells, self._cells))
        weights = now.signature.weights * (lengths > 0.2)
        if (shared := weights.sum()) < 0.1:
            return None
        cosines = np.einsum("cv,cv->c", self._cells, now.signature.cells) / (lengths + 1e-6)
        return float(cosines @ weights / shared) / (1 - min(self.turn_to(now) / _HALVING, 1) / 2)

    def update(self, now: Probe, lifetimes: float) -> None:
        share, signature = 1 - math.exp(-lifetimes), now.signature
        self._cells += (share * signature.visible)[:, None] * (signature.cells - self._cells)
        self._pose += share * (complex(*now.pose) - self._pose)
