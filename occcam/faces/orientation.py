"""Turning the frames of a camera that is mounted upside down or on its side."""

import math

import numpy as np

from occcam.core.results import Frame
from occcam.faces.finder import SURE, Finder, roll, turned
from occcam.faces.landmarks import Landmarks
from occcam.faces.motion import Thumbnail

_QUICK_S = 0.25  # the wait between looks, while nobody has shown which way is up
_SLOW_S = 8.0  # the wait afterwards, or when looks keep finding no face
_BACK_OFF, _RECOVERY = 1.5, 1.2
_PATIENCE_S = 20.0  # faces must disagree with a confirmed turn for this long
_LEAN_DEG = 22  # a head further than this from a quarter turn is merely tilted
_LARGE_FACE_SHARE = 0.2  # of the picture's shorter side: somebody at the desk, not a poster
_CHANGE_LEVELS = 9
_MOVED_SHARE = 0.03  # of a face's box


class Orientation:
    """Brings the frames of one video upright, by `rotate` degrees clockwise or as faces show.

    Without `rotate` it looks for a face, any way up, when the scene has changed. Two looks in a
    row that agree turn the picture. Once a moving face has confirmed a turn, it takes many
    seconds to overrule it, so that a head laid on the desk does not. A face that does not move
    may be a poster: it counts only until a moving one is seen, and in a still room only if large.
    """

    def __init__(self, finder: Finder, rotate: int | None) -> None:
        self.degrees = rotate or 0
        """The clockwise turn that `upright` now applies."""
        self._finder, self._is_pinned = finder, rotate is not None
        self._is_confirmed = False
        self._other_turn: tuple[int, float] | None = None  # one that faces ask for, and since when
        self._thumbnail: Thumbnail | None = None
        self._has_looked = False
        self._now = self._waiting_since = -math.inf
        self._wait_s = _QUICK_S

    def upright(self, frame: Frame) -> Frame:
        """The frame as it should be analysed. Call it on every frame, in order."""
        self._now = frame.time
        if not self._is_pinned and self._now >= self._waiting_since + self._wait_s:
            self._waiting_since = self._now
            self._look(frame)
        return Frame(turned(frame.pixels, self.degrees), frame.time) if self.degrees else frame

    def confirm(self, face: Landmarks) -> None:
        """Spare the looks, as a person's face in the last frame is recognised or plain to see."""
        # In a turned picture it proves nothing: a poster may have caused the turn.
        if not self.degrees and abs(roll(face)) < _LEAN_DEG:
            self._is_confirmed, self._other_turn = True, None
            self._waiting_since, self._wait_s = self._now, _SLOW_S

    def _look(self, frame: Frame) -> None:
        before, self._thumbnail = self._thumbnail, (now := Thumbnail(frame))
        if before is None or before.grey.shape != now.grey.shape:
            return
        moved = now.changed_since(before, _CHANGE_LEVELS)
        if self._has_looked and not self._other_turn and not moved.any():
            if not self._is_confirmed:
                self._wait_s = max(self._wait_s / _RECOVERY, _QUICK_S)
            return
        self._has_looked = True
        faces = self._finder.find(frame.pixels)
        moving = [face for face in faces if np.mean(moved[now.region(face.box)]) > _MOVED_SHARE]
        if moving or self._is_confirmed:
            voters = moving
        else:
            least_width = 0 if moved.any() else _LARGE_FACE_SHARE * min(frame.size_wh)
            voters = [face for face in faces if face.box.width > least_width]
        turns = [turn for turn in map(_turn, voters) if turn is not None]
        if any(face.presence >= SURE and _turn(face) == self.degrees for face in moving):
            self._is_confirmed = True
        self._count_votes(turns)

    def _count_votes(self, turns: list[int]) -> None:
        """Take the turns that one look's faces ask for, the largest face's first."""
        if not turns or self.degrees in turns:
            self._other_turn = None
            slower = min(_BACK_OFF * self._wait_s, _SLOW_S)
            self._wait_s = _SLOW_S if self._is_confirmed else slower
            return
        if not self._is_confirmed:
            self._wait_s = _QUICK_S
        if not self._other_turn or self._other_turn[0] != turns[0]:
            self._other_turn = turns[0], self._now
        elif not self._is_confirmed or self._now >= self._other_turn[1] + _PATIENCE_S:
            self.degrees, self._other_turn = turns[0], None


def _turn(face: Landmarks) -> int | None:
    """The clockwise quarter turn, in degrees, that brings a face upright, if one does."""
    quarters = round(-roll(face) / 90)
    return 90 * quarters % 360 if abs(roll(face) + 90 * quarters) < _LEAN_DEG else None
