"""A face against a gallery: templates in, calibrated scores out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from occcam.core.results import Array, Box
from occcam.recognition.calibration import Scores
from occcam.recognition.matching import Signature
from occcam.recognition.model import Model
from occcam.recognition.occlusion import hidden_share

LEAST_SEEN = 0.2
"""The share of what tells people apart that must be visible for a name."""
LEAST_WIDTH = 36
"""Pixels across a face, for a name."""

_PROFILE = 45  # degrees
_STRANGER = 0.5  # more agreement than this with one of the cohort means that it is this person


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


class Match(NamedTuple):
    """What 2DPCA makes of a probe and each template, before calibration. Matches average."""

    likeness: Array
    same_room: Array
    whole: Array
    """How much of the face each enrolled picture shows."""
    seen: float
    circumstances: Array

    def toward(self, other: "Match", share: float) -> "Match":
        pairs: Iterable[tuple[Any, Any]] = zip(self, other, strict=True)
        return Match._make(old + share * (new - old) for old, new in pairs)

    def scores(self, model: Model, cosines: Array | None = None) -> Scores:
        """Fused with the verifier's cosines, if there are any."""
        if cosines is None:
            return model.scale(self.likeness, self.seen, self.same_room)
        verified = model.verified[0]
        # The verifier has no mask, so to it any two faces that are cut off alike look alike.
        usual = verified.fusion.opinion[0]
        trusted = usual + np.sqrt(self.whole) * (cosines - usual)
        mixed = verified.fusion(self.likeness, trusted, self.circumstances)
        return verified.scale(mixed, self.seen, self.same_room)


def match(model: Model, probe: Probe, templates: Array) -> Match:
    signature, split = probe.signature, -len(probe.room)
    known = templates[:, :split].reshape(-1, *signature.cells.shape)
    return Match(
        above_cohort(signature, known, model.cohort),
        same_room(templates[:, split:] @ probe.room),
        (known[..., 0] != 0) @ model.matcher.worth,
        signature.seen,
        probe.circumstances,
    )


def above_cohort(signature: Signature, known: Array, cohort: Array) -> Array:
    """Agreement, in standard deviations of this face's, under its mask, with a fixed crowd."""
    usual = np.minimum(signature.agreement(cohort), _STRANGER * signature.seen)
    mean = float(usual.sum()) / len(usual)
    variance = float(usual @ usual) / len(usual) - mean**2
    above: Array = (signature.agreement(known) - mean) / math.sqrt(variance + 1e-12)
    return above


def same_room(products: Array) -> Array:
    """From the products of room codes. Unlike rooms earn no bonus: they make no likeness."""
    same: Array = np.maximum(products, 0)
    return same


def circumstances(hidden: Array, pose: tuple[float, float]) -> Array:
    """A constant; the turn, from 0 to 1 for a profile; and how hidden the eyes and mouth are."""
    turn = min((pose[0] ** 2 + pose[1] ** 2) / _PROFILE**2, 1)
    return np.array([1, turn, hidden_share(hidden, "eyes"), hidden_share(hidden, "mouth")])
