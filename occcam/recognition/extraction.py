"""From a face's landmarks to its aligned picture, its 2DPCA rows, its mask and its descriptor."""

import math

import cv2
import numpy as np

from occcam.core.results import Array, Box, Frame, Pixels
from occcam.faces.alignment import HEIGHT, UNIT, Aligner, apply_delta
from occcam.faces.landmarks import Landmarks
from occcam.recognition import features
from occcam.recognition.conditions import EYE_ROWS, conditions
from occcam.recognition.descriptor import Descriptor
from occcam.recognition.features import ROWS, STRIPS
from occcam.recognition.frontend import COARSE_AXES, coarse_rows
from occcam.recognition.frontend import AlignedFace as AlignedFace
from occcam.recognition.matching import cell_means, cell_visibility
from occcam.recognition.model import Model
from occcam.recognition.occlusion import covered, is_occluded, occluded_share
from occcam.recognition.quality import assess

# A surface counts in full down to the first share of its frontal size, and not below the second.
_FULL_SIZE, _EDGE_ON = 0.95, 0.45


class FeatureExtractor:
    """Aligns faces and describes them."""

    def __init__(self, model: Model) -> None:
        self.model, self._frontend, self._matcher = model, model.frontend, model.matcher
        self.aligner = Aligner(model.frontend.shape)
        surface = self.aligner.surface(*features.HOG_SHAPE[:2])
        self._surface = surface.reshape(-1, 4)
        slopes = np.gradient(surface[..., 2] * UNIT, HEIGHT / ROWS)[::-1]
        self._slopes = np.reshape(slopes, (2, -1))

    def align(self, pixels: Pixels, landmarks: Landmarks) -> AlignedFace:
        """By the mesh, and then by what the pixels show, since an occluder pulls a mesh askew."""
        camera = self.aligner.place(landmarks)
        face = self._frontend.measure(self.aligner.warp(pixels, camera), camera)
        for refiner in self._frontend.refiners:
            delta = face.rows[:, :COARSE_AXES].ravel() @ refiner[:-1] + refiner[-1]
            camera = apply_delta(camera, delta)
            face = self._frontend.measure(self.aligner.warp(pixels, camera), camera)
        return face

    def resample(self, frame: Frame, camera: Array) -> AlignedFace:
        """By a known camera: quicker and slightly noisier, for following a face in video."""
        return self._frontend.measure(self.aligner.resample(frame, camera), camera)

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

        Rows beyond the picture's `size_wh`, and those `also_occluded`, are left out of the match
        too, but are not reported as occluded. Without `masked`, no row is left out.
        """
        colour_rows = self._frontend.colour_rows(aligned)
        occlusion_prob = self.model.occlusion(coarse_rows(aligned.rows, colour_rows))
        left_out = is_occluded(occlusion_prob)
        outside = self._outside(aligned.camera, landmarks.box, size_wh)
        if outside is not None:
            left_out |= outside
            occlusion_prob[cv2.dilate(outside.view(np.uint8), np.ones((3, 1))) > 0] = 0
        if also_occluded is not None:
            left_out |= also_occluded
        left_out &= masked
        occluded, rows = is_occluded(occlusion_prob), aligned.rows * ~left_out.reshape(-1, 1)

        unhidden = cell_visibility(left_out)
        visible_fraction = float(unhidden @ self._matcher.cell_weights)
        visibility = unhidden * self._facing(aligned.camera)
        eyes, mouth = occluded_share(left_out, "eyes"), occluded_share(left_out, "mouth")
        turn_deg = math.hypot(*landmarks.pose)
        quality = assess(
            aligned.pixels,
            width_px=landmarks.box.width,
            turn_deg=turn_deg,
            visible_fraction=visible_fraction,
            brow_only=min(eyes, mouth) > 0.5,
            cut_off=outside is not None and 2 * outside.sum() > left_out.sum(),
        )
        spectacles = rows[EYE_ROWS].ravel() @ self.model.spectacles[:-1] + self.model.spectacles[-1]
        return Descriptor(
            occlusion_prob=occlusion_prob,
            occluded=occluded,
            covered=covered(occluded),
            quality=quality,
            cells=self._matcher.cells(rows, visibility),
            visibility=visibility,
            weights=visibility * self._matcher.cell_weights,
            conditions=conditions(
                aligned.pixels,
                landmarks.pose,
                eyes=eyes,
                mouth=mouth,
                hidden=1 - visible_fraction,
                spectacles=spectacles,
            ),
            pose=landmarks.pose,
        )

    def _facing(self, camera: Array) -> Array:
        """For each cell, from 1 to 0 as a turn foreshortens it and then hides it."""
        turn = camera[2] @ cv2.invert(camera[:2])[1]
        shown = (turn @ self._slopes + (1 - _EDGE_ON)) / (_FULL_SIZE - _EDGE_ON)
        rows = np.minimum(np.maximum(shown, 0), 1).reshape(ROWS * STRIPS, -1)
        facing: Array = np.square(cell_means(rows.sum(axis=1) / rows.shape[1]), dtype=np.float32)
        return facing

    def _outside(self, camera: Array, box: Box, size_wh: tuple[int, int]) -> Array | None:
        """The rows that reach beyond the picture; none for a face that is well inside it."""
        room = box.x, box.y, size_wh[0] - box.x - box.width, size_wh[1] - box.y - box.height
        if min(room) > box.width / 8:
            return None
        points = self._surface @ camera
        outside: Array = ((points < 0) | (points >= size_wh)).reshape(ROWS, STRIPS, -1).any(axis=2)
        return outside
