"""Putting what is known of a face into the result that the rest of occcam sees."""

from occcam.core.results import Array, Face, Verdict
from occcam.faces.landmarks import Landmarks
from occcam.gallery import Gallery
from occcam.recognition.extraction import Reading
from occcam.recognition.occlusion import covered


def as_face(
    gallery: Gallery,
    face: Landmarks,
    reading: Reading,
    hidden: Array,
    scores: Array,
    entry: int | None,
    track: int,
) -> Face:
    closest = int(scores.argmax()) if len(scores) else None
    yaw, pitch = face.pose
    return Face(
        box=face.box,
        name=None if entry is None else gallery.people[entry].name,
        closest=None if closest is None else gallery.people[closest].name,
        score=0.0 if closest is None else float(scores[closest if entry is None else entry]),
        mask=hidden,
        covered=covered(hidden),
        track=track,
        verdict=Verdict.STRANGER if entry is None else Verdict.NAMED,
        yaw=yaw,
        pitch=pitch,
        aligned=reading.view.aligned,
        grid=gallery.reader.aligner.grid(reading.view.camera),
    )
