"""Naming the people in still pictures."""

from __future__ import annotations

import itertools
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occcam.cli import output
from occcam.cli.options import Json
from occcam.core import names
from occcam.core.errors import OcccamError

if TYPE_CHECKING:
    from occcam.core.results import Face, Pixels

app = typer.Typer()


@app.command(rich_help_panel="Watching")
def identify(
    files: Annotated[list[str], typer.Argument(help="Pictures, answered in this order.")],
    as_json: Json = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write marked copies to this folder.")
    ] = None,
) -> None:
    """Say who is in pictures, and what covers their faces. Nothing is logged.

    Example: occcam identify party/*.jpg --annotate marked
    """
    from occcam.enrollment.survey import survey
    from occcam.recognizer import Recognizer

    failed = False
    if annotate:
        _make_folder(annotate)
    with Recognizer.open() as recognizer:
        pictures = survey(map(Path, files), recognizer.finder)
        for file, surveyed in zip(output.progress(files, "Identifying"), pictures, strict=True):
            try:
                picture, found = surveyed.result()
                faces = [recognizer.match(picture.pixels, each).face for each in found]
                if annotate:
                    _save_marked(picture.pixels, faces, Path(file), annotate)
            except OcccamError as error:
                failed = True
                output.complain(error)
                if as_json:
                    output.json_line({"file": file, "error": str(error)})
                continue
            faces = [replace(face, box=picture.in_original(face.box)) for face in faces]
            if as_json:
                output.json_line({"file": file, "faces": [face.as_json() for face in faces]})
            else:
                output.result(f"{file}: {'; '.join(map(_describe, faces)) or 'no face'}")
    if failed:
        raise typer.Exit(1)


def _describe(face: Face) -> str:
    covered = f", {' and '.join(face.covered)} covered" if face.covered else ""
    if face.name:
        return f"{names.shown(face.name)} (score {face.score:z.1f}{covered})"
    return f"unknown (score {face.score:z.1f}, needs {face.threshold:.1f}{covered}: {face.reason})"


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OcccamError(f"cannot make {folder}: {error.strerror}; give another folder") from None


def _save_marked(pixels: Pixels, faces: list[Face], original: Path, folder: Path) -> None:
    """Write the copy under the original's name, or a numbered one where that is taken."""
    from occcam.overlay.marks import mark_faces
    from occcam.overlay.saving import PICTURE_SUFFIXES, save_picture

    suffix = original.suffix if original.suffix.lower() in PICTURE_SUFFIXES else ".jpg"
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    targets = (folder / f"{original.stem}{number}{suffix}" for number in numbers)
    mark_faces(pixels, faces)
    save_picture(next(path for path in targets if not os.path.lexists(path)), pixels)
