"""How often small faces are found in a large frame."""

import cv2
import numpy as np
import skimage.data
from tables import percent

from occcam.core.results import Box
from occcam.faces.finder import Finder

WIDTHS = 50, 60, 75
_FRAME_WH = 1920, 1080
_PROBES = 90


def found_when_small(probes):
    """For each of `WIDTHS`, the percentage found when shrunk and laid anywhere on a 1080p frame."""
    finder, rng, found = Finder(), np.random.default_rng(0), []
    room = cv2.resize(cv2.GaussianBlur(skimage.data.coffee()[..., ::-1], (0, 0), 3), _FRAME_WH)
    for probe in probes[:: -(-len(probes) // _PROBES)]:
        pixels = cv2.imread(str(probe.path))
        for face in finder.find(pixels)[:1]:
            found.append([_found(finder, room, pixels, face.box, width, rng) for width in WIDTHS])
    return [len(found), *map(percent, np.mean(found, axis=0))]


def _found(finder, room, pixels, box, width, rng):
    scale = width / box.width
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    x, y = rng.integers(0, np.subtract(_FRAME_WH, small.shape[1::-1]))
    frame = room.copy()
    frame[y : y + small.shape[0], x : x + small.shape[1]] = small
    place = Box(*np.multiply(box, scale) + (x, y, 0, 0))
    return any(face.box.overlap(place) > 0.5 for face in finder.find(frame))
