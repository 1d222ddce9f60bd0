"""Where one face is from frame to frame: by the mesh when it must be, else by optical flow."""

from occcam.faces.alignment import carried
from occcam.faces.finder import GONE, Finder
from occcam.faces.follower import Follower
from occcam.faces.landmarks import Landmarks
from occcam.reader import Reader
from occcam.results import Frame

# The more of a face that moves as one, the longer the mesh can wait: (share, seconds).
_PATIENCE = ((0.8, 2.0), (0.55, 1.0), (0.3, 0.6), (0.12, 0.3))
# The mesh will cling to a chair or a sleeve, so a face is confirmed this often, or given up.
_CONFIRM, _GIVE_UP = 1.0, 2.5


class Position:
    def __init__(self, finder: Finder, reader: Reader, frame: Frame, face: Landmarks) -> None:
        self._finder, self._reader = finder, reader
        self._confirmed, self._tried = frame.time, frame
        self.followed: float | None = None
        """The share of the face that flowed into this frame as one; none after a break."""
        self._anchor(frame, face)

    def _anchor(self, frame: Frame, face: Landmarks) -> None:
        self.face = self._meshed = face
        self.placement = self._placed = self._reader.place(frame.pixels, face)
        self._follower, self._anchored = Follower(frame.pixels, face), frame.time

    def advance(self, frame: Frame) -> bool:
        """Move to where the face is in this frame, and tell whether it is still there."""
        motion, share = self._follower.follow(frame.pixels)
        self.followed = share
        patience = next((seconds for least, seconds in _PATIENCE if share >= least), 0)
        if patience:
            self.face, self.placement = self._meshed.moved(motion), carried(self._placed, motion)
            if frame.time - self._anchored < patience:
                return True
        return self.mesh(frame)

    def mesh(self, frame: Frame) -> bool:
        """Fit the mesh to this frame, unless that was done, and tell whether it found a face."""
        if frame is self._tried:
            return False
        self._tried = frame
        face = self._finder.refit(frame.pixels, self.face)
        if face.box.overlap(self.face.box) < 0.8:  # it moved far, so that fit was rough
            face = self._finder.refit(frame.pixels, face)
        if face.presence <= GONE:
            return False
        if frame.time > self._confirmed + _CONFIRM and self._finder.is_face(frame.pixels, face):
            self._confirmed = frame.time
        if frame.time > self._confirmed + _GIVE_UP:
            return False
        self._anchor(frame, face)
        return True
