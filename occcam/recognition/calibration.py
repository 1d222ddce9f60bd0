"""One scale for every score: standard deviations above a stranger seen in the same room."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from occcam.results import Array

LEAST_SEEN = 0.2
"""The share of what tells people apart that must be visible for a name."""
LEAST_WIDTH = 36
"""Pixels across a face, for a name."""

_LEAD = 0.7  # by which the closest person must beat the next
_SPARE_PEOPLE = 30  # a small gallery is held to a stricter rate than the one that was set
_ROOM_PRIOR = 6  # so many enrolled people say half of what there is to know about their room


@dataclass(frozen=True)
class Scale:
    """Makes a raw likeness standard normal for strangers."""

    centre: Array
    """Strangers' mean likeness: a constant, then terms in `seen` and in `same_room`."""
    spread: Array
    raw: Array
    standard: Array
    """`raw` to `standard` is a table that corrects for the heavy tail of lookalikes."""

    def __call__(self, likeness: Array, seen: Array | float, same_room: Array | float) -> Array:
        scores: Array = np.interp(self.residual(likeness, seen, same_room), self.raw, self.standard)
        return scores

    def residual(self, likeness: Array, seen: Array | float, same_room: Array | float) -> Array:
        centre = self.centre[0] + self.centre[1] * seen + self.centre[2] * same_room
        residual: Array = (likeness - centre) / (self.spread[0] + self.spread[1] * seen)
        return residual


@dataclass(frozen=True)
class Fusion:
    """Weighs the verifier's score against 2DPCA's, by how the face is turned and covered."""

    opinion: Scale
    weights: Array
    """2 x 3: the weights of 2DPCA and of the verifier, linear in `circumstances`."""
    fused: Scale

    def mix(self, own: Array, opinion: Array, circumstances: Array) -> Array:
        mine, theirs = np.maximum(self.weights @ circumstances, 1e-3)
        mixed: Array = (mine * own + theirs * opinion) / np.hypot(mine, theirs)
        return mixed


def above_cohort(query: Array, known: Array, cohort: Array) -> Array:
    """Likeness to the known faces, in standard deviations of likeness to a fixed crowd."""
    crowd = cohort @ query
    crowd_mean = crowd.sum() / len(crowd)
    crowd -= crowd_mean
    above: Array = (known @ query - crowd_mean) / (np.sqrt(crowd @ crowd / len(crowd)) + 1e-6)
    return above


def threshold(error_rate: float, enrolled: int) -> float:
    """The score at which a stranger gets one of so many names at no more than that rate."""
    return -NormalDist().inv_cdf(error_rate / (enrolled + _SPARE_PEOPLE))


def levelled(scores: Array) -> Array:
    """A face that is like everyone enrolled shares only their camera: take that likeness off."""
    others = len(scores) - 1
    if others < 1:
        return scores
    shared = (scores.sum() - scores.max()) / (others + _ROOM_PRIOR)
    result: Array = scores - max(shared, 0)
    return result


def chosen(scores: Array, least: float) -> int | None:
    """The entry to name: one that passes the threshold, well ahead of any other."""
    if not len(scores):
        return None
    best = int(scores.argmax())
    alone = np.count_nonzero(scores > scores[best] - _LEAD) == 1
    return best if scores[best] >= least and alone else None
