"""Every head in view: starting tracks, carrying them on by face or body, and ending them."""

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
from occcam.tracking.scenery import SceneryJudge
from occcam.tracking.segmenter import Segmenter
from occcam.tracking.track import Track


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
        self._scenery = SceneryJudge(config.scenery, recording=recording)
        self._size_wh, self._time = (0, 0), -math.inf
        self.tracks: list[Track] = []
        """The largest first."""

    def advance(self, frame: Frame, *, afresh: bool = False) -> None:
        config = self._config
        gap_s, self._time = frame.time - self._time, frame.time
        afresh |= frame.size_wh != self._size_wh or gap_s < 0
        if afresh or gap_s > config.gap_s:
            self._size_wh = frame.size_wh
            self._detection = DetectionScheduler(self._finder, frame, config.detection)
            self.tracks = [track for track in self.tracks if not (afresh or track.is_scenery)]
            for track in self.tracks:
                track.lose(frame.time)
        for track in sorted(self.tracks, key=lambda each: not each.is_person):
            self._follow_face(track, frame, after_gap=gap_s > config.missing_s)
        self._detection.watch(frame)
        self._take_new_faces(frame)
        for track in self.tracks:
            if track.face:
                self._scenery.judge(track, track.face, frame, [t.box for t in self._faces()])
            else:
                self._follow_body(track, frame)
        self.tracks = [
            track
            for track in sorted(self.tracks, key=lambda each: -each.box.area)
            if track.face or frame.time <= track.seen_at + config.missing_s
        ]

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter()

    def _faces(self) -> list[Track]:
        return [track for track in self.tracks if track.face]

    def _follow_face(self, track: Track, frame: Frame, *, after_gap: bool) -> None:
        face = track.face
        if not face or self._scenery.may_skip(track, frame.time):
            return
        last = face.frame
        if after_gap and track.is_person and not self._body_of(track, last, frame).is_found:
            track.missing_at = frame.time
        if face.advance(frame):
            box = face.landmarks.box
            others = (each for each in self._faces() if each.seen_at == frame.time)
            met = [each for each in others if each is not track and among(box, [each.box])]
            for other in met:  # either may have been dragged onto the other's face
                other.broken_at = frame.time if track.is_person else other.broken_at
            if not met:
                if face.hopped:
                    self._scenery.suspect(track, frame, face.landmarks)
                track.box, track.seen_at = box, frame.time
                track.broken_at = frame.time if after_gap or face.jumped else track.broken_at
                return
        track.face, track.seen_at = None, frame.time
        if track.is_person or track.is_wanted:
            track.body = self._body_of(track, last, frame)
        else:
            self.tracks.remove(track)
        self._detection.force_full_scan()

    def _body_of(self, track: Track, last: Frame, frame: Frame) -> BodyTracker:
        others = [each.box for each in self._faces() if each is not track]
        return BodyTracker(self._segmenter, self._config.body, last, track.box, frame, others)

    def _take_new_faces(self, frame: Frame) -> None:
        faces = self._faces()
        pictures = [track.box for track in faces if track.is_scenery]
        known = [track.box for track in faces if not track.is_scenery]
        people = [track.box for track in faces if track.is_person]
        for landmarks in self._detection.new_faces(frame, known, people, pictures):
            hidden = [t for t in faces if t.is_scenery and among(landmarks.box, [t.box])]
            self.tracks = [track for track in self.tracks if track not in hidden]
            self._give_face(self._track_near(landmarks.box), frame, landmarks)
        by_claim = sorted(self._faces(), key=lambda t: (t.is_wanted, not t.is_scenery, t.box.area))
        for track in by_claim[: -self._config.max_faces]:
            self.tracks.remove(track)

    def _track_near(self, box: Box) -> Track:
        """The track that has lost its face there, or a new one."""

        def distance(track: Track) -> float:
            alike = 0.5 < box.width / track.box.width < 2
            return math.dist(box.centre, track.box.centre) / track.box.width if alike else math.inf

        nearest = min((each for each in self.tracks if not each.face), key=distance, default=None)
        if nearest and distance(nearest) < 1.5:
            return nearest
        self.tracks.append(Track(box, self._time))
        return self.tracks[-1]

    def _give_face(self, track: Track, frame: Frame, landmarks: Landmarks) -> None:
        track.face = FaceTracker(
            self._finder, self._extractor, self._aligner, self._config.face, frame, landmarks
        )
        self._scenery.suspect(track, frame, landmarks)
        track.body, track.box = None, landmarks.box
        track.seen_at = track.broken_at = frame.time

    def _follow_body(self, track: Track, frame: Frame) -> None:
        if not (body := track.body):
            return
        faces = [each.box for each in self._faces()]
        body.advance(frame, self._detection.thumbnail, faces)
        # Once the place has been empty, a silhouette beside a near face is that face's.
        empty = track.missing_at >= track.seen_at
        taken = empty and any(map(body.is_as_near, faces))
        found = body.is_found and not taken and not among(body.box, faces)
        if found:
            track.box, track.seen_at = body.box, frame.time
        else:
            track.missing_at, track.excused_until = frame.time, -math.inf
        track.is_person = found and body.still_s < self._config.body.motionless_s
