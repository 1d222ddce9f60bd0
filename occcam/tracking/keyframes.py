"""Following a face between meshes, by Lucas-Kanade alignment with a keyframe."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from occcam.core.results import Array, Frame
from occcam.faces.alignment import apply_delta, displacement_px, moved_with
from occcam.faces.landmarks import Landmarks
from occcam.faces.lucas_kanade import LucasKanadeAligner
from occcam.recognition.extraction import AlignedFace, FeatureExtractor
from occcam.tracking.config import FaceConfig

_LEAST_UNCHANGED = 0.15  # with less of the face as it was, the alignment has found something else


@dataclass
class Keyframe:
    """The face when the mesh last saw it in one pose."""

    landmarks: Landmarks
    aligned: AlignedFace
    visible_fraction: float


class Followed(NamedTuple):
    landmarks: Landmarks
    aligned: AlignedFace
    keyframe: Keyframe
    unchanged: float
    """The share of the face that looks as it did in the keyframe."""


class _Moment(NamedTuple):
    camera: Array
    time: float


class KeyframeTracker:
    """Every frame is aligned with the keyframe nearest in pose, so errors do not add up."""

    def __init__(
        self, extractor: FeatureExtractor, aligner: LucasKanadeAligner, config: FaceConfig
    ) -> None:
        self._extractor, self._aligner, self._config = extractor, aligner, config
        self._keyframes: list[Keyframe] = []

    def add(self, keyframe: Keyframe, time: float) -> None:
        self._now = _Moment(keyframe.aligned.camera, time)
        if not self._keyframes:
            self._before = self._now
        spacing = self._config.keyframe_spacing_deg
        others = (k for k in self._keyframes if _turn_deg(k, keyframe.landmarks) > spacing)
        self._keyframes = [*others, keyframe]

    def covers(self, face: Landmarks) -> bool:
        """Whether a keyframe is near this pose. One that is far from it would distort the face."""
        reach_deg = 2 * self._config.keyframe_spacing_deg
        return any(_turn_deg(each, face) < reach_deg for each in self._keyframes)

    def follow(self, frame: Frame, last: Landmarks) -> Followed | None:
        """The face in the next frame, unless the alignment does not converge."""
        keyframe = min(self._keyframes, key=lambda each: _turn_deg(each, last))
        camera, self._before = self._predicted(frame.time), self._now
        for tolerance_px in self._config.tolerances_px:
            aligned = self._extractor.resample(frame, camera)
            delta, unchanged = self._aligner.step(keyframe.aligned.hog, aligned.hog, camera)
            camera = apply_delta(camera, delta)
            if displacement_px(delta) < tolerance_px:
                break
        else:
            return None
        if unchanged < _LEAST_UNCHANGED:
            return None
        self._now = _Moment(camera, frame.time)
        landmarks = moved_with(keyframe.landmarks, keyframe.aligned.camera, camera)
        return Followed(landmarks, aligned, keyframe, unchanged)

    def _predicted(self, time: float) -> Array:
        """The camera under a constant velocity that dies away."""
        (before, then), (camera, now) = self._before, self._now
        steps = min((time - now) / (now - then), 2) if now > then else 0
        momentum = math.exp((now - time) / self._config.momentum_s)
        predicted: Array = camera + steps * momentum * (camera - before)
        return predicted


def _turn_deg(keyframe: Keyframe, face: Landmarks) -> float:
    return math.dist(keyframe.landmarks.pose, face.pose)
