"""What is known of one face in one picture, ready to be matched or kept."""

from dataclasses import dataclass

import numpy as np

from occcam.core.results import Array, Box
from occcam.recognition.matching import Signature
from occcam.recognition.occlusion import hidden_share

LEAST_SEEN = 0.2
"""The share of what tells people apart that must be visible for a name."""
LEAST_WIDTH = 36
"""Pixels across a face, for a name."""

_PROFILE = 45  # degrees


@dataclass(frozen=True)
class Probe:
    """One face in one picture, ready to be matched or kept."""

    signature: Signature
    room: Array
    pose: tuple[float, float]
    circumstances: Array

    @property
    def turn(self) -> float:
        return float(self.circumstances[1])

    @property
    def template(self) -> Array:
        return np.concatenate([self.signature.known.ravel(), self.room])

    def nameable(self, box: Box) -> bool:
        brow_only = min(self.circumstances[2:]) > 0.5  # both eyes and mouth are hidden
        return self.signature.seen >= LEAST_SEEN and box.width >= LEAST_WIDTH and not brow_only


def circumstances(hidden: Array, pose: tuple[float, float]) -> Array:
    """A constant; the turn, from 0 to 1 for a profile; and how hidden the eyes and mouth are."""
    turn = min((pose[0] ** 2 + pose[1] ** 2) / _PROFILE**2, 1)
    return np.array([1, turn, hidden_share(hidden, "eyes"), hidden_share(hidden, "mouth")])


@dataclass(frozen=True)
class Quality:
    """How good a view of a face is."""

    visible_fraction: float
    """The share of what tells people apart that is in view."""
    turn_deg: float
    problem: str | None
    """Why no name may be given from this view at all."""


@dataclass(frozen=True)
class Descriptor:
    occlusion_prob: Array
    """Rows x strips: the probability that each is occluded."""
    occluded: Array
    covered: tuple[str, ...]
    quality: Quality
    probe: Probe

    @property
    def template(self) -> Array:
        """The face as a flat vector, to keep. The mean of several frames' is a template too."""
        return self.probe.template

    def similarity(self, templates: Array) -> Array:
        """To each template (templates x values) of the same sitting; see `Model.same_face`.

        It is the mean cosine over the cells that both show, and NaN where they share too few.
        """
        signature = self.probe.signature
        cells = templates[:, : signature.cells.size].reshape(-1, *signature.cells.shape)
        lengths = np.sqrt(np.einsum("tcv,tcv->tc", cells, cells))
        cosines = np.einsum("tcv,cv->tc", cells, signature.cells) / (lengths + 1e-6)
        weights = signature.weights * (lengths > 0.2)
        shared = weights.sum(axis=1)
        mean: Array = (cosines * weights).sum(axis=1) / np.where(shared < 0.1, np.nan, shared)
        return mean
