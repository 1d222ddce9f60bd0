"""A face against a gallery: templates in, calibrated scores out."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from occcam.core.errors import OcccamError
from occcam.core.results import Array, Pixels, Verdict
from occcam.faces.landmarks import Landmarks
from occcam.recognition.calibration import Scores, chosen, threshold
from occcam.recognition.descriptor import Descriptor, Quality
from occcam.recognition.descriptor import Probe as Probe
from occcam.recognition.extraction import FeatureExtractor, verifier_crop
from occcam.recognition.matching import Signature
from occcam.recognition.model import Model

Network = Callable[[Pixels], Array]
"""The verifier: from a crop to a unit vector."""

_STRANGER = 0.5  # more agreement than this with one of the cohort means that it is this person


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


class Decision(NamedTuple):
    verdict: Verdict
    entry: int | None
    """Who is named, as an index into the scores."""
    threshold: float
    reason: str | None
    """Why there is no name."""


class Scorer:
    """Makes templates and embeddings, scores them, and says what the scores mean."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.extractor = FeatureExtractor(model)

    def template(
        self, portrait: Pixels, landmarks: Landmarks, *, strict: bool = False
    ) -> tuple[Array, Array]:
        """A portrait's camera and template. With `strict`, an unfit one raises OcccamError."""
        aligned = self.extractor.align(portrait, landmarks)
        face = self.extractor.describe(aligned, landmarks, (portrait.shape[1], len(portrait)))
        if strict and face.covered:
            raise OcccamError(
                f"the face is covered ({', '.join(face.covered)}); use a picture of it uncovered"
            )
        return aligned.camera, face.template

    def crop(self, pixels: Pixels, camera: Array) -> Pixels:
        """The face as the verifier takes it."""
        return verifier_crop(self.extractor.aligner, pixels, camera)

    def embed_crop(self, network: Network, crop: Pixels) -> Array:
        return network(crop)

    def embedding(self, network: Network, pixels: Pixels, camera: Array) -> Array:
        return self.embed_crop(network, self.crop(pixels, camera))

    def enrolled_embedding(self, network: Network, portrait: Pixels, camera: Array) -> Array:
        """For the gallery. Its length may differ from that of a probe's embedding."""
        return self.embedding(network, portrait, camera)

    def scores(
        self,
        descriptor: Descriptor,
        templates: Array,
        embedding: Array | None = None,
        enrolled_embeddings: Array | None = None,
    ) -> Array:
        """For each template, -log10 of the chance that a similar stranger scores so high."""
        if not len(templates):
            return np.zeros(0)
        verified = embedding is not None and enrolled_embeddings is not None
        cosines = np.asarray(enrolled_embeddings) @ np.asarray(embedding) if verified else None
        raw = match(self.model, descriptor.probe, templates).scores(self.model, cosines)
        scores: Array = (raw.values - np.maximum(raw.expected, 0)) / (1 + raw.doubts)
        return scores

    def decide(
        self, scores: Array, quality: Quality, *, verified: bool, error_rate: float
    ) -> Decision:
        """From the scores of everyone enrolled: one of them, somebody else, or no telling."""
        bar = threshold(error_rate, len(scores))
        if quality.problem:
            return Decision(Verdict.UNCLEAR, None, bar, quality.problem)
        if (entry := chosen(scores, error_rate)) is not None:
            return Decision(Verdict.NAMED, entry, bar, None)
        good = quality.visible_fraction > 0.8 and quality.turn_deg < (30 if verified else 15)
        if not len(scores) or (good and scores.max() < (2 if verified else 1)):
            return Decision(Verdict.STRANGER, None, bar, "like nobody who is enrolled")
        return Decision(Verdict.UNCLEAR, None, bar, "not seen well enough to tell")
