"""The recogniser and the paper's presets, as methods that can be evaluated."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from occcam.core.errors import OcccamError
from occcam.core.results import Array, Box, Pixels
from occcam.evaluation.evaluate import Answer, Method
from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks
from occcam.recognition import archive
from occcam.recognition.extraction import FeatureExtractor
from occcam.recognition.model import Model, built_in
from occcam.recognition.paper.presets import PaperModel
from occcam.recognizer import Recognizer

Cropper = Callable[[Pixels], Pixels | None]

NEEDS_ALIGNMENT = "this model aligns faces itself; drop --aligned, or use a paper preset"
NO_VERIFIER = "the paper's presets take no verifier; drop --verifier"


class OtherRelease(OcccamError):
    """A model's file whose parts are not this release's."""


class RecognizerMethod:
    """The recogniser that the daemon uses, on each picture's `subject`. It refuses nobody."""

    gives_names = True

    def __init__(
        self,
        recognizer: Recognizer,
        *,
        masked: bool = True,
        find: Callable[[Pixels], list[Landmarks]] | None = None,
    ) -> None:
        self._recognizer, self._masked = recognizer, masked
        self._find = find or recognizer.finder.find

    def enroll(self, pixels: Pixels) -> bool:
        gallery = self._recognizer.gallery
        name = str(len(gallery.snapshot.people))
        try:
            gallery.enroll(
                name, pixels, subject(pixels, self._find(pixels)), twin=True, strict=False
            )
        except OcccamError:  # no face, or too small a one
            return False
        return True

    def answer(self, pixels: Pixels) -> Answer | None:
        for landmarks in subject(pixels, self._find(pixels)):
            face, scores, quality = self._recognizer.match(pixels, landmarks, masked=self._masked)
            decide = partial(self._recognizer.gallery.snapshot.decide, quality=quality)
            return Answer(scores, decide, face.covered)
        return None


class PaperMethod:
    """One of the paper's methods. It ranks the gallery, and has no threshold."""

    gives_names = False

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
        features = self._model.features(face)
        return Answer(self._model.scores(features, self._gallery, masked=self._masked))

    @cached_property
    def _gallery(self) -> Array:
        return np.array(self._features)


def subject(pixels: Pixels, faces: list[Landmarks]) -> list[Landmarks]:
    """The one face that a picture is of, if any: that over its centre, or else the largest."""
    centre = Box(pixels.shape[1] // 2, len(pixels) // 2, 1, 1)
    return ([face for face in faces if face.box.overlap(centre) > 0] or faces)[:1]


def method_for(path: Path | None, *, aligned: bool, verifier: Path | None, masked: bool) -> Method:
    """For a model's file, or for the built-in model."""
    model = load_model(path) if path else built_in()[0]
    if isinstance(model, PaperModel):
        if verifier:
            raise OcccamError(NO_VERIFIER)
        return PaperMethod(model, cropper(aligned=aligned), masked=masked)
    if aligned:
        raise OcccamError(NEEDS_ALIGNMENT)
    if verifier and not model.verification:
        raise OcccamError(f"{path} knows no verifier; train it with --verifier")
    return RecognizerMethod(Recognizer(model=model, verifier=verifier or False), masked=masked)


def cropper(*, aligned: bool) -> Cropper:
    """Takes pictures as they are if they are `aligned`; else aligns them as the daemon does."""
    if aligned:
        return lambda pixels: pixels
    finder, extractor = Finder(), FeatureExtractor(built_in()[0])

    def crop(pixels: Pixels) -> Pixels | None:
        faces = subject(pixels, finder.find(pixels))
        return extractor.align(pixels, faces[0]).pixels if faces else None

    return crop


def load_model(path: Path) -> Model | PaperModel:
    try:
        with path.open("rb") as file:
            model: Model | PaperModel = archive.unpack(file, Model, PaperModel)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise OcccamError(f"{path}: {error.strerror}; give a model from `occcam train`") from None
    except archive.OtherLayout:
        raise OtherRelease(
            f"{path} was trained by another release; train it again with `occcam train`"
        ) from None
    except Exception:  # the zip, the arrays and their names each fail in their own way
        raise OcccamError(f"{path} is damaged or no model; make one with `occcam train`") from None
    return model
