"""One scale for every score: a stranger seen by the same camera reaches s once in 10**s pairs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from occcam.core.results import Array

_LEAD = 0.7  # by which the closest person must beat the next
_FEWEST = 12  # a smaller gallery gets the bar of so many, since little is known of its rooms
_ROOM_PRIOR = 2  # a sure prediction about a room is worth so many others enrolled in it
_WIDENING = 0.15  # where a room lifts strangers by 1, they also spread this much more


class Scores(NamedTuple):
    """One face against each person enrolled.

    A light and a camera that two pictures share raise their likeness, whoever is in them.
    """

    values: Array
    expected: Array
    """The value that the rooms alone predict for a stranger."""
    doubts: Array
    """How far strangers spread about that prediction, beyond 1."""

    @classmethod
    def raw(cls, values: Array) -> "Scores":
        """Of a method that is not calibrated."""
        return cls(values, np.zeros(len(values)), np.zeros(len(values)))

    def levelled(self) -> Array:
        """The final scores. Others enrolled in the closest person's room refine the prediction."""
        if not len(self.values):
            return self.values
        best = self.values.argmax()
        witnesses = np.minimum((self.doubts + 0.1) / (self.doubts[best] + 0.1), 1)
        witnesses[best] = 0
        prior = _ROOM_PRIOR / (1 + self.doubts[best])
        count = witnesses.sum() + prior
        lift = max((witnesses @ self.values + prior * self.expected[best]) / count, 0)
        doubt = (witnesses.sum() * _WIDENING * lift + prior * self.doubts[best]) / count
        final: Array = (self.values - lift) / (1 + doubt)
        return final

    def without(self, entry: int) -> "Scores":
        return Scores._make(np.delete(each, entry) for each in self)


@dataclass(frozen=True)
class Scale:
    """What strangers' likeness is, given how much is `seen` and how far it is the `same_room`."""

    centre: Array
    spread: Array
    doubt: float

    def __call__(self, likeness: Array, seen: Array | float, same_room: Array) -> Scores:
        centre = self.centre[0] + self.centre[1] * seen + self.centre[2] * same_room
        spread = self.spread[0] + self.spread[1] * seen
        return Scores(likeness / spread, centre / spread, self.doubt * same_room)


@dataclass(frozen=True)
class Fusion:
    """Weighs the verifier's score against 2DPCA's, by how the face is turned and covered."""

    opinion: Array
    """The mean and the spread of strangers' cosines."""
    weights: Array
    """2DPCA's weight, the verifier's being 1, is linear in a probe's `circumstances`."""

    def __call__(self, own: Array, cosines: Array, circumstances: Array) -> Array:
        weight = np.maximum(self.weights @ circumstances, 0)
        opinion = (cosines - self.opinion[0]) / self.opinion[1]
        mixed: Array = (weight * own + opinion) / np.hypot(weight, 1)
        return mixed


@dataclass(frozen=True)
class Verified:
    fusion: Fusion
    scale: Scale


def threshold(error_rate: float, enrolled: int) -> float:
    """The score at which a stranger gets one of so many names at no more than that rate."""
    return math.log10(max(enrolled, _FEWEST) / error_rate)


def chosen(final: Array, error_rate: float) -> int | None:
    """The entry to name: one that passes the threshold, well ahead of any other."""
    if not len(final) or final.max() < threshold(error_rate, len(final)):
        return None
    return int(final.argmax()) if np.count_nonzero(final > final.max() - _LEAD) == 1 else None
