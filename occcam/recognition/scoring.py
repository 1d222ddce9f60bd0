"""A face against a gallery: templates in, calibrated scores out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from occcam.recognition.calibration import Scores
from occcam.recognition.matching import Signature
from occcam.recognition.model import Model
from occcam.recognition.occlusion import hidden_share
from occcam.results import Array, Box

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
    circumstances: Array

    @property
    def turn(self) -> float:
        return float(self.circumstances[1])

    @property
    def template(self) -> Array:
        return np.concatenate([self.signature.known, self.room])

    def nameable(self, box: Box) -> bool:
        brow_only = min(self.circumstances[2:]) > 0.5  # both eyes and mouth are hidden
        return self.signature.seen >= LEAST_SEEN and box.width >= LEAST_WIDTH and not brow_only


class Match(NamedTuple):
    """What 2DPCA makes of a probe and each template, before calibration. Matches average."""

    likeness: Array
    same_room: Array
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
        mixed = verified.fusion(self.likeness, cosines, self.circumstances)
        return verified.scale(mixed, self.seen, self.same_room)


def match(model: Model, probe: Probe, templates: Array) -> Match:
    query, split = probe.signature.query, -len(probe.room)
    likeness = above_cohort(templates[:, :split] @ query, model.cohort @ query)
    return Match(
        likeness,
        same_room(templates[:, split:] @ probe.room),
        probe.signature.seen,
        probe.circumstances,
    )


def above_cohort(cosines: Array, to_cohort: Array) -> Array:
    """In standard deviations of the same probe's cosines, under its mask, to a fixed crowd."""
    mean = to_cohort.sum(axis=-1, keepdims=True) / to_cohort.shape[-1]
    variance = np.square(to_cohort - mean).sum(axis=-1, keepdims=True) / to_cohort.shape[-1]
    above: Array = (cosines - mean) / np.sqrt(variance + 1e-12)
    return above


def same_room(products: Array) -> Array:
    """From the products of room codes. Unlike rooms earn no bonus: they make no likeness."""
    same: Array = np.maximum(products, 0)
    return same


def circumstances(hidden: Array, pose: tuple[float, float]) -> Array:
    """A constant; the turn, from 0 to 1 for a profile; and how hidden the eyes and mouth are."""
    turn = min((pose[0] ** 2 + pose[1] ** 2) / _PROFILE**2, 1)
    return np.array([1, turn, hidden_share(hidden, "eyes"), hidden_share(hidden, "mouth")])
