"""One face's course between meshes: where it is expected, and where its edges then put it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from occcam.core.results import Array, Frame
from occcam.faces.alignment import apply_delta, carried, length
from occcam.faces.landmarks import Landmarks
from occcam.recognition.extraction import FeatureExtractor, View

_COASTING = 0.25  # seconds for which a face is expected to go on as it was moving
_SAME_POSE, _NEW_POSE = 10, 20  # degrees from an anchor
# Aligned pixels by which each try at a frame may be off. A quick face is blurred anyway.
_TOLERANCES = 1, 2, 2
_LOST = 0.15  # the share of a face that must look as it did


@dataclass
class Anchor:
    """The face when the mesh last saw it in one pose."""

    face: Landmarks
    view: View
    seen: float = 1.0
    """How much of it was visible."""


class Followed(NamedTuple):
    face: Landmarks
    view: View
    anchor: Anchor
    alike: float


class _Moment(NamedTuple):
    camera: Array
    time: float


class Course:
    """Every frame is measured against one that the mesh saw, so errors do not add up."""

    def __init__(self, reader: FeatureExtractor, first: Anchor, time: float) -> None:
        self._reader, self._anchors = reader, [first]
        self._before = self._now = _Moment(first.view.camera, time)

    def anchor(self, latest: Anchor, time: float) -> None:
        others = (each for each in self._anchors if _turn(each.face, latest.face) > _SAME_POSE)
        self._anchors = [*others, latest]
        self._now = _Moment(latest.view.camera, time)

    def knows(self, face: Landmarks) -> bool:
        """Whether an anchor is near this pose. One that is far from it would distort the face."""
        return any(_turn(each.face, face) < _NEW_POSE for each in self._anchors)

    def follow(self, frame: Frame, last: Landmarks) -> Followed | None:
        """The face in the next frame, unless it got away."""
        anchor = min(self._anchors, key=lambda each: _turn(each.face, last))
        camera, self._before = self._expected(frame.time), self._now
        for tolerance in _TOLERANCES:
            view = self._reader.glimpse(frame, camera)
            delta, alike = self._reader.follower.step(anchor.view.edges, view.edges, camera)
            camera = apply_delta(camera, delta)
            if there := length(delta) < tolerance:
                break
        if not there or alike < _LOST:
            return None
        self._now = _Moment(camera, frame.time)
        return Followed(carried(anchor.face, anchor.view.camera, camera), view, anchor, alike)

    def _expected(self, time: float) -> Array:
        (before, then), (camera, now) = self._before, self._now
        steps = min((time - now) / (now - then), 2) if now > then else 0
        momentum = math.exp((now - time) / _COASTING)
        expected: Array = camera + steps * momentum * (camera - before)
        return expected


def _turn(one: Landmarks, other: Landmarks) -> float:
    return math.dist(one.pose, other.pose)
