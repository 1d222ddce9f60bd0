"""Which rows of a face are hidden, and what that covers."""

import math
from dataclasses import dataclass

import numpy as np

from occcam.core.results import Array
from occcam.recognition.features import ROWS, STRIPS

_PART_ROWS = {"eyes": slice(8, 11), "nose": slice(14, 17), "mouth": slice(19, 23)}
_MOSTLY = 0.55  # over a half, so that a hand on one side covers neither eyes nor mouth
_SMOOTHING = 0.08  # seconds
_HYSTERESIS = 0.15


@dataclass(frozen=True)
class OcclusionNet:
    """A perceptron with one hidden layer, from a face's 2DPCA rows to a verdict on each."""

    inner: Array
    inner_bias: Array
    outer: Array
    outer_bias: Array

    def __call__(self, rows: Array) -> Array:
        """The chance that each row of each strip is hidden."""
        units = np.maximum(rows.ravel() @ self.inner + self.inner_bias, 0)
        occlusion_prob: Array = 0.5 + 0.5 * np.tanh((units @ self.outer + self.outer_bias) / 2)
        return occlusion_prob.reshape(ROWS, STRIPS)


class SteadyMask:
    """A mask along a track: smoothed over time, and slow to flip where the verdict is close."""

    def __init__(self) -> None:
        self._occlusion_prob: Array | None = None
        self.hidden = np.zeros((ROWS, STRIPS), bool)

    def update(self, occlusion_prob: Array, seconds: float) -> None:
        if self._occlusion_prob is None:
            self._occlusion_prob, self.hidden = occlusion_prob.copy(), occlusion_prob > 0.5
        else:
            self._occlusion_prob += (1 - math.exp(-seconds / _SMOOTHING)) * (
                occlusion_prob - self._occlusion_prob
            )
            self.hidden = self._occlusion_prob + 2 * _HYSTERESIS * self.hidden > 0.5 + _HYSTERESIS


def covered(hidden: Array) -> tuple[str, ...]:
    return tuple(part for part in _PART_ROWS if hidden_share(hidden, part) > _MOSTLY)


def hidden_share(hidden: Array, part: str) -> float:
    rows = hidden[_PART_ROWS[part], 1:3]  # every part lies in the two inner strips
    return float(np.count_nonzero(rows) / rows.size)
