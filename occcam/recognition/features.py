"""What is measured on an aligned face. Each result is rows x strips x values, for 2DPCA."""

import cv2
import numpy as np

from occcam.results import Array, Pixels

ROWS, STRIPS = 28, 4
_STEP = 4
_COLUMNS = 24
_DIRECTIONS, _ANGLES = 8, 64

_LOG = np.log(np.arange(256, dtype=np.float32) + 6)
_BLUR = cv2.getGaussianKernel(3 * _STEP, 2.0, cv2.CV_32F).reshape(3, _STEP)
_OPPONENTS = np.array([[1 / 3, -1, -2], [1 / 3, -1, 2], [1 / 3, 2, 0]], np.float32)


def _pooled(values: Array) -> Array:
    """Blur along the first axis, computing only every fourth step."""
    blocks = values.reshape(len(values) // _STEP, _STEP, -1)
    pooled: Array = _BLUR[1] @ blocks
    pooled[1:] += _BLUR[0] @ blocks[:-1]
    pooled[:-1] += _BLUR[2] @ blocks[1:]
    return pooled


def _direction_shares() -> Array:
    """How each angle is shared between its two nearest directions."""
    turns = np.arange(_ANGLES + 1)[:, None] / _ANGLES - np.arange(_DIRECTIONS) / _DIRECTIONS
    shares: Array = np.maximum(1 - _DIRECTIONS * np.abs(turns - turns.round()), 0).astype(
        np.float32
    )
    return shares


_SHARES = _direction_shares()


def edges(aligned: Pixels) -> Array:
    """Edge strength in eight signed directions, at one local contrast, so that light drops out."""
    grey = cv2.LUT(cv2.cvtColor(aligned, cv2.COLOR_BGR2GRAY), _LOG)
    strength, angle = cv2.cartToPolar(cv2.Scharr(grey, -1, 1, 0), cv2.Scharr(grey, -1, 0, 1))
    contrast = cv2.blur(strength, (13, 13))
    strength /= contrast + (0.1 * cv2.mean(contrast)[0] + 1e-3)
    steps: Array = cv2.convertScaleAbs(angle, alpha=_ANGLES / (2 * np.pi))
    planes = _SHARES.take(steps, axis=0)
    planes *= strength[..., None]
    columns = _pooled(planes).reshape(ROWS, -1, _DIRECTIONS).swapaxes(0, 1)
    pooled = _pooled(columns).reshape(_COLUMNS, ROWS, -1).swapaxes(0, 1)
    result: Array = np.cbrt(pooled.reshape(ROWS, STRIPS, -1) + 1e-4)
    return result


def colours(aligned: Pixels) -> Array:
    """Log brightness and two colour differences, relative to the middle of this face."""
    small = cv2.LUT(cv2.resize(cv2.resize(aligned, None, fx=0.5, fy=0.5), (_COLUMNS, ROWS)), _LOG)
    relative: Array = (small - np.array(cv2.mean(small[2:22, 5:19])[:3], np.float32)) @ _OPPONENTS
    return relative.reshape(ROWS, STRIPS, -1)
