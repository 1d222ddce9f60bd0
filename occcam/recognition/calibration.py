"""One scale for every score: a hard stranger reaches s once in 10**s pairs.

A hard stranger is of the same ancestry and sex as the enrolled person, and may share their room,
lamp and headwear. What such a stranger scores depends on the two pictures, so it is predicted
from them, and the pair is measured against the prediction.
"""

import math
from dataclasses import dataclass

import numpy as np

from occcam.core.results import Array
from occcam.recognition.descriptor import Descriptor, conditions_of

_Z = np.linspace(-8, 36, 881)
_SCORES = np.array([-math.log10(math.erfc(z / math.sqrt(2)) / 2) for z in _Z.tolist()])


@dataclass(frozen=True)
class Calibration:
    """Strangers' raw scores as a normal distribution that depends on a pair's terms."""

    mean: Array
    log_spread: Array

    def standardised(self, raw: Array, terms: Array) -> Array:
        """z = (raw - mean . terms) / exp(log_spread . terms), for terms x pairs."""
        z: Array = (raw - self.mean @ terms) / np.exp(self.log_spread @ terms)
        return z


def to_score(z: Array) -> Array:
    """-log10 of the chance that a standard normal variable exceeds z."""
    scores: Array = np.interp(z, _Z, _SCORES)
    return scores


def to_z(scores: Array) -> Array:
    """The inverse of `to_score`."""
    z: Array = np.interp(scores, _SCORES, _Z)
    return z


def pair_terms(probe: Array, enrolled: Array, *others: Array) -> Array:
    """Terms x pairs: 1, each fact about the probe, about the enrolled, their products, and others.

    The products matter most: two faces that are seen in the same way look alike.
    """
    count = len(probe)
    terms = np.empty((1 + 3 * count + len(others), len(enrolled)), np.float32)
    terms[0] = 1
    terms[1 : 1 + count] = probe[:, None]
    terms[1 + count : 1 + 2 * count] = enrolled.T
    terms[1 + 2 * count : 1 + 3 * count] = probe[:, None] * enrolled.T
    for row, other in enumerate(others, 1 + 3 * count):
        terms[row] = other
    return terms


def row_evidence(probe: Descriptor, templates: Array) -> tuple[Array, Array]:
    """2DPCA's raw score against each template, and the terms that calibrate it."""
    agreement, shared = probe.compare(templates)
    raw = agreement / np.sqrt(shared + 0.02)  # the noise of a sum grows with its root
    return raw, pair_terms(probe.conditions, conditions_of(templates), shared)
