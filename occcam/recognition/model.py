"""The default model: all that is learned from training faces, and its file."""

import hashlib
import io
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from occcam.core.results import Array
from occcam.recognition import archive
from occcam.recognition.calibration import Scale, Verified
from occcam.recognition.matching import Matcher
from occcam.recognition.occlusion import OcclusionNet
from occcam.recognition.twodpca import Projection

OUTLINE_AXES = 14
"""The leading axes of the edges, which suffice for all but telling people apart."""


@dataclass(frozen=True)
class Sight:
    """What takes a face to its rows and its mask."""

    shape: Array
    """The mean face mesh."""
    edges: Projection
    refiners: list[Array]
    """Each maps the rows to a correction of the alignment."""
    colours: Projection
    occlusion: OcclusionNet


@dataclass(frozen=True)
class Model:
    sight: Sight
    matcher: Matcher
    cohort: Array
    """Faces x cells x values: the crowd against which every likeness is measured."""
    room: Array
    """Maps a face's look to a code for its light and camera; alike codes flatter strangers."""
    scale: Scale
    verified: list[Verified]
    """One if the model was trained with the verifier."""

    @property
    def same_face(self) -> float:
        """The `Descriptor.similarity` above which two frames of one sitting show one person."""
        return 0.43

    @property
    def template_size(self) -> int:
        return int(self.cohort[0].size + self.room.shape[1])


def look(edge_rows: Array, colour_rows: Array) -> Array:
    return np.concatenate([edge_rows[..., :OUTLINE_AXES], colour_rows], axis=-1)


def affine(values: Array, matrix: Array) -> Array:
    """The values times a matrix whose last row is a bias."""
    result: Array = values.ravel() @ matrix[:-1] + matrix[-1]
    return result


@cache
def built_in() -> tuple[Model, str]:
    """The model in the package, and the hash under which its templates are cached."""
    content = (files(__package__) / "built_in.npz").read_bytes()
    return archive.unpack(io.BytesIO(content), Model), hashlib.sha256(content).hexdigest()
