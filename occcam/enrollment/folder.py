"""Enrolling from files: one picture, or a folder with a picture or a subfolder for each person."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from occcam.capture.pictures import Picture
from occcam.core import names
from occcam.core.errors import NameTaken, OcccamError
from occcam.enrollment.ranking import Portrait, best_portrait, strangers_to
from occcam.enrollment.survey import survey
from occcam.faces.landmarks import Landmarks
from occcam.gallery.gallery import Candidate
from occcam.gallery.portrait import portrait_of
from occcam.gallery.storage import Storage
from occcam.recognizer import Recognizer

PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".heif", ".hif", ".webp", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pnm", ".jp2"),
}
MOST_PICTURES = 30
"""From a subfolder with more pictures, this many are taken at even steps."""


class Outcome(NamedTuple):
    path: Path
    """The picture that was enrolled, or the picture or subfolder that was refused."""
    name: str
    error: OcccamError | None = None


@dataclass
class Plan:
    """Who is to be enrolled from which picture or subfolder, before any picture is opened."""

    pictures: dict[Path, str] = field(default_factory=dict)
    subfolders: dict[Path, str] = field(default_factory=dict)
    unchanged: list[str] = field(default_factory=list)
    """Those who are enrolled already."""
    refused: list[Outcome] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)
    """What stands for no person, and why."""

    def __len__(self) -> int:
        return len(self.pictures) + len(self.subfolders) + len(self.refused)


def plan_folder(folder: Path, storage: Storage, *, replace: bool) -> Plan:
    """Name each picture after its file, and each subfolder after itself."""
    plan, entries = Plan(), _entries(folder)
    pictures = list(filter(_is_picture, entries))
    subfolders = [path for path in entries if path.is_dir() and _holds_pictures(path)]
    if len(subfolders) <= len(pictures):  # such as `old` or `thumbnails`, and no people
        plan.skipped = dict.fromkeys(subfolders, "a subfolder of a folder with a picture a person")
        subfolders = []
    if not pictures and not subfolders:
        raise OcccamError(
            f"{folder} holds no pictures; put in one a person, such as Ada.jpg, "
            "or a subfolder a person, such as Ada/"
        )
    for path in sorted(set(entries) - {*pictures, *subfolders, *plan.skipped}):
        plan.skipped[path] = (
            "a folder with no pictures" if path.is_dir() else "not named like a picture"
        )
    people = [(path, path.stem, plan.pictures) for path in pictures]
    for path, name, named in people + [(path, path.name, plan.subfolders) for path in subfolders]:
        try:
            named[path] = storage.check_name(name, replace=replace)
        except NameTaken as taken:
            if taken.retired:
                plan.skipped[path] = "of somebody who was removed; --replace takes them back"
            else:
                plan.unchanged.append(taken.name)
        except OcccamError as error:
            plan.refused.append(Outcome(path, name, error))
    return plan


def enroll_all(
    plan: Plan, recognizer: Recognizer, *, replace: bool, twin: bool
) -> Iterator[Outcome]:
    """Carry the plan out, with an outcome for each of its people. A refusal stops nobody else."""
    enrolled: dict[str, Path] = {}
    gallery = recognizer.gallery

    def candidate_in(picture: Picture, faces: list[Landmarks]) -> Candidate:
        return gallery.candidate(*_portrait_in(picture, faces), strict=True)

    def attempt(path: Path, name: str, surveyed: Future[Candidate] | None) -> Outcome:
        try:
            if first := enrolled.get(names.key(name)):
                raise OcccamError(f"{first.name} has the same name; keep one of the two")
            if surveyed:
                chosen, candidate = path, surveyed.result()
            else:
                chosen, portrait = _best_in(path, recognizer)
                candidate = gallery.candidate(*portrait, strict=True)
            gallery.admit(name, candidate, replace=replace, twin=twin)
        except OcccamError as error:
            return Outcome(path, name, error)
        enrolled[names.key(name)] = path
        return Outcome(chosen, name)

    yield from plan.refused
    surveys = survey(plan.pictures, recognizer.finder, candidate_in)
    for (path, name), surveyed in zip(plan.pictures.items(), surveys, strict=True):
        yield attempt(path, name, surveyed)
    for path, name in plan.subfolders.items():
        yield attempt(path, name, None)


def _portrait_in(picture: Picture, faces: list[Landmarks]) -> Portrait:
    return portrait_of(picture.pixels, faces)


def _best_in(subfolder: Path, recognizer: Recognizer) -> tuple[Path, Portrait]:
    pictures = list(filter(_is_picture, _entries(subfolder)))
    count = min(len(pictures), MOST_PICTURES)
    pictures = [pictures[step * len(pictures) // count] for step in range(count)]
    portraits, refusal = {}, OcccamError("it holds no pictures")
    surveys = survey(pictures, recognizer.finder, _portrait_in)
    for path, surveyed in zip(pictures, surveys, strict=True):
        try:
            portraits[path] = surveyed.result()
        except OcccamError as error:
            refusal = error
    if not portraits:
        raise refusal
    if len(portraits) == 1:
        return portraits.popitem()
    chosen = list(portraits)[best_portrait(list(portraits.values()), recognizer)]
    best = portraits.pop(chosen)
    if 2 * strangers_to(best, list(portraits.values()), recognizer) > len(portraits):
        raise OcccamError("its pictures show different people; keep one person's in it")
    return chosen, best


def _entries(folder: Path) -> list[Path]:
    """In order, and without hidden ones."""
    try:
        return [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    except OSError as error:
        raise OcccamError(f"{folder}: {error.strerror}; give a folder of pictures") from None


def _is_picture(path: Path) -> bool:
    """A broken link counts, so that it is reported."""
    return path.suffix.lower() in PICTURE_SUFFIXES and (path.is_file() or not path.exists())


def _holds_pictures(folder: Path) -> bool:
    with suppress(OcccamError):
        return any(map(_is_picture, _entries(folder)))
    return True  # it cannot be read, which enrolling from it will report
