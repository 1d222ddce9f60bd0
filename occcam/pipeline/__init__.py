"""From frames to recognised faces. This decides what runs when."""

from occcam.core import paths
from occcam.core.results import Face, Frame, Pixels
from occcam.faces.finder import among
from occcam.faces.landmarks import Landmarks
from occcam.gallery import Gallery
from occcam.pipeline.faces import as_face
from occcam.pipeline.opinions import Opinions
from occcam.pipeline.position import Position
from occcam.pipeline.search import Search
from occcam.pipeline.track import Track
from occcam.recognition.calibration import chosen
from occcam.recognition.scoring import match

MAX_FACES = 4
_NEARER = 1.3
_LOST_FOR = 2.0  # seconds in which a lost face can take up its track again


class Pipeline:
    def __init__(self, gallery: Gallery, *, error_rate: float, live: bool = False) -> None:
        self._gallery, self._error_rate, self._live = gallery, error_rate, live
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._size_wh = 0, 0
        self._opinions: Opinions | None = None
        self.refresh()

    @property
    def settled(self) -> bool:
        """False while some face is new or undecided, when more frames are worth their cost."""
        return all(track.settled for track in self._tracks)

    def refresh(self) -> None:
        """Follow changes to the gallery, and the verifier's coming and going."""
        changed = self._gallery.refresh()
        if paths.verifier_file().exists() != bool(self._opinions):
            self.close()
            self._opinions = None if self._opinions else Opinions(self._gallery, live=self._live)
        elif not changed:
            return
        elif self._opinions:
            self._opinions.reload()
        for track in self._tracks + self._lost:
            track.forget()

    def analyse(self, frame: Frame) -> list[Face]:
        """The faces in the next frame of a video, the largest first."""
        if frame.size_wh != self._size_wh:
            self._size_wh, self._tracks, self._lost = frame.size_wh, [], []
            self._search, self._time = Search(self._gallery.finder, frame), frame.time
        opinions = self._opinions if self._opinions and self._opinions.ready else None
        followed, self._tracks = self._tracks, []
        for track in followed:
            there = frame.time - track.last_seen < _LOST_FOR and track.position.advance(frame)
            met = [each for each in self._tracks if there and among(track.box, [each.box])]
            for other in met:  # either may have been dragged onto the other's face
                other.position.broken = True
            if there and not met:
                self._tracks.append(track)
            else:
                self._lost.append(track)
                self._search.hurry()
        self._lost = [track for track in self._lost if frame.time - track.last_seen < _LOST_FOR]
        boxes = [track.box for track in self._tracks]
        # With no room left, only a clearly nearer face takes the place of the farthest.
        least = _NEARER * min(box.width for box in boxes) if len(boxes) == MAX_FACES else 0
        for face in self._search.new_faces(frame, boxes, wider_than=least):
            self._tracks.append(self._track_for(frame, face))
        self._tracks.sort(key=lambda track: -track.box.area)
        del self._tracks[MAX_FACES:]
        self._time = frame.time
        return [track.observe(frame, opinions) for track in self._tracks]

    def identify(self, pixels: Pixels, faces: list[Landmarks] | None = None) -> list[Face]:
        """The faces in a still, the largest first. They may have been found already."""
        faces = self._gallery.finder.find(pixels) if faces is None else faces
        return [self._identify(pixels, face) for face in faces]

    def close(self) -> None:
        if self._opinions:
            self._opinions.close()

    def _track_for(self, frame: Frame, face: Landmarks) -> Track:
        position = Position(self._gallery.finder, self._gallery.reader, frame, face)
        for track in self._lost:
            if track.box.overlap(position.face.box) > 0:
                self._lost.remove(track)
                track.position = position
                return track
        # Its first frame stands for the time since the last, so a slow video gets names too.
        return Track(self._gallery, position, self._time, self._error_rate)

    def _identify(self, pixels: Pixels, face: Landmarks) -> Face:
        gallery = self._gallery
        reading, probe = gallery.reader.still(pixels, face)
        cosines = (
            self._opinions.ask(pixels, reading.view.camera).result() if self._opinions else None
        )
        found = match(gallery.model, probe, gallery.templates)
        scores = found.scores(gallery.model, cosines).levelled()
        entry = chosen(scores, self._error_rate) if probe.nameable(face.box) else None
        return as_face(gallery, face, reading, reading.occlusion_prob > 0.5, scores, entry, 0)
