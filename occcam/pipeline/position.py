"""Where one face is from frame to frame: by the mesh when it must be, else by its own edges."""

import math
from typing import NamedTuple

from occcam.faces.alignment import carried, length, nudged
from occcam.faces.finder import GONE, SURE, Finder
from occcam.faces.landmarks import Landmarks
from occcam.reader import Reader, View
from occcam.results import Array, Frame

_COASTING = 0.25  # seconds for which a face is expected to go on as it was moving
_SAME_POSE = 10  # degrees
# Aligned pixels by which each try at a frame may be off. A quick face is blurred anyway.
_TOLERANCES = 1, 2, 2
# The more of a face that looks as the mesh saw it, the longer the mesh can wait: (share, seconds).
_PATIENCE = ((0.7, 2.0), (0.5, 1.0), (0.3, 0.6), (0.15, 0.3))
_ASKEW = 1.2  # aligned pixels of new correction that cut the wait to the shortest
_FRONTAL = 20  # degrees, past which the correction is too rough for that
# The mesh will cling to a chair or a sleeve, so a face is confirmed this often, or given up.
_CONFIRM, _GIVE_UP = 1.0, 2.5


class _Anchor(NamedTuple):
    """The face when the mesh last saw it in one pose."""

    face: Landmarks
    view: View
    correction: Array


class _Moment(NamedTuple):
    placement: Array
    time: float


class Position:
    def __init__(self, finder: Finder, reader: Reader, frame: Frame, face: Landmarks) -> None:
        self._finder, self._reader = finder, reader
        self._tried, self.confirmed = frame, frame.time
        """When it was last certain that this is a face."""
        self._anchors: list[_Anchor] = []
        self.broken = True
        """Whether this may be another face than the last frame's."""
        self.followed: View | None = None
        """This frame as the follower saw it, if that kept up. The mesh may replace `view`."""
        self._anchor(frame, face)
        self._before = self._now

    def advance(self, frame: Frame) -> bool:
        """Move to where the face is in this frame, and tell whether it is still there."""
        expected = self._expected(frame.time)
        self._before, self.broken, self.followed = self._now, False, None
        patience = self._follow(frame, expected)
        return frame.time - self._meshed < patience or self.mesh(frame)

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
        due = frame.time > self.confirmed + _CONFIRM
        if face.presence >= SURE or (due and self._finder.is_face(frame.pixels, face)):
            self.confirmed = frame.time
        if frame.time > self.confirmed + _GIVE_UP:
            return False
        self._anchor(frame, face)
        return True

    def _anchor(self, frame: Frame, face: Landmarks) -> None:
        self.face, self.view = face, self._reader.place(frame.pixels, face)
        self._now, self._meshed = _Moment(self.view.placement, frame.time), frame.time
        others = (each for each in self._anchors if self._turn_from(each) > _SAME_POSE)
        self._anchors = [*others, _Anchor(face, self.view, self._reader.correction(self.view))]

    def _turn_from(self, anchor: _Anchor) -> float:
        return math.dist(anchor.face.pose, self.face.pose)

    def _expected(self, time: float) -> Array:
        (before, then), (placement, now) = self._before, self._now
        steps = min((time - now) / (now - then), 2) if now > then else 0
        momentum = math.exp((now - time) / _COASTING)
        expected: Array = placement + steps * momentum * (placement - before)
        return expected

    def _follow(self, frame: Frame, placement: Array) -> float:
        """Follow the face if that can be done, and tell how long the mesh can then wait.

        Every frame is measured against one that the mesh saw, so errors do not add up.
        """
        reader, anchor = self._reader, min(self._anchors, key=self._turn_from)
        for tolerance in _TOLERANCES:
            view = reader.view(frame.pixels, placement)
            nudge, alike = reader.follower.step(anchor.view.edges, view.edges, placement)
            placement = nudged(placement, nudge)
            if length(nudge) < tolerance:
                break
        else:
            return -math.inf
        waits = [seconds for least, seconds in _PATIENCE if alike >= least]
        if not waits:
            return -math.inf
        self.face = carried(anchor.face, anchor.view.placement, placement)
        self.view = self.followed = view
        self._now = _Moment(placement, frame.time)
        # A hand may have pulled the anchor askew, and since gone.
        askew = length(reader.correction(view) - anchor.correction) > _ASKEW
        return min(waits) if askew and math.hypot(*self.face.pose) < _FRONTAL else max(waits)
