"""When and where to look for new faces. The detectors are too dear for every frame."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from occcam.faces.finder import Finder, among, windows
from occcam.faces.landmarks import Landmarks
from occcam.faces.networks import Detection
from occcam.faces.resampling import shrink
from occcam.results import Array, Box, Frame

_GLANCE = 0.15  # seconds between comparisons of the scene with its last search
_ALONE, _IN_COMPANY = 0.15, 0.3  # seconds between searches of a changing scene
_BEHIND = 1.5  # and where only a followed person's own body moves
_ANYWAY = 4.0
_THUMB_WIDTH = 96
_CHANGE, _CHANGED_PIXELS = 14, 3
_CONFIDENT = 0.75  # a detection that is examined even where a lookalike just was


class Search:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._glanced = self._searched = self._thorough = -math.inf
        self._scene: Array | None = None
        self._lookalikes: list[tuple[Box, float]] = []

    def hurry(self) -> None:
        """A face was lost: search the next frame, all of it."""
        self._glanced = self._searched = self._thorough = -math.inf

    def new_faces(self, frame: Frame, followed: Sequence[Box]) -> list[Landmarks]:
        now, pixels = frame.time, frame.pixels
        if now < max(
            self._glanced + _GLANCE, self._searched + (_IN_COMPANY if followed else _ALONE)
        ):
            return []
        self._glanced = now
        scale = _THUMB_WIDTH / max(pixels.shape[:2])
        scene = cv2.cvtColor(shrink(pixels, scale), cv2.COLOR_BGR2GRAY)
        every = windows(pixels)
        whole = every[0]
        changed = (
            np.ones(scene.shape, bool)
            if self._scene is None
            else cv2.absdiff(scene, self._scene) > _CHANGE
        )
        thorough = now > self._thorough + (_BEHIND if changed.any() else _ANYWAY)
        if not thorough:
            for x, y, width, height in followed:
                changed[
                    _within(Box(x - 3 * width // 2, y - height // 2, 4 * width, len(pixels)), scale)
                ] = False
            every = [
                each
                for each in every
                if np.count_nonzero(changed[_within(each, scale)]) >= _CHANGED_PIXELS
            ]
        if not every:
            return []
        self._scene, self._searched = scene, now
        self._thorough = now if thorough else self._thorough
        found = [
            each for window in every for each in self._finder.detect(pixels, window, near=False)
        ]
        if thorough or not followed:
            found += self._finder.detect(pixels, whole, near=True)
        return self._examine(frame, found, followed)

    def _examine(
        self, frame: Frame, found: list[Detection], followed: Sequence[Box]
    ) -> list[Landmarks]:
        self._lookalikes = [(box, until) for box, until in self._lookalikes if until > frame.time]
        dismissed = [box for box, _ in self._lookalikes]
        found = [
            each for each in found if each.score > _CONFIDENT or not among(each.box, dismissed)
        ]
        faces, lookalikes = self._finder.examine(frame.pixels, found, followed)
        self._lookalikes += [(box, frame.time + _ANYWAY) for box in lookalikes]
        return faces


def _within(box: Box, scale: float) -> tuple[slice, slice]:
    left, top, right, bottom = (
        max(round(scale * at), 0) for at in (box.x, box.y, box.x + box.width, box.y + box.height)
    )
    return slice(top, bottom), slice(left, right)
