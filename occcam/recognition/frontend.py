"""From an aligned picture to its 2DPCA rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from occcam.core.results import Array, Pixels
from occcam.recognition import features
from occcam.recognition.twodpca import TwoDPCA

COARSE_AXES = 14
"""The leading components of the gradients, which suffice for all but telling people apart."""


class AlignedFace(NamedTuple):
    """A face as one affine camera cuts it out of a picture."""

    camera: Array
    """4 x 2: see `Aligner`."""
    pixels: Pixels
    hog: Array
    """Histograms of oriented gradients, of `features.HOG_SHAPE`."""
    rows: Array
    """Their 2DPCA features: (rows x strips) x components."""


@dataclass(frozen=True)
class Frontend:
    """What is learned for taking a face to its rows."""

    shape: Array
    """The mean face mesh, in the aligned picture's pixels."""
    gradients: TwoDPCA
    colours: TwoDPCA
    refiners: list[Array]
    """Each maps the coarse rows to a correction of the camera. Its last row is a bias."""

    def measure(self, pixels: Pixels, camera: Array) -> AlignedFace:
        """From pixels that are aligned already."""
        hog = features.gradient_histograms(pixels)
        rows = self.gradients.transform(features.gradient_rows(hog)[None])[0]
        return AlignedFace(camera, pixels, hog, rows)

    def colour_rows(self, face: AlignedFace) -> Array:
        rows: Array = self.colours.transform(features.colour_rows(face.pixels)[None])[0]
        return rows


def coarse_rows(rows: Array, colour_rows: Array) -> Array:
    """What the occlusion network sees."""
    return np.concatenate([rows[..., :COARSE_AXES], colour_rows], axis=-1)
