"""A frame's one pass through tracking and identity."""

from occcam.core.results import Analysis, Face, Frame, Subject, Verdict
from occcam.faces.finder import SURE, Finder
from occcam.faces.orientation import Orientation
from occcam.gallery.gallery import Gallery
from occcam.identity.config import IdentityConfig
from occcam.identity.machine import TOO_BRIEF, Identity
from occcam.recognition.occlusion import covered
from occcam.tracking.config import TrackingConfig
from occcam.tracking.face import FaceTracker
from occcam.tracking.track import Track
from occcam.tracking.tracker import Tracker


class VideoAnalyzer:
    """Analyses the frames of one video, in order. `Recognizer.video` makes one."""

    def __init__(
        self,
        finder: Finder,
        gallery: Gallery,
        *,
        recording: bool,
        rotate: int | None = None,
        tracking: TrackingConfig | None = None,
        identity: IdentityConfig | None = None,
    ) -> None:
        self._gallery, self._snapshot = gallery, gallery.snapshot
        self._config, self._orientation = identity or IdentityConfig(), Orientation(finder, rotate)
        extractor = gallery.scorer.extractor
        self._tracker = Tracker(
            finder, extractor, tracking or TrackingConfig(), recording=recording
        )
        self._identities: dict[Track, Identity] = {}
        self.is_settled = True
        """False while some face is new or in doubt, when more frames are worth their cost."""

    def analyse(self, frame: Frame) -> Analysis:
        degrees, frame = self._orientation.degrees, self._orientation.upright(frame)
        self._tracker.advance(frame, afresh=degrees != self._orientation.degrees)
        tracks = self._tracker.tracks
        self._identities = {t: each for t, each in self._identities.items() if t in tracks}
        if self._snapshot is not self._gallery.snapshot:
            self._snapshot = self._gallery.snapshot
            for each in self._identities.values():
                each.follow(self._snapshot)

        analysis, self.is_settled = Analysis(frame, [], []), True
        for track in tracks:
            if track.is_person and track not in self._identities:
                self._identities[track] = Identity(track, self._snapshot, self._config)
            identity, face = self._identities.get(track) if track.is_person else None, None
            if track.face:
                if identity:
                    track.face.is_doubted = identity.update(track.face)
                    if identity.person or track.face.landmarks.presence >= SURE:
                        self._orientation.confirm(track.face.landmarks)
                self.is_settled &= not identity.is_hurried if identity else track.is_scenery
                analysis.faces.append(face := self._face(track, track.face, identity))
            held = self._identities.get(track)
            track.is_wanted = bool(held and held.person) and not track.is_scenery
            if identity:
                analysis.subjects.append(_subject(track, identity, face))
        return analysis

    def _face(self, track: Track, face: FaceTracker, identity: Identity | None) -> Face:
        reason: str | None
        verdict, reason = Verdict.UNCLEAR, TOO_BRIEF
        if identity:
            verdict, reason = identity.verdict, identity.reason
        elif track.is_scenery:
            verdict, reason = Verdict.SCENERY, "it does not move, so it may be a picture"
        person = identity.person if identity and verdict is Verdict.NAMED else None
        mask = face.mask.hidden
        return Face(
            box=track.box,
            name=person.name if person else None,
            closest=identity.closest.name if identity and identity.closest else None,
            score=identity.score if identity else 0.0,
            mask=mask,
            covered=covered(mask),
            track=track.number,
            yaw=face.landmarks.pose[0],
            pitch=face.landmarks.pose[1],
            aligned=face.aligned.pixels,
            grid=self._gallery.scorer.extractor.aligner.grid(face.aligned.camera),
            verdict=verdict,
            reason=reason,
            threshold=identity.threshold if identity else 0.0,
        )


def _subject(track: Track, identity: Identity, face: Face | None) -> Subject:
    if identity.is_suspect:
        return Subject(track.next_number, track.box, None, Verdict.UNCLEAR, face)
    name = identity.person.name if identity.person else None
    verdict = Verdict.NAMED if name else identity.verdict
    still_s = track.body.still_s if track.body else 0
    return Subject(track.number, track.box, name, verdict, face, still_s)
