"""Cutting and shrinking pictures without aliasing, at a cost that follows the output's size."""

import math

import cv2
import numpy as np

from occcam.core.results import Array, Pixels


def shrink(pixels: Pixels, scale: float) -> Pixels:
    """The picture at `scale`; above a quarter of the size, every pixel counts."""
    width, height = (max(round(side * scale), 1) for side in pixels.shape[1::-1])
    # Linear halving averages four pixels, and is many times quicker than INTER_AREA.
    for factor in (4, 2, 1):
        if factor == 1 or scale * factor < 1:
            pixels = cv2.resize(pixels, (width * factor, height * factor))
    return pixels


def cut(pixels: Pixels, to_picture: Array, size_wh: tuple[int, int]) -> Pixels:
    """The view of `size_wh` that the similarity `to_picture` (2 x 3) lays on the picture."""
    step = math.hypot(to_picture[0, 0], to_picture[1, 0])
    factor = 4 if step > 3.5 else 2 if step > 1.5 else 1
    edge = (1 - factor) / 2
    view = cv2.warpAffine(
        pixels,
        chain(to_picture, np.array([[1, 0, edge], [0, 1, edge]]) / factor),
        (size_wh[0] * factor, size_wh[1] * factor),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return view if factor == 1 else shrink(view, 1 / factor)


def moved(points: Array, matrix: Array) -> Array:
    """Points (... x 2) under an affine matrix (2 x 3)."""
    result: Array = points @ matrix[:, :2].T + matrix[:, 2]
    return result


def chain(outer: Array, inner: Array) -> Array:
    """The affine matrix that applies `inner`, then `outer`."""
    both: Array = outer[:, :2] @ inner
    both[:, 2] += outer[:, 2]
    return both


def fit_similarity(source: Array, target: Array) -> Array:
    """The turn, scale and shift that take one set of points closest to the other."""
    a, b = source @ (1, 1j), target @ (1, 1j)
    turn = np.vdot(a - a.mean(), b - b.mean()) / np.vdot(a - a.mean(), a - a.mean())
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
