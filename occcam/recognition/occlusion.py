"""Which rows of a face are occluded, and which parts that covers."""

import math
from dataclasses import dataclass

import numpy as np

from occcam.core.results import Array
from occcam.recognition.features import ROWS, STRIPS

_PART_ROWS = {"eyes": slice(8, 11), "nose": slice(14, 17), "mouth": slice(19, 23)}
_MOSTLY = 0.55  # over a half, so that a hand on one side covers neither eyes nor mouth
_SMOOTHING_S = 0.08
_HYSTERESIS = 0.15


@dataclass(frozen=True)
class OcclusionNet:
    """A perceptron with one hidden layer, in place of the paper's k-NN row classifier."""

    inner: Array
    inner_bias: Array
    outer: Array
    outer_bias: Array

    def __call__(self, coarse_rows: Array) -> Array:
        """The probability that each row of each strip is occluded: rows x strips."""
        units = np.maximum(coarse_rows.ravel() @ self.inner + self.inner_bias, 0)
        occlusion_prob: Array = 0.5 + 0.5 * np.tanh((units @ self.outer + self.outer_bias) / 2)
        return occlusion_prob.reshape(ROWS, STRIPS)


class SteadyMask:
    """A mask along a track: smoothed over time, and slow to flip where the verdict is close."""

    def __init__(self) -> None:
        self._mean: Array | None = None
        self.hidden = np.zeros((ROWS, STRIPS), bool)

    def update(self, occlusion_prob: Array, seconds: float) -> None:
        if self._mean is None:
            self._mean, self.hidden = occlusion_prob.copy(), is_occluded(occlusion_prob)
        else:
            self._mean += (1 - math.exp(-seconds / _SMOOTHING_S)) * (occlusion_prob - self._mean)
            self.hidden = is_occluded(self._mean + _HYSTERESIS * (2 * self.hidden - 1))


def is_occluded(occlusion_prob: Array) -> Array:
    """Keeping an occluded row does more harm than losing a clear one, so the cut is low."""
    return occlusion_prob > 0.4


def covered(occluded: Array) -> tuple[str, ...]:
    """The parts of the face that a mask (rows x strips) mostly hides."""
    return tuple(part for part in _PART_ROWS if occluded_share(occluded, part) > _MOSTLY)


def occluded_share(occluded: Array, part: str) -> float:
    rows = occluded[_PART_ROWS[part], 1:3]  # every part lies in the two inner strips
    return float(np.count_nonzero(rows) / rows.size)
