"""When and where to look for new faces. The detectors are too dear for every frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from occcam.core.results import Array, Box, Frame
from occcam.faces.finder import SAME_PLACE, Finder, windows
from occcam.faces.landmarks import Landmarks
from occcam.faces.networks import Detection
from occcam.faces.resampling import shrink

_GLANCE = 0.15  # seconds between comparisons of the scene with its last search
_ROUTINE = 2.0  # seconds between searches where nothing new has changed
_IDLE = 10.0  # and where nothing at all has for a while
_RESTLESS = 6.0  # seconds for which more change in one place is nothing new
_THUMB_WIDTH = 96
_SWEEP = np.ones((7, 7), np.uint8)  # the size of that place, since an edge that sways goes further
_CHANGE = 14  # grey levels
_SMALL_FACE = 20**2  # pixels of the frame that must change
_LARGE_FACE = 0.05  # the share of the scene that must change for the near detector
_FIRST_DISMISSAL, _LONGEST_DISMISSAL = 0.2, 16.0
_CONFIDENT = 0.85  # a detection that is examined even where a lookalike was


class _Lookalike(NamedTuple):
    box: Box
    dismissed: float
    seconds: float


class Search:
    """For frames of one size."""

    def __init__(self, finder: Finder, first: Frame) -> None:
        self._finder = finder
        self._windows = windows(first.pixels)
        self._scale = _THUMB_WIDTH / max(first.size_wh)
        self._least = max(_SMALL_FACE * self._scale**2, 2)
        self._scene = self._thumbnail(first)
        self._stirred = np.full(self._scene.shape, -math.inf)
        self._lookalikes: list[_Lookalike] = []
        self._lively = -math.inf
        self.hurry()

    def hurry(self) -> None:
        """A face was lost: search the next frame, all of it."""
        self._glanced = self._routine = -math.inf

    def new_faces(
        self, frame: Frame, followed: Sequence[Box], *, wider_than: float
    ) -> list[Landmarks]:
        now = frame.time
        if now < self._glanced + _GLANCE:
            return []
        scene = self._thumbnail(frame)
        changed = cv2.absdiff(scene, self._scene) > _CHANGE
        if self._glanced == -math.inf or np.count_nonzero(changed) >= self._least:
            self._lively = now
        self._glanced = now
        news = self._unexplained(changed, followed, now) if followed else changed
        due = [
            each
            for each in self._windows
            if np.count_nonzero(news[self._in_thumbnail(each)]) >= self._least
        ]
        wait = _IDLE if now > self._lively + _RESTLESS else _ROUTINE
        if routine := now > self._routine + wait:
            everywhere, self._routine = self._routine == -math.inf, now
            whole, *tiles = self._windows
            due = [
                whole,
                *(each for each in tiles if everywhere or changed[self._in_thumbnail(each)].any()),
            ]
        if not due:
            return []
        self._scene, pixels = scene, frame.pixels
        self._stirred[cv2.dilate(changed.view(np.uint8), _SWEEP) > 0] = now
        found = [face for window in due for face in self._finder.detect(pixels, window, near=False)]
        if routine or not followed or news.mean() > _LARGE_FACE:
            found += self._finder.detect(pixels, self._windows[0], near=True)
        return self._examine(frame, [each for each in found if each.side > wider_than], followed)

    def _unexplained(self, changed: Array, followed: Sequence[Box], now: float) -> Array:
        """Leave out the heads and bodies of those followed, and wherever they keep waving."""
        news: Array = changed & (self._stirred < now - _RESTLESS)
        for x, y, width, height in followed:
            head = Box(x - width // 3, y - height // 2, 5 * width // 3, 2 * height)
            body = Box(x - 2 * width, y + height, 5 * width, 10 * height)
            news[self._in_thumbnail(head)] = news[self._in_thumbnail(body)] = False
        return news

    def _examine(
        self, frame: Frame, found: list[Detection], followed: Sequence[Box]
    ) -> list[Landmarks]:
        """Each time that one place disappoints, it is left alone for longer."""
        now = frame.time

        def earlier(box: Box) -> _Lookalike:
            there = (each for each in self._lookalikes if each.box.overlap(box) > SAME_PLACE)
            return next(there, _Lookalike(box, -math.inf, _FIRST_DISMISSAL / 4))

        def waiting(place: _Lookalike) -> bool:
            return bool(followed) and now < place.dismissed + place.seconds

        found = [
            each for each in found if each.score > _CONFIDENT or not waiting(earlier(each.box))
        ]
        faces, lookalikes = self._finder.examine(frame.pixels, found, followed)
        latest = [
            _Lookalike(box, now, min(4 * earlier(box).seconds, _LONGEST_DISMISSAL))
            for box in lookalikes
        ]
        self._lookalikes = latest + [
            each
            for each in self._lookalikes[:8]
            if now < each.dismissed + each.seconds + 2 * _ROUTINE
        ]
        return faces

    def _thumbnail(self, frame: Frame) -> Array:
        size_wh = [max(round(2 * self._scale * side), 1) for side in frame.size_wh]
        rough = frame.resampled(lambda channels, _: cv2.resize(channels, size_wh))
        return shrink(cv2.cvtColor(rough, cv2.COLOR_BGR2GRAY), 0.5)

    def _in_thumbnail(self, box: Box) -> tuple[slice, slice]:
        edges = box.x, box.y, box.x + box.width, box.y + box.height
        left, top, right, bottom = (max(round(self._scale * at), 0) for at in edges)
        return slice(top, bottom), slice(left, right)
