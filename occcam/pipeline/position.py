"""Where one face is from frame to frame: by the mesh when it must be, else by its own edges."""

import math

from occcam.core.results import Frame
from occcam.faces.finder import GONE, SURE, Finder
from occcam.faces.landmarks import Landmarks
from occcam.pipeline.course import Anchor, Course, Followed
from occcam.recognition.extraction import FeatureExtractor

# The more of a face that looks as the mesh saw it, the longer the mesh can wait: (share, seconds).
_PATIENCE = ((0.7, 2.0), (0.5, 1.0), (0.3, 0.6), (0, 0.3))
_WELL_ALIGNED = 3  # times as long while single frames are enough for a name
_IN_DOUBT = 0.2  # seconds that it can wait while the face is unlike itself
# An occluder pulls the mesh askew, so an anchor that shows this much more of the face is better,
_CLEARER = 0.2
_HOLDING = 0.45  # for as long as this share of what is still visible looks the same.
# The mesh will cling to a chair or a sleeve, so a face is confirmed this often, or given up.
_CONFIRM, _GIVE_UP = 1.0, 2.5


class Position:
    def __init__(
        self, finder: Finder, reader: FeatureExtractor, frame: Frame, face: Landmarks
    ) -> None:
        self._finder, self._reader = finder, reader
        self.face, self.view = face, reader.place(frame.pixels, face)
        self.followed: Followed | None = None
        """This frame by its edges, if they kept up. The mesh may have replaced `view` since."""
        self.broken = True
        """Whether this may be another face than the last frame's."""
        self._latest = Anchor(face, self.view)
        self._course = Course(reader, self._latest, frame.time)
        self._tried, self._meshed, self._confirmed = frame, frame.time, frame.time
        self._seen, self._recognised, self._doubted = 1.0, -math.inf, False

    @property
    def by_mesh(self) -> bool:
        """Whether the mesh aligned this frame."""
        return self.view is self._latest.view

    def advance(self, frame: Frame) -> bool:
        """Move to where the face is in this frame, and tell whether it is still there."""
        self.followed, self.broken = self._course.follow(frame, self.face), False
        if not self.followed:
            return self.mesh(frame)
        self.face, self.view, anchor, alike = self.followed
        newly_hidden = anchor.seen - self._seen
        if newly_hidden < -_CLEARER or not self._course.knows(self.face):
            return self.mesh(frame)
        alike /= 1 - min(max(newly_hidden, 0), 0.6)  # that part cannot look the same
        if frame.time - self._meshed < self._patience(frame.time, alike):
            return True
        if newly_hidden > _CLEARER and alike >= _HOLDING and not self._doubted:
            return self._fit(frame) is not None
        return self.mesh(frame)

    def learn(self, time: float, seen: float, *, recognised: bool, doubted: bool) -> None:
        """What matching made of this frame."""
        self._seen, self._doubted = seen, doubted
        if self.by_mesh:
            self._latest.seen = seen
        if recognised:  # no chair looks like somebody
            self._confirmed = self._recognised = time

    def mesh(self, frame: Frame) -> bool:
        """Align this frame by the mesh, unless that was tried, and tell whether it found a face."""
        if frame is self._tried:
            return False
        self._tried = frame
        if face := self._fit(frame):
            self.face, self.view = face, self._reader.place(frame.pixels, face)
            self._latest = Anchor(face, self.view)
            self._course.anchor(self._latest, frame.time)
        return face is not None

    def _patience(self, now: float, alike: float) -> float:
        if self._doubted:
            return _IN_DOUBT
        seconds = next(seconds for least, seconds in _PATIENCE if alike >= least)
        return _WELL_ALIGNED * seconds if now - self._recognised < seconds else seconds

    def _fit(self, frame: Frame) -> Landmarks | None:
        face = self._finder.refit(frame.pixels, self.face)
        if face.box.overlap(self.face.box) < 0.8:  # it moved far, so that fit was rough
            face = self._finder.refit(frame.pixels, face)
        if face.presence <= GONE:
            return None
        due = frame.time > self._confirmed + _CONFIRM
        if face.presence >= SURE or (due and self._finder.is_face(frame.pixels, face)):
            self._confirmed = frame.time
        if frame.time > self._confirmed + _GIVE_UP:
            return None
        self._meshed = frame.time
        return face
