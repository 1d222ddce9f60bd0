"""How fit one face is to be enrolled, by itself: its size, light, pose, cover and sharpness."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from occcam.core.results import Face, Pixels
from occcam.faces.landmarks import Landmarks, square
from occcam.faces.resampling import cut

MIN_WIDTH_PX = 45
MAX_YAW_DEG, MAX_PITCH_DEG = 20, 28  # a laptop's camera looks up at its user
MAX_OCCLUDED = 0.25  # leaves room for a fringe
MIN_SHARPNESS = 1.75  # what is left under a blur of a fiftieth of the face's width

_INNER_LIPS = [13, 14]


class Problem(NamedTuple):
    """Why a frame cannot be enrolled, and what to do about it."""

    cause: str
    fix: str = ""

    def __str__(self) -> str:
        return "; ".join(filter(None, self))


NO_FACE = Problem("no face is in view", "face the camera, in good light")
CROWD = Problem("more than one face is in view", "enrol one person at a time")
AT_EDGE = Problem("the face is at the edge of the picture", "move to the middle")
SMALL = Problem("the face is too small", "come closer")
UNSETTLED = Problem("the exposure has not settled", "wait a moment in steady light")
DARK = Problem("the face is too dark", "turn on a light")
BRIGHT = Problem("the face is washed out", "move out of the glare")
TURNED = Problem("the face is turned away", "look straight at the camera")
COVERED = Problem("the face is covered", "uncover the eyes, nose and mouth")
BLURRED = Problem("the face is blurred", "hold still, or wipe the lens")


def problem_of(face: Face) -> Problem | None:
    """The first thing that is wrong with the face."""
    grey = _grey(face.aligned)
    if face.box.width < MIN_WIDTH_PX:
        return SMALL
    if np.percentile(grey, 95) < 35:  # the highlights, so that dark skin is not a dark room
        return DARK
    if np.median(grey) > 250:
        return BRIGHT
    if abs(face.yaw) > MAX_YAW_DEG or abs(face.pitch) > MAX_PITCH_DEG:
        return TURNED
    if face.covered or face.occluded > MAX_OCCLUDED:
        return COVERED
    return BLURRED if _sharpness(grey) < MIN_SHARPNESS else None


def image_quality(face: Face) -> float:
    """Higher for a sharper, better lit, more frontal and less occluded face. 1 is a large step."""
    grey = _grey(face.aligned)
    # Noise passes for detail, so a dim frame must not win by its sharpness.
    detail = _sharpness(grey) * min(float(np.percentile(grey, 95)), 150)
    return math.log(detail + 1e-6) - (face.yaw**2 + face.pitch**2) / 45**2 - 2 * face.occluded


def eye_opening(pixels: Pixels, face: Landmarks) -> float:
    """The eyes' gradients across over those down: an iris has upright edges, and a shut lid none.

    The mesh cannot tell, since its eyelids hardly move in a blink.
    """
    across = down = 0.0
    for centre in face.eyes:
        eye = cut(pixels, square(centre, math.dist(*face.eyes) / 2, face.eyes, 32), (32, 32))
        middle = cv2.GaussianBlur(_grey(eye), (0, 0), 1.2)[10:22, 5:27]
        across += float(np.diff(middle, axis=1).std())
        down += float(np.diff(middle, axis=0).std())
    return across / (down + 1e-6)


def mouth_opening(face: Landmarks) -> float:
    """The gap between the lips, over the distance between the eyes."""
    return math.dist(*face.points[_INNER_LIPS]) / math.dist(*face.eyes)


def _grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)


def _sharpness(grey: Pixels) -> float:
    """Fine detail over coarse, in the more blurred direction. Contrast makes no difference."""
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma)[16:-12, 14:-14] for sigma in (1, 2.5))
    return min(
        float(np.diff(fine, 2, axis).std() / (np.diff(coarse, 2, axis).std() + 1e-6))
        for axis in (0, 1)
    )
