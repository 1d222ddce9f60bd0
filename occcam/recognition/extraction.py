"""From a face's landmarks to its aligned picture, its 2DPCA rows and its mask."""

from typing import NamedTuple

import numpy as np

from occcam.core.results import Array, Frame, Pixels
from occcam.faces.alignment import Aligner, apply_delta
from occcam.faces.landmarks import Landmarks, five_points
from occcam.faces.lucas_kanade import LucasKanadeAligner
from occcam.faces.resampling import cut, fit_similarity
from occcam.recognition import features
from occcam.recognition.model import OUTLINE_AXES, Model, affine, look
from occcam.recognition.scoring import Probe, circumstances
from occcam.verifier import sface


class View(NamedTuple):
    """A face as one camera cuts it out of a picture."""

    camera: Array
    aligned: Pixels
    edges: Array
    rows: Array


class Reading(NamedTuple):
    view: View
    look: Array
    occlusion_prob: Array
    """That each row of each strip is hidden."""


class FeatureExtractor:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.aligner = Aligner(model.sight.shape)
        self.follower = LucasKanadeAligner(self.aligner, *features.EDGE_MAP)

    def view(self, pixels: Pixels, camera: Array) -> View:
        return self._measured(camera, self.aligner.warp(pixels, camera))

    def glimpse(self, frame: Frame, camera: Array) -> View:
        """A quicker and slightly noisier view, for the frames in which a face is only followed."""

        def warp(channels: Array, scale: tuple[float, float]) -> Array:
            return self.aligner.warp(channels, camera * np.array(scale, np.float32), rough=True)

        return self._measured(camera, frame.resampled(warp))

    def place(self, pixels: Pixels, face: Landmarks) -> View:
        """By the mesh, corrected by what the pixels show: occluders pull a mesh askew."""
        view = self.view(pixels, self.aligner.place(face))
        for refiner in self.model.sight.refiners:
            delta = affine(view.rows[..., :OUTLINE_AXES], refiner)
            view = self.view(pixels, apply_delta(view.camera, delta))
        return view

    def read(self, view: View) -> Reading:
        sight = self.model.sight
        seen = look(view.rows, sight.colours(features.colours(view.aligned)))
        return Reading(view, seen, sight.occlusion(seen))

    def still(self, pixels: Pixels, face: Landmarks) -> tuple[Reading, Probe]:
        reading = self.read(self.place(pixels, face))
        return reading, self.probe(reading, reading.occlusion_prob > 0.5, face)

    def probe(self, reading: Reading, hidden: Array, face: Landmarks) -> Probe:
        signature = self.model.matcher.sign(reading.view.rows, hidden)
        room = affine(reading.look, self.model.room)
        return Probe(signature, room, face.pose, circumstances(hidden, face.pose))

    def _measured(self, camera: Array, aligned: Pixels) -> View:
        edges = features.edges(aligned)
        return View(camera, aligned, edges, self.model.sight.edges(edges))


def verifier_crop(aligner: Aligner, pixels: Pixels, camera: Array) -> Pixels:
    to_picture = fit_similarity(sface.POINTS, five_points(aligner.points(camera)))
    return cut(pixels, to_picture, (sface.SIDE, sface.SIDE))
