"""One face from frame to frame: aligned, described, and checked for jumps."""

import math

from occcam.core.results import Frame
from occcam.faces.finder import GONE, SURE, Finder
from occcam.faces.landmarks import Landmarks
from occcam.faces.lucas_kanade import LucasKanadeAligner
from occcam.recognition.descriptor import Descriptor
from occcam.recognition.extraction import AlignedFace, FeatureExtractor
from occcam.recognition.occlusion import SteadyMask
from occcam.tracking.config import FaceConfig
from occcam.tracking.keyframes import Followed, Keyframe, KeyframeTracker


class FaceTracker:
    """Uses the mesh when it must, and otherwise the face's own gradients."""

    landmarks: Landmarks
    aligned: AlignedFace
    descriptor: Descriptor

    def __init__(
        self,
        finder: Finder,
        extractor: FeatureExtractor,
        aligner: LucasKanadeAligner,
        config: FaceConfig,
        frame: Frame,
        landmarks: Landmarks,
    ) -> None:
        self._finder, self._extractor, self._config = finder, extractor, config
        self._keyframes = KeyframeTracker(extractor, aligner, config)
        self.mask = SteadyMask()
        self.is_doubted = False
        """All that identity tells tracking: it looks like another, so align it afresh soon."""
        self.frame = frame
        """The last one in which the face was found."""
        self.jumped = False
        """Whether it looks unlike the frames just before, as if it were another face."""
        self.hopped = False
        """Whether only the mesh found it in this frame, or its size leapt as no head's does."""
        self._meshed_at = frame.time
        self._is_confirmed: bool | None = True
        self._take_keyframe(frame, landmarks)
        self._recent = self.descriptor.template
        self.mask.update(self.descriptor.occlusion_prob, 0)

    @property
    def is_confirmed(self) -> bool:
        """Whether this is surely a face, and not the mesh clinging to hair or a sleeve."""
        if self._is_confirmed is None:  # asked once a mesh at most, as it may need the detectors
            self._is_confirmed = self._finder.is_face(self.frame.pixels, self.landmarks)
        return self._is_confirmed

    def advance(self, frame: Frame) -> bool:
        """Move to where the face is in this frame, and tell whether it is still there."""
        seconds, last = frame.time - self.frame.time, self.landmarks
        if followed := self._keyframes.follow(frame):
            self._describe(frame, followed.landmarks, followed.aligned)
        self.jumped = not followed or self._is_unlike_recent()
        if not followed or self.jumped or self._mesh_is_due(frame.time, followed):
            if not (landmarks := self._fit_mesh(frame)):
                self.landmarks = last
                return False
            if not followed or self.jumped or not self._is_newly_occluded(followed):
                self._take_keyframe(frame, landmarks)
                self.jumped = self.jumped and self._is_unlike_recent()
                seconds = math.inf if self._is_unlike_recent() else seconds
        self.hopped = not followed or abs(self.landmarks.box.width / last.box.width - 1) > 0.1
        share = 1 - math.exp(-seconds / self._config.recent_s)
        self._recent = self._recent + share * (self.descriptor.template - self._recent)
        self.mask.update(self.descriptor.occlusion_prob, frame.time - self.frame.time)
        self.frame = frame
        return True

    def _describe(self, frame: Frame, landmarks: Landmarks, aligned: AlignedFace) -> None:
        self.landmarks, self.aligned = landmarks, aligned
        self.descriptor = self._extractor.describe(
            aligned, landmarks, frame.size_wh, also_occluded=self.mask.hidden
        )

    def _take_keyframe(self, frame: Frame, landmarks: Landmarks) -> None:
        self._describe(frame, landmarks, self._extractor.align(frame.pixels, landmarks))
        visible = self.descriptor.quality.visible_fraction
        self._keyframes.start_from(Keyframe(landmarks, self.aligned, visible), frame.time)

    def _is_unlike_recent(self) -> bool:
        similarity = self.descriptor.similarity(self._recent[None])[0]
        return bool(similarity < self._extractor.model.same_face)

    def _newly_hidden(self, followed: Followed) -> float:
        return followed.keyframe.visible_fraction - self.descriptor.quality.visible_fraction

    def _unchanged(self, followed: Followed) -> float:
        """The share of what is still visible that looks as in the keyframe."""
        return min(followed.unchanged / (1 - min(max(self._newly_hidden(followed), 0), 0.6)), 1)

    def _mesh_is_due(self, now: float, followed: Followed) -> bool:
        config, unchanged = self._config, self._unchanged(followed)
        uncovered = self._newly_hidden(followed) < -config.occlusion_step
        if uncovered or unchanged < config.least_unchanged:
            return True
        if self.is_doubted:
            return now > self._meshed_at + config.realign_s
        sureness = min(self.landmarks.presence / SURE, 1)  # a doubtful fit is often a wrong one
        return now > self._meshed_at + config.mesh_interval_s * unchanged**2 * sureness

    def _is_newly_occluded(self, followed: Followed) -> bool:
        """An occluder pulls the mesh askew, so a clearer keyframe stays for as long as it fits."""
        occluded = self._newly_hidden(followed) > self._config.occlusion_step
        return occluded and self._unchanged(followed) > 0.45

    def _fit_mesh(self, frame: Frame) -> Landmarks | None:
        face = self._finder.follow(frame.pixels, self.landmarks)
        self._meshed_at, self._is_confirmed = frame.time, None
        return face if face.presence > GONE else None
