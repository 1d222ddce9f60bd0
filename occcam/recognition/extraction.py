"""From a face's landmarks to its aligned picture, its 2DPCA rows and its mask."""

import math
from typing import NamedTuple

import numpy as np

from occcam.core.results import Array, Frame, Pixels
from occcam.faces.alignment import Aligner, apply_delta
from occcam.faces.landmarks import Landmarks, five_points
from occcam.faces.lucas_kanade import LucasKanadeAligner
from occcam.faces.resampling import cut, fit_similarity
from occcam.recognition import features
from occcam.recognition.descriptor import Descriptor, Probe, Quality, circumstances
from occcam.recognition.model import OUTLINE_AXES, Model, affine, look
from occcam.recognition.occlusion import covered
from occcam.verifier import sface


class AlignedFace(NamedTuple):
    """A face as one affine camera cuts it out of a picture."""

    camera: Array
    """4 x 2: see `Aligner`."""
    pixels: Pixels
    hog: Array
    """Histograms of oriented gradients, which reshape to `features.HOG_SHAPE`."""
    rows: Array
    """Their 2DPCA features: rows x strips x components."""

    @property
    def aligned(self) -> Pixels:
        return self.pixels

    @property
    def edges(self) -> Array:
        return self.hog


View = AlignedFace


class Reading(NamedTuple):
    view: View
    look: Array
    occlusion_prob: Array
    """That each row of each strip is hidden."""


class FeatureExtractor:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.aligner = Aligner(model.sight.shape)
        self.follower = LucasKanadeAligner(self.aligner, *features.HOG_SHAPE)

    def align(self, pixels: Pixels, landmarks: Landmarks) -> AlignedFace:
        return self.place(pixels, landmarks)

    def resample(self, frame: Frame, camera: Array) -> AlignedFace:
        return self.glimpse(frame, camera)

    def describe(
        self,
        aligned: AlignedFace,
        landmarks: Landmarks,
        size_wh: tuple[int, int],
        *,
        also_occluded: Array | None = None,
        masked: bool = True,
    ) -> Descriptor:
        """Find the occluded rows, and make the rest ready for matching.

        `size_wh` is the picture's. The rows `also_occluded` are left out of the match too, but
        are not reported as occluded. Without `masked`, no row is left out.
        """
        reading = self.read(aligned)
        occluded = reading.occlusion_prob > 0.5
        left_out = occluded if also_occluded is None else occluded | also_occluded
        probe = self.probe(reading, left_out & masked, landmarks)
        problem = None if probe.nameable(landmarks.box) else "too small or too much covered"
        quality = Quality(probe.signature.seen, math.hypot(*landmarks.pose), problem)
        return Descriptor(reading.occlusion_prob, occluded, covered(occluded), quality, probe)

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
