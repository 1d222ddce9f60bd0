"""The verifier's part in a score, and its fusion with 2DPCA's where a face is covered."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from occcam.core.results import Array, Pixels
from occcam.faces.alignment import Aligner
from occcam.faces.landmarks import five_points
from occcam.faces.resampling import cut, fit_similarity
from occcam.recognition.calibration import Calibration, pair_terms
from occcam.recognition.descriptor import Descriptor, conditions_of
from occcam.recognition.matching import unit_length
from occcam.verifier import sface

Network = Callable[[Pixels], Array]
"""The verifier: from a crop to a unit vector."""

# SFace does better, above all on turned and masked faces, with a little more of the head in view.
_POINTS = (sface.POINTS - (56, 70)) * 0.93 + (56, 70)
_MASK = np.column_stack(
    [(17, 43, 56, 69, 95, 89, 71, 41, 23), (68, 64, 60, 64, 68, 96, 111, 111, 96)]
)
_NEIGHBOURS = 16
_NO_ROWS_DEG = 60


class Wear(IntEnum):
    """The kinds of view that are enrolled and calibrated apart."""

    BARE = 0
    MASK = 1
    SUNGLASSES = 2

    @classmethod
    def of(cls, face: Descriptor) -> "Wear":
        eyes, mouth = face.conditions[:2].tolist()
        return cls.BARE if max(eyes, mouth) <= 0.5 else cls.MASK if mouth > eyes else cls.SUNGLASSES


def crop(aligner: Aligner, pixels: Pixels, camera: Array) -> Pixels:
    """The face as the verifier takes it."""
    to_picture = fit_similarity(_POINTS, five_points(aligner.points(camera)))
    return cut(pixels, to_picture, (sface.SIDE, sface.SIDE))


def in_each_wear(network: Network, face: Pixels, bare: Array) -> Array:
    """Wears x values: a crop's `bare` embedding, and its means with the face drawn covered.

    The covered ones are mirrored, which averages out some of the network's noise for nothing.
    """
    masked, shaded = cv2.flip(face, 1), cv2.flip(face, 1)
    cv2.fillPoly(masked, [_MASK], (215, 205, 195), cv2.LINE_AA)
    for centre in (38, 54), (74, 54):
        cv2.ellipse(shaded, centre, (15, 10), 0, 0, 360, (20, 20, 20), cv2.FILLED, cv2.LINE_AA)
    cv2.line(shaded, (19, 50), (93, 50), (20, 20, 20), 2)
    return unit_length(np.array([bare, bare + network(masked), bare + network(shaded)]))


def with_density(embeddings: Array, cohort: Array) -> Array:
    """Embeddings (... x values), each followed by its mean cosine with the closest of the cohort.

    This is the statistic of adaptive score normalisation (AS-norm). It is high for a poor picture,
    and for the kinds of face that the network tells apart least well.
    """
    density = np.sort(embeddings @ cohort.T)[..., -_NEIGHBOURS:].mean(axis=-1, keepdims=True)
    return np.concatenate([embeddings, density], axis=-1, dtype=np.float32)


def network_evidence(
    probe: Descriptor, templates: Array, embedding: Array, enrolled: Array
) -> tuple[Array, Array]:
    """The verifier's cosine with each person, and the terms that calibrate it.

    `embedding` and `enrolled` (people x (wears x values)) come `with_density`.
    """
    known = enrolled.reshape(len(enrolled), len(Wear), -1)[:, Wear.of(probe)]
    terms = pair_terms(
        np.append(probe.conditions, embedding[-1]),
        np.column_stack([conditions_of(templates), known[:, -1]]),
    )
    return known[:, :-1] @ embedding[:-1], terms


@dataclass(frozen=True)
class Fusion:
    """For one `Wear`: the verifier's calibration, and what 2DPCA adds to it."""

    calibration: Calibration
    row_weight: float
    """2DPCA's weight in a frontal face, where the verifier's is 1. It is 0 for a bare face."""
    correlation: float
    """Between strangers' two standardised scores."""

    def fused(self, network_z: Array, row_z: Array, turn_deg: float) -> Array:
        """The weighted sum, at unit variance for strangers. 2DPCA counts less as the head turns."""
        weight = self.row_weight * max(1 - (turn_deg / _NO_ROWS_DEG) ** 2, 0)
        spread = math.sqrt(1 + weight**2 + 2 * weight * self.correlation)
        z: Array = (network_z + weight * row_z) / spread
        return z


@dataclass(frozen=True)
class Verification:
    """What is learned about the verifier."""

    cohort: Array
    """Clusters x values: means of many people's embeddings each."""
    fusions: list[Fusion]
    """One for each `Wear`."""
    stranger_below: Array
    """As `Model.stranger_below`, for scores with the verifier."""
