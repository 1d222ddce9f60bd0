"""Every head in view: starting tracks, carrying them on by face or body, and ending them."""

import itertools
import math
from functools import cached_property

from occcam.core.results import Box, Frame
from occcam.faces.finder import Finder, among
from occcam.faces.landmarks import Landmarks
from occcam.faces.lucas_kanade import LucasKanadeAligner
from occcam.recognition.extraction import FeatureExtractor
from occcam.recognition.features import HOG_SHAPE
from occcam.tracking.body import BodyTracker
from occcam.tracking.config import TrackingConfig
from occcam.tracking.detection import DetectionScheduler
from occcam.tracking.face import FaceTracker
from occcam.tracking.scenery import MovementTest
from occcam.tracking.segmenter import Segmenter

_numbers = itertools.count(1)


class Track:
    """One head. It is followed by its face or else by its body, or is missing for a moment."""

    def __init__(self, box: Box, time: float) -> None:
        self.number, self.box, self.seen_at = next(_numbers), box, time
        self.face: FaceTracker | None = None
        self.body: BodyTracker | None = None
        self.movement: MovementTest | None = None
        """Until the face has moved, after which it is known to be no picture."""
        self.excused_until = -math.inf
        """A person whose face was found afresh has until then to move."""
        self.is_person = False
        """Whether it counts as somebody who is here now."""
        self.is_scenery = False
        self.is_wanted = False
        """Whether to keep it when a crowd has too many faces."""
        self.broken_at = -math.inf
        """When the face last jumped or was found afresh, and so may have become another."""
        self.missing_at = -math.inf
        """When its place was last found empty."""

    def renumber(self) -> None:
        """Go on as a new track, since this has turned out to be somebody else."""
        self.number = next(_numbers)


class Tracker:
    """Follows the heads in one video. In a `recording`, one still portrait is a person."""

    def __init__(
        self,
        finder: Finder,
        extractor: FeatureExtractor,
        config: TrackingConfig,
        *,
        recording: bool,
    ) -> None:
        self._finder, self._extractor, self._config = finder, extractor, config
        self._aligner = LucasKanadeAligner(extractor.aligner, *HOG_SHAPE)
        self._recording, self._nobody_has_moved = recording, True
        self._size_wh, self._time = (0, 0), -math.inf
        self.tracks: list[Track] = []
        """The largest first."""

    def advance(self, frame: Frame, *, afresh: bool = False) -> None:
        config = self._config
        gap_s, self._time = frame.time - self._time, frame.time
        if afresh or frame.size_wh != self._size_wh or not 0 <= gap_s <= config.gap_s:
            self._size_wh, self.tracks = frame.size_wh, []
            self._detection = DetectionScheduler(self._finder, frame, config.detection)
        for track in sorted(self.tracks, key=lambda each: not each.is_person):
            self._follow_face(track, frame, after_gap=gap_s > config.missing_s)
        self._detection.watch(frame)
        self._take_new_faces(frame)
        for track in self.tracks:
            if track.face:
                self._judge_movement(track, track.face, frame.time)
            else:
                self._follow_body(track, frame)
        self.tracks = [
            track
            for track in sorted(self.tracks, key=lambda each: -each.box.area)
            if track.face or (track.body and frame.time <= track.seen_at + config.missing_s)
        ]

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter()

    def _faces(self) -> list[Track]:
        return [track for track in self.tracks if track.face]

    def _follow_face(self, track: Track, frame: Frame, *, after_gap: bool) -> None:
        face = track.face
        if not face or (track.is_scenery and frame.time < self._next_look_at_scenery(track)):
            return
        last = face.frame
        if (
            after_gap
            and track.is_person
            and not self._body_of(track, last, frame).is_found(frame.time)
        ):
            track.missing_at = frame.time
        if face.advance(frame):
            box = face.landmarks.box
            others = (each for each in self._faces() if each.seen_at == frame.time)
            met = [each for each in others if each is not track and among(box, [each.box])]
            for other in met:  # either may have been dragged onto the other's face
                other.broken_at = frame.time if track.is_person else other.broken_at
            if not met:
                if face.hopped:
                    self._test_movement(track, frame, face.landmarks)
                track.box, track.seen_at = box, frame.time
                track.broken_at = frame.time if after_gap or face.jumped else track.broken_at
                return
        track.face, track.seen_at = None, frame.time
        if track.is_person:
            track.body = self._body_of(track, last, frame)
        self._detection.force_full_scan()

    def _body_of(self, track: Track, last: Frame, frame: Frame) -> BodyTracker:
        return BodyTracker(self._segmenter, self._config.body, last, track.box, frame)

    def _next_look_at_scenery(self, track: Track) -> float:
        still_s = track.seen_at - track.movement.began_at if track.movement else 0
        return track.seen_at + min(still_s / 30, self._config.scenery.rest_s)

    def _take_new_faces(self, frame: Frame) -> None:
        faces = self._faces()
        pictures = [track.box for track in faces if track.is_scenery]
        known = [track.box for track in faces if not track.is_scenery]
        people = [track.box for track in faces if track.is_person]
        for landmarks in self._detection.new_faces(frame, known, people, pictures):
            hidden = [t for t in faces if t.is_scenery and among(landmarks.box, [t.box])]
            self.tracks = [track for track in self.tracks if track not in hidden]
            self._give_face(self._track_near(landmarks.box, frame.time), frame, landmarks)
        by_claim = sorted(self._faces(), key=lambda t: (t.is_wanted, not t.is_scenery, t.box.area))
        for track in by_claim[: -self._config.max_faces]:
            self.tracks.remove(track)

    def _track_near(self, box: Box, now: float) -> Track:
        """The track that has lost its face there, or a new one."""

        def distance(track: Track) -> float:
            alike = 0.5 < box.width / track.box.width < 2
            return math.dist(box.centre, track.box.centre) / track.box.width if alike else math.inf

        nearest = min((track for track in self.tracks if track.body), key=distance, default=None)
        if nearest and distance(nearest) < 1.5:
            return nearest
        self.tracks.append(Track(box, now))
        return self.tracks[-1]

    def _give_face(self, track: Track, frame: Frame, landmarks: Landmarks) -> None:
        track.face = FaceTracker(
            self._finder, self._extractor, self._aligner, self._config.face, frame, landmarks
        )
        self._test_movement(track, frame, landmarks)
        track.body, track.box = None, landmarks.box
        track.seen_at = track.broken_at = frame.time

    def _test_movement(self, track: Track, frame: Frame, face: Landmarks) -> None:
        """A face that is found afresh may be a picture, unless it is in a named one's place."""
        config = self._config.scenery
        if track.is_person and not track.movement:
            likely = face.box.width > 0.8 * track.box.width
            track.excused_until = frame.time + (config.grace_s if likely else config.short_grace_s)
        track.movement = MovementTest(config, frame, face)

    def _judge_movement(self, track: Track, face: FaceTracker, now: float) -> None:
        test, everyone = track.movement, [each.box for each in self._faces()]
        due = test and test.began_at < face.frame.time == now
        if test and due and test.has_moved(face.frame, face.landmarks, everyone):
            track.movement = test = None
            self._nobody_has_moved = False
        still_s = now - test.began_at if test else 0
        if not track.is_wanted and test:
            track.excused_until = min(track.excused_until, now + self._config.scenery.short_grace_s)
        track.is_person = not test or now < track.excused_until or self._is_portrait(track, still_s)
        track.is_scenery = not track.is_person and still_s > self._config.scenery.patience_s

    def _is_portrait(self, track: Track, still_s: float) -> bool:
        """Whether this is the subject of a video in which nothing moves, as made for a trial."""
        config, (width, height) = self._config.scenery, self._size_wh
        largest = max(each.box.width for each in self._faces())
        if not self._nobody_has_moved or track.box.width < 0.75 * largest:
            return False
        near = track.box.width >= config.portrait_fraction * min(width, height)
        if self._recording:
            return near or abs(track.box.centre[0] / width - 0.5) < 0.2
        return near and still_s < config.portrait_s

    def _follow_body(self, track: Track, frame: Frame) -> None:
        if not (body := track.body):
            return
        body.advance(frame, self._detection.thumbnail)
        found = body.is_found(frame.time) and not among(body.box, (t.box for t in self._faces()))
        if found:
            track.box, track.seen_at = body.box, frame.time
        else:
            track.missing_at, track.excused_until = frame.time, -math.inf
        track.is_person = found and body.is_moving(frame.time)
