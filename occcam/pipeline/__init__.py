"""From frames to recognised faces. This decides what runs when."""

from occcam import paths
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
from occcam.results import Face, Frame, Pixels

MAX_FACES = 4
_LOST_FOR = 2.0  # seconds in which a lost face can take up its track again


class Pipeline:
    def __init__(self, gallery: Gallery, *, error_rate: float, live: bool = False) -> None:
        self._gallery, self._error_rate, self._live = gallery, error_rate, live
        self._search = Search(gallery.finder)
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._shape: tuple[int, ...] = ()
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
        if frame.pixels.shape != self._shape:
            self._shape, self._tracks, self._lost = frame.pixels.shape, [], []
            self._search = Search(self._gallery.finder)
        opinions = self._opinions if self._opinions and self._opinions.ready else None
        faces: list[Face] = []
        followed, self._tracks = self._tracks, []
        for track in followed:
            there = frame.time - track.last_seen < _LOST_FOR and track.position.advance(frame)
            if there and not among(track.position.face.box, (face.box for face in faces)):
                self._tracks.append(track)
                faces.append(track.observe(frame, opinions, interrupted=False))
            else:
                self._lost.append(track)
                self._search.hurry()
        if len(faces) < MAX_FACES:
            found = self._search.new_faces(frame, [face.box for face in faces])
            for face in sorted(found, key=lambda each: -each.box.width)[: MAX_FACES - len(faces)]:
                track, resumed = self._track_for(frame, face)
                self._tracks.append(track)
                faces.append(track.observe(frame, opinions, interrupted=resumed))
        self._lost = [track for track in self._lost if frame.time - track.last_seen < _LOST_FOR]
        return sorted(faces, key=lambda face: -face.box.width * face.box.height)

    def identify(self, pixels: Pixels) -> list[Face]:
        """The faces in a still, the largest first."""
        return [self._identify(pixels, face) for face in self._gallery.finder.find(pixels)]

    def close(self) -> None:
        if self._opinions:
            self._opinions.close()

    def _track_for(self, frame: Frame, face: Landmarks) -> tuple[Track, bool]:
        position = Position(self._gallery.finder, self._gallery.reader, frame, face)
        for track in self._lost:
            if (
                frame.time - track.last_seen < _LOST_FOR
                and track.position.face.box.overlap(face.box) > 0
            ):
                self._lost.remove(track)
                track.position = position
                return track, True
        return Track(self._gallery, position, frame.time, self._error_rate), False

    def _identify(self, pixels: Pixels, face: Landmarks) -> Face:
        gallery, box = self._gallery, face.box
        reading, probe = gallery.reader.still(pixels, face)
        cosines = self._opinions and self._opinions.ask(pixels, reading.placement).result()
        found = match(gallery.model, probe, gallery.templates)
        scores = found.scores(gallery.model, cosines).levelled()
        entry = chosen(scores, self._error_rate) if probe.nameable(box) else None
        return as_face(gallery, face, box, reading, reading.chances > 0.5, scores, entry, 0)
