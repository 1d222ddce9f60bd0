"""Enrolling people: from a camera or clip, a picture, or a folder of pictures."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occcam.cli import output
from occcam.cli.options import Source
from occcam.core import names, paths
from occcam.core.errors import FaceTaken, NameTaken, OcccamError

if TYPE_CHECKING:
    from occcam.enrollment.survey import Surveyed
    from occcam.gallery import Gallery
    from occcam.store import Store

app = typer.Typer()

PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".heif", ".hif", ".webp", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pnm", ".jp2"),
}


@app.command(rich_help_panel="People")
def enroll(
    name: Annotated[str | None, typer.Argument(help="The person's name, in any script.")] = None,
    source: Source = None,
    image: Annotated[Path | None, typer.Option(help="A picture of the person.")] = None,
    folder: Annotated[
        Path | None, typer.Option(help="One picture a person, each named after its file.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give an enrolled person a new picture.")
    ] = False,
    twin: Annotated[
        bool, typer.Option("--twin", help="Accept a face that looks like one already enrolled.")
    ] = False,
) -> None:
    """Teach occcam a person's face, from one picture.

    Example: occcam enroll Ada --image ada.jpg
    """
    if sum(given is not None for given in (source, image, folder)) > 1:
        raise typer.BadParameter("give only one of --source, --image and --folder")
    if folder is not None and name is None:
        _enroll_folder(folder, replace=replace, twin=twin)
    elif folder is not None or name is None:
        raise typer.BadParameter("give either a NAME or --folder DIR")
    elif image is None:
        guided_enrolment(name, source, replace=replace, twin=twin)
    else:
        with _open_store() as store, _naming_flags():
            from occcam.enrollment.survey import survey
            from occcam.gallery import Gallery

            name, gallery = store.check_name(name, replace=replace), Gallery(store)
            (surveyed,) = survey([image], gallery.finder)
            _enroll_picture(gallery, name, image, surveyed, replace=replace, twin=twin)


def guided_enrolment(
    name: str, source: str | None = None, *, replace: bool = False, twin: bool = False
) -> None:
    """Enrol from a camera, stream or clip, with a preview or prompts."""
    with _open_store() as store, _naming_flags():
        name = store.check_name(name, replace=replace)

    from occcam.cli.sitting import take_portrait
    from occcam.daemon.feed import open_feed

    with open_feed(source) as feed, _naming_flags():
        feed.gallery.enroll(name, take_portrait(feed), replace=replace, twin=twin)
    output.result(f"Enrolled {name}")


def _enroll_folder(folder: Path, *, replace: bool, twin: bool) -> None:
    from occcam.enrollment.survey import survey
    from occcam.gallery import Gallery

    pictures = _pictures_in(folder)
    named: dict[Path, str] = {}
    taken: dict[str, Path] = {}
    with _open_store() as store:
        for path in pictures:  # first, so that those enrolled already cost no search
            with _complaining(), _about(path):
                named[path] = store.check_name(path.stem, replace=replace)
        surveys = survey(named, (gallery := Gallery(store)).finder)
        for path, surveyed in zip(output.progress(named, "Enrolling"), surveys, strict=True):
            with _complaining():
                if first := taken.get(key := names.key(named[path])):
                    raise OcccamError(
                        f"{path}: {first.name} has the same name; keep one of the two"
                    )
                _enroll_picture(gallery, named[path], path, surveyed, replace=replace, twin=twin)
                taken[key] = path
    if len(taken) < len(pictures):
        output.say(f"Enrolled {len(taken)} of {len(pictures)} pictures; the others are above.")
        raise typer.Exit(1)


def _pictures_in(folder: Path) -> list[Path]:
    """Hidden files and subfolders are passed over in silence, other stray files with a note."""
    try:
        files = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
        files = [path for path in files if path.is_file() or not path.exists()]
    except OSError as error:
        raise OcccamError(f"{folder}: {error.strerror}; give a folder of pictures") from None
    pictures = [path for path in files if path.suffix.lower() in PICTURE_SUFFIXES]
    if not pictures:
        raise OcccamError(f"{folder} holds no pictures; put in one a person, such as Ada.jpg")
    for path in sorted(set(files) - set(pictures)):
        output.say(f"Skipped {path}, which is not named like a picture.")
    return pictures


def _enroll_picture(
    gallery: Gallery, name: str, path: Path, surveyed: Surveyed, *, replace: bool, twin: bool
) -> None:
    picture, faces = surveyed.result()
    with _about(path):
        gallery.enroll(name, picture.pixels, faces, replace=replace, twin=twin)
    output.result(f"Enrolled {name}")


def _open_store() -> Store:
    from occcam.store import Store

    return Store(paths.database())


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        with _naming_flags():
            yield
    except OcccamError as error:
        raise OcccamError(f"{path}: {error}") from None


@contextmanager
def _complaining() -> Iterator[None]:
    try:
        yield
    except OcccamError as error:
        output.complain(error)


@contextmanager
def _naming_flags() -> Iterator[None]:
    try:
        yield
    except NameTaken as error:
        fix = "choose another name, or add --replace"
        raise OcccamError(f"{error.name} is already enrolled; {fix}") from None
    except FaceTaken as error:
        fix = f"enrol it as {error.name} with --replace, or add --twin if they are two people"
        raise OcccamError(f"this face is already enrolled as {error.name}; {fix}") from None
