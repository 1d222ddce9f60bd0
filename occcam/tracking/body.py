"""Following a person whose face is out of sight, by their silhouette and its colours."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from occcam.core.results import Array, Box, Frame
from occcam.faces.motion import Thumbnail, head_and_body
from occcam.faces.resampling import cut
from occcam.tracking.config import BodyConfig
from occcam.tracking.segmenter import Segmenter

_FACE_PX = 36  # a face's width in the segmenter's picture, which then holds head and shoulders
_BINS = 10, 16, 16  # of log brightness, and of the shares of blue and red
_RANGES = -4.0, 2.0, 0.0, 0.8, 0.0, 0.8


class _Silhouette(NamedTuple):
    head: Box
    colours: Array
    """A histogram of shape `_BINS` that sums to 1."""


class BodyTracker:
    """Holds a track from the last frame with a face until the face is back or the person gone.

    A person counts only while their colours are familiar, which keeps out somebody else who
    slips into the place, and while they move now and then, which keeps out a coat on the chair.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        config: BodyConfig,
        last: Frame,
        face: Box,
        frame: Frame,
        others: Sequence[Box],
    ) -> None:
        """`last` showed the `face`, and `frame` is the next. `others` are the other faces."""
        self._segmenter, self._config, self.box = segmenter, config, face
        self._others = self._taken_by(others)
        first = self._silhouette(last)
        self._first = self._latest = first.colours if first else np.zeros(_BINS, np.float32)
        self._now, self._moved_at = frame.time, last.time
        self._look(frame, Thumbnail(frame))

    @property
    def is_found(self) -> bool:
        return self._found and self.still_s < self._config.abandoned_s

    @property
    def still_s(self) -> float:
        return self._now - self._moved_at

    def is_as_near(self, face: Box) -> bool:
        return face.width > self._config.near_width_share * self.box.width

    def advance(self, frame: Frame, thumbnail: Thumbnail, others: Sequence[Box]) -> None:
        """Look again if anything has changed there; otherwise the last answer stands."""
        self._now = frame.time
        if frame.time < self._checked_at + self._config.check_s:
            return
        self._others = self._taken_by(others)
        changed = thumbnail.changed_since(self._thumbnail)
        for box in self._others:
            changed[thumbnail.region(box)] = False
        near = np.count_nonzero(changed[thumbnail.region(self.box.grown(0.6, 0.5, 1))])
        if near > 0.1 * self.box.width * thumbnail.scale + 1:
            self._look(frame, thumbnail)

    def _taken_by(self, faces: Sequence[Box]) -> list[Box]:
        """Other people's heads, pictures' too, and the bodies of those who are about as near."""
        near = filter(self.is_as_near, faces)
        bodies = [face._replace(y=face.y + face.height).grown(1.2, 0, 9) for face in near]
        return [head_and_body(face)[0] for face in faces] + bodies

    def _look(self, frame: Frame, thumbnail: Thumbnail) -> None:
        self._checked_at, self._thumbnail = frame.time, thumbnail
        silhouette = self._silhouette(frame)
        self._found = silhouette is not None and self._is_familiar(silhouette.colours)
        if silhouette and self._found:
            self.box, self._latest, self._moved_at = silhouette.head, silhouette.colours, frame.time

    def _is_familiar(self, colours: Array) -> bool:
        """Histogram backprojection (Swain and Ballard 1991), with neighbouring bins allowed."""
        seen = (self._first + self._latest > 0.002).astype(np.uint8)
        near: Array = cv2.dilate(seen, np.ones((3, 3), np.uint8))  # along the first two axes
        near[..., 1:] |= near[..., :-1].copy()
        near[..., :-1] |= near[..., 1:].copy()
        return float(colours[near > 0].sum()) >= self._config.familiar_fraction

    def _silhouette(self, frame: Frame) -> _Silhouette | None:
        """The person whose head is at or next to `box`, if there is one."""
        size_wh, frame_wh = np.array(self._segmenter.size_wh), np.array(frame.size_wh)
        step = min(self.box.width / _FACE_PX, (frame_wh / size_wh).max())
        corner = np.array(self.box.centre) - step * size_wh * (0.5, 0.4)
        slack = frame_wh - step * size_wh
        corner = np.clip(corner, np.minimum(slack / 2, 0), np.maximum(slack, slack / 2))
        to_frame = np.column_stack([step * np.eye(2), corner])
        picture = cut(frame.pixels, to_frame, self._segmenter.size_wh)

        def in_picture(box: Box) -> tuple[slice, slice]:
            return box._replace(x=box.x - int(corner[0]), y=box.y - int(corner[1])).slices(1 / step)

        person, inside = np.zeros(picture.shape[:2], np.uint8), in_picture(Box(0, 0, *frame_wh))
        person[inside] = self._segmenter(picture)[inside] > 0.5
        for box in self._others:
            person[in_picture(box)] = 0
        _, labels = cv2.connectedComponents(person)
        counts = np.bincount(labels[in_picture(self.box.grown(0.5, 0, 0.7))].ravel(), minlength=2)
        counts[0] = 0
        if counts.max() * step**2 < self._config.head_fraction * self.box.area:
            return None
        own = labels == counts.argmax()
        reach = np.zeros_like(own)
        reach[in_picture(self.box.grown(1, 1, 1.5))] = True
        rows, columns = np.nonzero(own & reach)
        # The head is the top of the silhouette, and the face lies a little below its crown.
        in_head = rows < rows.min() + 1.2 * self.box.height / step
        x, y = corner + step * np.array([columns[in_head].mean(), rows.min()])
        head = self.box._replace(x=int(x - self.box.width / 2), y=int(y + self.box.height / 4))
        return _Silhouette(head, _colours(picture, own & reach))


def _colours(picture: Array, person: Array) -> Array:
    """Relative to the whole picture's mean colour, so that a change of light leaves them alone."""
    relative = (picture[person] + np.float32(8)) / (np.array(cv2.mean(picture)[:3], np.float32) + 8)
    total = relative.sum(axis=1)
    values = np.dstack([np.log(total / 3), relative[:, 0] / total, relative[:, 2] / total])
    histogram: Array = cv2.calcHist([values.astype(np.float32)], [0, 1, 2], None, _BINS, _RANGES)
    return histogram / len(total)
