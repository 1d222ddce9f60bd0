"""From a face's landmarks to its aligned picture, its 2DPCA rows and its mask."""

from dataclasses import dataclass

from occcam.faces.alignment import Aligner, nudged
from occcam.faces.landmarks import Landmarks, five_points
from occcam.faces.resampling import cut, fit_similarity
from occcam.recognition import features, verifier
from occcam.recognition.model import OUTLINE_AXES, Model, affine, look
from occcam.recognition.scoring import Probe, circumstances
from occcam.results import Array, Pixels


@dataclass(frozen=True)
class Reading:
    placement: Array
    aligned: Pixels
    rows: Array
    look: Array
    chances: Array
    """That each row of each strip is hidden."""


class Reader:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.aligner = Aligner(model.sight.shape)

    def place(self, pixels: Pixels, face: Landmarks) -> Array:
        """The mesh's placement, corrected by what the pixels show: occluders pull a mesh askew."""
        placement = self.aligner.place(face)
        for refiner in self.model.sight.refiners:
            rows = self.model.sight.edges(features.edges(self.aligner.warp(pixels, placement)))
            placement = nudged(placement, affine(rows[..., :OUTLINE_AXES], refiner))
        return placement

    def read(self, pixels: Pixels, placement: Array) -> Reading:
        sight, aligned = self.model.sight, self.aligner.warp(pixels, placement)
        rows = sight.edges(features.edges(aligned))
        seen = look(rows, sight.colours(features.colours(aligned)))
        return Reading(placement, aligned, rows, seen, sight.occlusion(seen))

    def still(self, pixels: Pixels, face: Landmarks) -> tuple[Reading, Probe]:
        reading = self.read(pixels, self.place(pixels, face))
        return reading, self.probe(reading, reading.chances > 0.5, face)

    def probe(self, reading: Reading, hidden: Array, face: Landmarks) -> Probe:
        signature = self.model.matcher.sign(reading.rows, hidden)
        room = affine(reading.look, self.model.room)
        return Probe(signature, room, face.pose, circumstances(hidden, face.pose))


def verifier_crop(aligner: Aligner, pixels: Pixels, placement: Array) -> Pixels:
    to_picture = fit_similarity(verifier.POINTS, five_points(aligner.points(placement)))
    return cut(pixels, to_picture, (verifier.SIDE, verifier.SIDE))
