"""The default model and the paper's presets, as methods that can be evaluated."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from occcam.core.results import Array, Pixels
from occcam.faces.finder import Finder
from occcam.recognition.calibration import Scores
from occcam.recognition.extraction import FeatureExtractor, verifier_crop
from occcam.recognition.model import Model, built_in
from occcam.recognition.occlusion import covered
from occcam.recognition.paper import PaperModel
from occcam.recognition.scoring import match
from occcam.training.evaluate import Answer
from occcam.verifier.sface import Verifier

Cropper = Callable[[Pixels], Pixels | None]


class DefaultMethod:
    calibrated = True

    def __init__(
        self, model: Model, verifier: Verifier | None = None, *, masked: bool = True
    ) -> None:
        self._finder, self._reader = Finder(), FeatureExtractor(model)
        self._verifier, self._masked = verifier, masked
        self._templates: list[Array] = []
        self._embeddings: list[Array] = []

    def enroll(self, pixels: Pixels) -> bool:
        for face in self._finder.find(pixels)[:1]:
            reading, probe = self._reader.still(pixels, face)
            self._templates.append(probe.template)
            if self._verifier:
                self._embeddings.append(
                    self._verifier(verifier_crop(self._reader.aligner, pixels, reading.view.camera))
                )
            return True
        return False

    def answer(self, pixels: Pixels) -> Answer | None:
        for face in self._finder.find(pixels)[:1]:
            model = self._reader.model
            reading, probe = self._reader.still(pixels, face)
            hidden, cosines = reading.occlusion_prob > 0.5, None
            if not self._masked:
                probe = self._reader.probe(reading, np.zeros_like(hidden), face)
            if self._verifier:
                cosines = self._gallery[1] @ self._verifier(
                    verifier_crop(self._reader.aligner, pixels, reading.view.camera)
                )
            scores = match(model, probe, self._gallery[0]).scores(model, cosines)
            return Answer(scores, probe.nameable(face.box), covered(hidden))
        return None

    @cached_property
    def _gallery(self) -> tuple[Array, Array]:
        return np.array(self._templates), np.array(self._embeddings)


class PaperMethod:
    calibrated = False

    def __init__(self, model: PaperModel, crop: Cropper, *, masked: bool = True) -> None:
        self._model, self._crop, self._masked = model, crop, masked
        self._features: list[Array] = []

    def enroll(self, pixels: Pixels) -> bool:
        if (face := self._crop(pixels)) is not None:
            self._features.append(self._model.features(face))
        return face is not None

    def answer(self, pixels: Pixels) -> Answer | None:
        if (face := self._crop(pixels)) is None:
            return None
        values = self._model.scores(self._model.features(face), self._gallery, masked=self._masked)
        return Answer(Scores.raw(values))

    @cached_property
    def _gallery(self) -> Array:
        return np.array(self._features)


def cropper(*, aligned: bool) -> Cropper:
    """Takes pictures as they are if they are `aligned`; else aligns them as the daemon does."""
    if aligned:
        return lambda pixels: pixels
    finder, reader = Finder(), FeatureExtractor(built_in()[0])

    def crop(pixels: Pixels) -> Pixels | None:
        faces = finder.find(pixels)
        return reader.place(pixels, faces[0]).aligned if faces else None

    return crop
