"""From a preset's name or a model's file to the code that trains or applies it."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from occcam.capture.pictures import read_picture
from occcam.core.errors import OcccamError
from occcam.recognition import archive
from occcam.recognition.model import Model, built_in
from occcam.recognition.paper import LAYOUTS, PaperModel, PaperSettings
from occcam.training.evaluate import Method
from occcam.training.manifest import Entry
from occcam.training.methods import DefaultMethod, PaperMethod, cropper
from occcam.training.progress import Progress
from occcam.training.recipe import Recipe
from occcam.verifier.sface import Verifier

_NEEDS_ALIGNMENT = "this model aligns faces itself; drop --aligned, or use a paper preset"
_NO_VERIFIER = "the paper's presets take no verifier; drop --verifier"


def recipe(preset: str, changes: Sequence[str]) -> Recipe | PaperSettings:
    """The preset's settings with KEY=VALUE changes. A bad one raises ValueError."""
    settings = PaperSettings() if preset in LAYOUTS else Recipe()
    limits = {field.name: field.metadata["limits"] for field in fields(settings)}
    for change in changes:
        key, _, text = (part.strip() for part in change.partition("="))
        if key not in limits:
            raise ValueError(f"{preset} has no setting {key!r}; it has {', '.join(limits)}")
        least, most = limits[key]
        try:
            value = type(least)(text)
        except ValueError:
            value = None
        if value is None or not least <= value <= most:
            raise ValueError(f"{key} must be a number from {least} to {most}")
        settings = replace(settings, **{key: value})
    return settings


def train(
    preset: str,
    settings: Recipe | PaperSettings,
    studios: Sequence[Sequence[Entry]],
    progress: Progress,
    *,
    aligned: bool,
    verifier: Path | None,
) -> Model | PaperModel:
    if isinstance(settings, Recipe):
        if aligned:
            raise OcccamError(_NEEDS_ALIGNMENT)
        from occcam.training import train as default  # scikit-learn is slow to import

        return default.train(studios, settings, Verifier(verifier) if verifier else None, progress)
    if verifier:
        raise OcccamError(_NO_VERIFIER)
    crop = cropper(aligned=aligned)
    entries = progress([entry for entries in studios for entry in entries], "Reading pictures")
    found = ((crop(read_picture(entry.path)), entry.covered) for entry in entries)
    return PaperModel.fit(
        ((face, band) for face, band in found if face is not None), preset, settings
    )


def method(path: Path | None, *, aligned: bool, verifier: Path | None, masked: bool) -> Method:
    model = _load(path) if path else built_in()[0]
    if isinstance(model, PaperModel):
        if verifier:
            raise OcccamError(_NO_VERIFIER)
        return PaperMethod(model, cropper(aligned=aligned), masked=masked)
    if aligned:
        raise OcccamError(_NEEDS_ALIGNMENT)
    if verifier and not model.verified:
        raise OcccamError(f"{path} knows no verifier; train it with --verifier")
    return DefaultMethod(model, Verifier(verifier) if verifier else None, masked=masked)


def check_replaceable(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        try:
            _load(path)
        except OcccamError:
            raise OcccamError(
                f"{path} exists and is not an occcam model; choose another name"
            ) from None


def _load(path: Path) -> Model | PaperModel:
    try:
        with path.open("rb") as file:
            model: Model | PaperModel = archive.unpack(file, Model, PaperModel)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise OcccamError(f"{path}: {error.strerror}; give a model from `occcam train`") from None
    except Exception:  # the zip, the arrays and their names each fail in their own way
        raise OcccamError(
            f"{path} is damaged or not an occcam model; make one with `occcam train`"
        ) from None
    return model
