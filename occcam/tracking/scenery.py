"""Telling people from pictures on the wall."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from occcam.core.results import Box, Frame
from occcam.faces.landmarks import Landmarks
from occcam.tracking.config import SceneryConfig
from occcam.tracking.face import FaceTracker
from occcam.tracking.movement import MovementTest
from occcam.tracking.track import Track


@dataclass(eq=False)
class _Picture:
    sight: MovementTest
    test: MovementTest
    """The test that its face was failing. If that passes after all, it was a very still person."""


class SceneryJudge:
    """A face is a person's once it has moved, and must show that again whenever it is re-found.

    While nobody has moved, a portrait counts too, since that is how people try occcam without
    a camera. In a `recording` it may be smaller, and counts for good.
    """

    def __init__(self, config: SceneryConfig, *, recording: bool) -> None:
        self._config, self._recording, self._nobody_has_moved = config, recording, True
        self._pictures: deque[_Picture] = deque(maxlen=32)

    def may_skip(self, track: Track, now: float) -> bool:
        """Scenery is looked at ever more rarely."""
        if not (track.is_scenery and track.movement):
            return False
        still_s = track.seen_at - track.movement.began_at
        return now < track.seen_at + min(still_s / 30, self._config.rest_s)

    def suspect(self, track: Track, frame: Frame, face: Landmarks) -> None:
        """This face was found afresh, and may be a picture beside or behind the track's person."""
        config = self._config
        if track.is_person and not track.movement:
            same_size = face.box.width > 0.8 * track.box.width
            track.excused_until = frame.time + (
                config.grace_s if same_size else config.short_grace_s
            )
        track.movement = MovementTest(config, frame, face)

    def judge(self, track: Track, face: FaceTracker, frame: Frame, everyone: Sequence[Box]) -> None:
        """Set `is_person` and `is_scenery`. `everyone` has the boxes of all faces in view."""
        if face.frame is not frame:
            return
        config, now, test = self._config, frame.time, track.movement
        others = (each.sight for each in self._pictures if each.test is not test)
        if any(each.is_in_place(frame, track.box) for each in others):
            track.movement = test or MovementTest(config, frame, face.landmarks)
            track.is_person, track.is_scenery, track.excused_until = False, True, now
            return
        own = next((each for each in self._pictures if each.test is test), None)
        if test and test.began_at < now and test.has_moved(frame, face.landmarks, everyone):
            track.movement = test = None
            self._nobody_has_moved = False
            if own:
                self._pictures.remove(own)
        if not test:
            track.is_person, track.is_scenery = True, False
            return
        if not track.is_wanted:
            track.excused_until = min(track.excused_until, now + config.short_grace_s)
        still_s = now - test.began_at
        portrait = self._is_portrait(track.box, frame, everyone, still_s)
        track.is_person = portrait or now < track.excused_until
        track.is_scenery = not track.is_person and still_s > config.patience_s
        if track.is_scenery and still_s > config.remember_s and not own:
            self._pictures.append(_Picture(MovementTest(config, frame, face.landmarks), test))

    def _is_portrait(self, box: Box, frame: Frame, everyone: Sequence[Box], still_s: float) -> bool:
        if not self._nobody_has_moved or box.width < 0.75 * max(each.width for each in everyone):
            return False
        near = box.width >= self._config.portrait_fraction * min(frame.size_wh)
        if self._recording:
            return near or abs(box.centre[0] / frame.size_wh[0] - 0.5) < 0.2
        return near and still_s < self._config.portrait_s
