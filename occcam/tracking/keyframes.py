"""Following a face between meshes, by Lucas-Kanade alignment with a keyframe."""

import math
from typing import NamedTuple

from occcam.core.results import Array, Frame
from occcam.faces.alignment import apply_delta, displacement_px, moved_with
from occcam.faces.landmarks import Landmarks
from occcam.faces.lucas_kanade import LucasKanadeAligner
from occcam.recognition.extraction import AlignedFace, FeatureExtractor
from occcam.tracking.config import FaceConfig

_LEAST_UNCHANGED = 0.15  # with less of the face as it was, the alignment has found something else


class Keyframe(NamedTuple):
    """The face when the mesh last saw it."""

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
    """Every frame is aligned with the keyframe, not with the frame before, so errors do not add."""

    def __init__(
        self, extractor: FeatureExtractor, aligner: LucasKanadeAligner, config: FaceConfig
    ) -> None:
        self._extractor, self._aligner, self._config = extractor, aligner, config
        self._before: _Moment | None = None

    def start_from(self, keyframe: Keyframe, time: float) -> None:
        self._keyframe, self._now = keyframe, _Moment(keyframe.aligned.camera, time)

    def follow(self, frame: Frame) -> Followed | None:
        """The face in the next frame, unless the alignment does not converge."""
        keyframe = self._keyframe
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
        (before, then), (camera, now) = self._before or self._now, self._now
        steps = min((time - now) / (now - then), 2) if now > then else 0
        momentum = math.exp((now - time) / self._config.momentum_s)
        predicted: Array = camera + steps * momentum * (camera - before)
        return predicted
