"""One face in one picture, ready to be compared with others or kept as a template."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occcam.core.results import Array
from occcam.recognition.conditions import CONDITIONS
from occcam.recognition.matching import CELLS, TWINS
from occcam.recognition.quality import Quality as Quality

TEMPLATE_EXTRAS = CELLS + CONDITIONS + 2

_LEAST_SHARED = 0.1
_HALVING_DEG = 30.0  # so great a change of pose halves the similarity of any two frames


@dataclass(frozen=True)
class Descriptor:
    """What 2DPCA makes of a face: its mask, its cells, and how good a view it is."""

    occlusion_prob: Array
    """Rows x strips: the probability that each is occluded."""
    occluded: Array
    covered: tuple[str, ...]
    quality: Quality
    cells: Array
    """Cells x values: unit vectors that tell people apart."""
    visibility: Array
    """For each cell, from 0 where it is hidden or turned away to 1."""
    weights: Array
    """Each cell's visibility times its share of what tells people apart."""
    conditions: Array
    """What the calibration needs to know of this view."""
    pose: tuple[float, float]

    @cached_property
    def template(self) -> Array:
        """The face as a flat vector, to keep. The mean of several frames' is a template too."""
        cells = (self.cells * self.visibility[:, None]).ravel()
        return np.concatenate(
            [cells, self.visibility, self.conditions, self.pose], dtype=np.float32
        )

    def compare(self, templates: Array) -> tuple[Array, Array]:
        """Partial matching against templates x values: the paper's Eq. 11, with cosines.

        It gives the weighted sum of the cells' cosines, and the weight of the cells that both show.
        The face is compared as it is and mirrored, and the closer counts three quarters. So a
        mirrored selfie serves as well as a photograph, and one cheek stands in for the other.
        The two weights are mixed likewise, whichever way round was closer.
        """
        size = self.cells.size
        cells = (self.cells * self.weights[:, None]).take(_BOTH_WAYS, axis=0).reshape(2, size)
        agreement = templates[:, :size] @ cells.T
        shared = templates[:, size : size + CELLS] @ self.weights[_BOTH_WAYS].T
        return np.sort(agreement) @ _FARTHER_CLOSER, np.sort(shared) @ _FARTHER_CLOSER

    def similarity(self, templates: Array) -> Array:
        """To each template of the same sitting; see `Model.same_face`.

        It is the mean cosine over the cells that both show, raised to allow for a change of pose.
        It is NaN where they share too few.
        """
        cells = templates[:, : self.cells.size].reshape(-1, *self.cells.shape)
        lengths = np.sqrt(np.einsum("tcv,tcv->tc", cells, cells))
        shown = lengths > 0.2
        cosines = np.einsum("tcv,cv->tc", cells, self.cells) * shown / (lengths + 1e-6)
        shared = shown @ self.weights
        turns = [math.dist(pose, self.pose) for pose in templates[:, -2:].tolist()]
        allowance = [1 - min(turn / _HALVING_DEG, 1) / 2 for turn in turns]
        similarity: Array = (
            cosines @ self.weights / np.where(shared < _LEAST_SHARED, np.nan, shared * allowance)
        )
        return similarity


def conditions_of(templates: Array) -> Array:
    """Templates x conditions."""
    return templates[:, -2 - CONDITIONS : -2]


_BOTH_WAYS = np.array([np.arange(CELLS), TWINS])
_FARTHER_CLOSER = np.array([0.25, 0.75], np.float32)
