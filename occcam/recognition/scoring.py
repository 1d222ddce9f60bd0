"""A face against a gallery: templates in, calibrated scores out."""

from dataclasses import dataclass

import numpy as np

from occcam.recognition.calibration import LEAST_SEEN, LEAST_WIDTH, above_cohort
from occcam.recognition.matching import Signature
from occcam.recognition.model import Model, affine
from occcam.results import Array, Box

_PROFILE = 45  # degrees of turn at which 2DPCA has no say


@dataclass(frozen=True)
class Probe:
    """One face in one picture, ready to be matched or kept."""

    signature: Signature
    room: Array
    turn: float
    """0 for a frontal face, 1 for a profile."""

    @classmethod
    def of(
        cls, model: Model, rows: Array, look: Array, hidden: Array, pose: tuple[float, float]
    ) -> "Probe":
        return cls(model.matcher.sign(rows, hidden), affine(look, model.room), turn_of(pose))

    def nameable(self, box: Box) -> bool:
        return self.signature.seen >= LEAST_SEEN and box.width >= LEAST_WIDTH

    @property
    def template(self) -> Array:
        return np.concatenate([self.signature.known, self.room])

    @property
    def circumstances(self) -> Array:
        return np.array([1, self.signature.seen, self.turn])


def turn_of(pose: tuple[float, float]) -> float:
    return min((pose[0] ** 2 + pose[1] ** 2) / _PROFILE**2, 1)


def own_scores(model: Model, probe: Probe, templates: Array) -> Array:
    """2DPCA's score for each row of `templates`."""
    known = templates[:, : -len(probe.room)]
    likeness = above_cohort(probe.signature.query, known, model.cohort)
    return model.scale(likeness, probe.signature.seen, _same_room(probe, templates))


def opinion_scores(model: Model, probe: Probe, templates: Array, cosines: Array) -> Array:
    """The verifier's cosines on the same scale."""
    return model.fusions[0].opinion(cosines, probe.signature.seen, _same_room(probe, templates))


def fused_scores(model: Model, own: Array, opinion: Array | None, circumstances: Array) -> Array:
    if opinion is None:
        return own
    fusion = model.fusions[0]
    return fusion.fused(fusion.mix(own, opinion, circumstances), circumstances[1], 0)


def still_scores(model: Model, probe: Probe, templates: Array, cosines: Array | None) -> Array:
    opinion = None if cosines is None else opinion_scores(model, probe, templates, cosines)
    return fused_scores(model, own_scores(model, probe, templates), opinion, probe.circumstances)


def _same_room(probe: Probe, templates: Array) -> Array:
    """Unlike rooms earn no bonus: they hide a likeness, but do not make one."""
    same: Array = np.maximum(templates[:, -len(probe.room) :] @ probe.room, 0)
    return same
