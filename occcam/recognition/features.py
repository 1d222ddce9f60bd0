"""What is measured on an aligned face. Each result is rows x strips x values, for 2DPCA."""

import cv2
import numpy as np

from occcam.results import Array, Pixels

ROWS, STRIPS = 28, 4
_STEP = 4
_COLUMNS = 24
_DIRECTIONS, _ANGLES = 8, 64

_LOG = np.log(np.arange(256, dtype=np.float32) + 6)
_OPPONENTS = np.array([[1 / 3, -1, -2], [1 / 3, -1, 2], [1 / 3, 2, 0]], np.float32)


def _pooling(count: int) -> Array:
    centres = np.arange(count) * _STEP + (_STEP - 1) / 2
    weights = np.exp(-0.5 * ((np.arange(count * _STEP) - centres[:, None]) / 2.0) ** 2)
    weights[weights < 1e-6] = 0  # denormal numbers would slow the product down
    pooling: Array = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return pooling


def _direction_shares() -> Array:
    """How each angle is shared between its two nearest directions."""
    turns = np.arange(_ANGLES + 1)[:, None] / _ANGLES - np.arange(_DIRECTIONS) / _DIRECTIONS
    shares: Array = np.maximum(1 - _DIRECTIONS * np.abs(turns - turns.round()), 0).astype(
        np.float32
    )
    return shares


_POOL_DOWN, _POOL_ACROSS, _SHARES = _pooling(ROWS), _pooling(_COLUMNS), _direction_shares()


def edges(aligned: Pixels) -> Array:
    """Edge strength in eight signed directions, at one local contrast, so that light drops out."""
    grey = cv2.LUT(cv2.cvtColor(aligned, cv2.COLOR_BGR2GRAY), _LOG)
    strength, angle = cv2.cartToPolar(cv2.Scharr(grey, -1, 1, 0), cv2.Scharr(grey, -1, 0, 1))
    contrast = cv2.blur(strength, (13, 13))
    strength /= contrast + (0.1 * cv2.mean(contrast)[0] + 1e-3)
    planes = _SHARES.take(cv2.convertScaleAbs(angle, alpha=_ANGLES / (2 * np.pi)), axis=0)
    planes *= strength[..., None]
    pooled = _POOL_ACROSS @ (_POOL_DOWN @ planes.reshape(len(grey), -1)).reshape(
        ROWS, -1, _DIRECTIONS
    )
    return cv2.pow(pooled.reshape(ROWS, -1) + 1e-4, 0.35).reshape(ROWS, STRIPS, -1)


def colours(aligned: Pixels) -> Array:
    """Log brightness and two colour differences, relative to the middle of this face."""
    small = cv2.LUT(cv2.resize(cv2.resize(aligned, None, fx=0.5, fy=0.5), (_COLUMNS, ROWS)), _LOG)
    relative: Array = (small - np.array(cv2.mean(small[2:22, 5:19])[:3], np.float32)) @ _OPPONENTS
    return relative.reshape(ROWS, STRIPS, -1)
