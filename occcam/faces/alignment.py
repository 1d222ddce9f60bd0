"""Warping a face to the one geometry that the model knows."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from occcam.core.results import Array, Pixels
from occcam.faces.landmarks import Landmarks
from occcam.faces.resampling import shrink

WIDTH, HEIGHT = 96, 112
_EYES_APART, _EYE_ROW = 40, 38
UNIT = 30
"""Aligned pixels. It brings all of a camera's numbers to a like size."""
_SPARSE = 1.6  # pixels of the picture to one aligned pixel, beyond which sampling would alias
_SPREAD = np.array([[0.7], [0.9], [0.25], [1]])  # of a face's x, y and depth in units, and 1


class Aligner:
    """Unwraps the mean face's 3D surface from a picture, which undoes moderate turns.

    A camera (4 x 2) is the affine camera that takes the surface's (x, y, depth, 1) to the
    picture. With eight numbers it cannot follow the mesh's local errors under an occluder.
    """

    def __init__(self, shape: Array) -> None:
        self._mesh = _homogeneous(shape)
        self._fit = np.linalg.pinv(self._mesh)
        xy = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
        nearness = np.exp(-np.linalg.norm(xy[2::4, 2::4, None] - shape[:, :2], axis=3) / 2.5)
        depth = cv2.resize(nearness @ shape[:, 2] / nearness.sum(axis=2), (WIDTH, HEIGHT))
        surface = _homogeneous(np.dstack([xy, depth]).reshape(-1, 3))
        self._surface = surface.T.copy()
        rows, columns = np.linspace(0, HEIGHT - 1, 15), np.linspace(0, WIDTH - 1, 13)
        self._nodes = surface[np.add.outer(rows.round() * WIDTH, columns.round()).astype(int)]

    def place(self, face: Landmarks) -> Array:
        camera: Array = self._fit @ face.points[:, :2].astype(np.float32)
        return camera

    def points(self, camera: Array) -> Array:
        """Where the mean mesh's points fall in the picture."""
        points: Array = self._mesh @ camera
        return points

    def surface(self, down: int, across: int) -> Array:
        """The surface's (x, y, depth, 1) at evenly spread points of the aligned picture."""
        return cv2.resize(self._surface.T.reshape(HEIGHT, WIDTH, 4), (across, down))

    def grid(self, camera: Array) -> Array:
        grid: Array = self._nodes @ camera
        return grid

    def warp(self, pixels: Pixels, camera: Array, *, rough: bool = False) -> Pixels:
        """With `rough` a large face is only halved, which is much quicker and a little noisier."""
        step = math.hypot(*camera[1].tolist()) / UNIT
        if step > _SPARSE:
            pixels, camera = self._reduced(pixels, camera, step, rough=rough)
        x, y = (camera.T[:, None] @ self._surface).reshape(2, HEIGHT, WIDTH)
        return cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _reduced(
        self, pixels: Pixels, camera: Array, step: float, *, rough: bool
    ) -> tuple[Pixels, Array]:
        factor = 2 ** math.ceil(math.log2(step / _SPARSE)) if rough else max(2, step / 1.2)
        multiple = int(factor) if rough else 1  # exact halving is twice as quick
        x, y, width, height = cv2.boundingRect(self.grid(camera).reshape(-1, 2))
        left, right = _span(x, width, pixels.shape[1], multiple)
        top, bottom = _span(y, height, pixels.shape[0], multiple)
        small = shrink(pixels[top:bottom, left:right], 1 / factor)
        across, down = small.shape[1] / (right - left), small.shape[0] / (bottom - top)
        in_small = camera * np.array([across, down], np.float32)
        in_small[3] += (0.5 - left) * across - 0.5, (0.5 - top) * down - 0.5
        return small, in_small


def apply_delta(camera: Array, delta: Array) -> Array:
    """A camera corrected by eight numbers in aligned pixels."""
    corrected: Array = camera + delta.reshape(4, 2) @ camera[:2] / UNIT
    return corrected


def displacement_px(delta: Array) -> float:
    """About how many aligned pixels a delta moves the points of a face."""
    return math.hypot(*(delta.reshape(4, 2) * _SPREAD).ravel().tolist())


def delta_between(camera: Array, target: Array) -> Array:
    delta: Array = ((target - camera) @ np.linalg.inv(camera[:2])).ravel() * UNIT
    return delta


def moved_with(face: Landmarks, before: Array, after: Array) -> Landmarks:
    """A face whose camera has gone from `before` to `after`."""
    motion = cv2.invert(_in_space(before))[1] @ _in_space(after)
    return Landmarks(cv2.transform(face.points[None], motion.T[:3])[0], face.presence)


def mean_shape(faces: Iterable[Landmarks]) -> Array:
    """The mean mesh, in the aligned picture's pixels."""
    shape = (
        np.mean(
            [face.moved(cv2.invertAffineTransform(face.eye_frame)).points for face in faces], axis=0
        )
        * _EYES_APART
    )
    centred: Array = (shape + np.array([(WIDTH - 1) / 2, _EYE_ROW, -shape[:, 2].mean()])).astype(
        np.float32
    )
    return centred


def _in_space(camera: Array) -> Array:
    """A camera that also gives depth in the picture, at right angles to x and y: 4 x 4."""
    (a, d), (b, e), (c, f), (x, y) = camera.tolist()
    depth = b * f - c * e, c * d - a * f, a * e - b * d
    p, q, r = (each / math.sqrt(math.hypot(*depth)) for each in depth)
    return np.array([[a, d, p, 0], [b, e, q, 0], [c, f, r, 0], [x, y, 0, 1]])


def _span(start: int, size: int, limit: int, multiple: int) -> tuple[int, int]:
    """The ends of a stretch with a small margin, inside the picture and never empty."""
    low = min(max(start - size // 16, 0), limit - 1)
    length = min(start + size * 17 // 16, limit) - low
    return low, low + max(length - length % multiple, 1)


def _homogeneous(points: Array) -> Array:
    centred = (points - np.array([(WIDTH - 1) / 2, HEIGHT / 2, 0])) / UNIT
    return np.column_stack([centred, np.ones(len(points))]).astype(np.float32)
