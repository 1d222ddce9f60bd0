"""Telling a person from a picture on the wall: only one moves against the background."""

from collections.abc import Sequence

import cv2
import numpy as np

from occcam.core.results import Array, Box, Frame
from occcam.faces.resampling import cut, moved
from occcam.tracking.config import SceneryConfig
from occcam.tracking.motion import head_and_body

_GRID = np.mgrid[0.2:0.8:5j, 0.2:0.8:5j].reshape(2, -1).T.astype(np.float32)
_MAX_RESIDUAL = 20  # mean grey levels between two normalised windows that show the same thing
_BACKGROUND_WIDTH, _LEAST_CORNERS = 320, 12


class MovementTest:
    """Compares a face with its first sight by sparse optical flow, to a fraction of a pixel.

    It takes most of the face's points moving, and next to none staying, so neither a change of
    light nor something that passes in front makes a picture move.
    """

    def __init__(self, config: SceneryConfig, frame: Frame, face: Box) -> None:
        self._config, self.began_at = config, frame.time
        self._start_from(frame, face)

    def has_moved(self, frame: Frame, face: Box, everyone: Sequence[Box]) -> bool:
        """`everyone` has all the faces in view, around which nothing is background."""
        offset = np.subtract(face.centre, self._box.centre)
        offset = (offset if np.hypot(*offset) > face.width / 8 else 0 * offset).round()
        points = _GRID * len(self._patch)
        _, flow = _flow(self._patch, self._cut(frame, offset), points)
        if len(flow) < len(points) / 2:
            self._start_from(frame, face)
            return False
        shifts, least_px = flow * self._step + offset, self._config.shift_px * self._step
        if np.mean(np.hypot(*shifts.T) < least_px) > 0.15:
            return False
        camera = _camera_motion(self._frame, frame, [self._box, *everyone], self._box.centre)
        if np.hypot(*(np.median(shifts, axis=0) - camera)) >= np.hypot(*camera):
            return True
        self._start_from(frame, face)
        return False

    def _start_from(self, frame: Frame, face: Box) -> None:
        self._frame, self._box = frame, face
        self._step = max(face.width / self._config.patch_px, 1)
        self._patch = self._cut(frame, np.zeros(2))

    def _cut(self, frame: Frame, offset: Array) -> Array:
        side = round(self._box.width / self._step)
        corner = np.add(self._box.centre, offset) - self._box.width / 2
        to_frame = np.column_stack([self._step * np.eye(2), corner.round()])
        return _normalised(cut(frame.pixels, to_frame, (side, side)))


def _camera_motion(
    before: Frame, after: Frame, faces: Sequence[Box], at: tuple[float, float]
) -> Array:
    """How far the background has moved at a point; not at all if it is too plain to tell."""
    scale = _BACKGROUND_WIDTH / before.size_wh[0]
    first, second = (frame.thumbnail(_BACKGROUND_WIDTH) for frame in (before, after))
    background = np.ones(first.shape, np.uint8)
    for face in faces:
        for part in (face.grown(1, 1, 1), *head_and_body(face)):
            background[part.slices(scale)] = 0
    # Corners are found on the plain picture, since normalising makes corners of noise.
    strong = cv2.cornerMinEigenVal(first, 5) > 5e-4
    corners = cv2.goodFeaturesToTrack(first, 40, 0.01, 8, mask=background & strong, blockSize=5)
    if corners is None or len(corners) < _LEAST_CORNERS:
        return np.zeros(2)
    points, flow = _flow(_normalised(first), _normalised(second), corners[:, 0])
    if len(points) < _LEAST_CORNERS:
        return np.zeros(2)
    matrix, _ = cv2.estimateAffinePartial2D(points, np.add(points, flow), ransacReprojThreshold=0.5)
    return np.zeros(2) if matrix is None else moved(np.multiply(at, scale), matrix) / scale - at


def _flow(before: Array, after: Array, points: Array) -> tuple[Array, Array]:
    """The points (n x 2) that pyramidal Lucas-Kanade finds again, and how far each has moved."""
    found, status, residuals = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(17, 17), maxLevel=2
    )
    good = ((status == 1) & (residuals < _MAX_RESIDUAL)).ravel()
    return points[good], (found - points)[good]


def _normalised(picture: Array) -> Array:
    """Grey, and at one local mean and contrast."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0.8)
    detail = smooth - cv2.blur(smooth, (7, 7))
    contrast = cv2.blur(np.abs(detail), (11, 11)) + 0.2
    normalised: Array = (128 + 40 * detail / contrast).clip(0, 255).astype(np.uint8)
    return normalised
