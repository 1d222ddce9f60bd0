"""Random colours, cloth and noise to fill drawn things with. All are float BGR from 0 to 255."""

import cv2
import numpy as np
from numpy.random import Generator

from occcam.core.results import Array

_COMMON = np.array(
    [[18, 16, 16], [45, 42, 42], [235, 235, 235], [225, 195, 150], [70, 40, 25]], np.float32
)
_PATTERNS = {"plain": 0.44, "stripes": 0.1, "checks": 0.08, "blotches": 0.16, "print": 0.22}


def noise(rng: Generator, shape: tuple[int, ...], across: float, down: float = 0) -> Array:
    """Smooth noise of about unit spread, with so many ripples across and down."""
    coarse = rng.standard_normal((int(down or across) + 2, int(across) + 2), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def colour(rng: Generator) -> Array:
    """Half are the black, white, pale blue and navy of most masks and scarves."""
    bgr: Array
    if rng.random() < 0.5:
        bgr = _COMMON[rng.integers(len(_COMMON))] + rng.normal(0, 6, 3)
    else:
        vivid = rng.uniform(0, 255, 3)
        bgr = vivid.mean() + (vivid - vivid.mean()) * rng.uniform(0.1, 1.3)
    return np.array(bgr, np.float32)


def cloth(rng: Generator, shape: tuple[int, ...], base: Array) -> Array:
    """Folded fabric: plain, striped, checked, blotched or printed."""
    fabric = np.tile(base, (*shape[:2], 1))
    pattern = rng.choice(list(_PATTERNS), p=list(_PATTERNS.values()))
    if pattern == "print":
        _print_on(rng, fabric)
    elif pattern != "plain":
        for _ in range(rng.integers(1, 3)):
            ripples = rng.uniform(8, 60)
            grains: dict[str, list[tuple[float, float]]] = {
                "stripes": [(ripples, 1) if rng.random() < 0.4 else (1, ripples)],
                "checks": [(ripples, 1), (1, ripples)],
                "blotches": [(ripples, ripples)],
            }
            dye = colour(rng)
            for grain in grains[pattern]:
                share = np.clip(3 * noise(rng, shape, *grain) - 1, 0, 1) * rng.uniform(0.4, 1)
                fabric += share[..., None] * (dye - fabric)
    folds = noise(rng, shape, rng.uniform(2, 9), rng.uniform(4, 45)) * rng.uniform(0, 0.16)
    folds += noise(rng, shape, rng.uniform(3, 9)) * rng.uniform(0, 0.14)
    folds += noise(rng, shape, 120) * rng.uniform(0, 0.08)
    turn = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), rng.normal(0, 18), 1)
    fabric = fabric * np.exp(folds)[..., None] + 12 * folds[..., None]
    return cv2.warpAffine(fabric, turn, shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def _print_on(rng: Generator, fabric: Array) -> None:
    side = fabric.shape[0]
    dyes = [colour(rng).tolist() for _ in range(rng.integers(1, 4))]
    size = rng.uniform(0.01, 0.08) * side
    for index in range(int(4 + 200 * rng.random() ** 2)):
        centre = rng.integers(0, fabric.shape[1::-1]).tolist()
        radii = (size * rng.uniform(0.2, 1, 2) + 1).astype(int).tolist()
        dye, outline = dyes[index % len(dyes)], int(rng.choice([-1, -1, 1, 2]))
        cv2.ellipse(fabric, centre, radii, rng.uniform(0, 180), 0, 360, dye, outline)
