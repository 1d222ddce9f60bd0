"""Marked copies of still pictures."""

import itertools
import os
from pathlib import Path

from occcam.core.errors import OcccamError
from occcam.core.results import Face, Pixels
from occcam.overlay.marks import mark_faces
from occcam.overlay.saving import PICTURE_SUFFIXES, save_picture


class MarkedCopies:
    """A folder of copies, in which nothing is ever overwritten."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise OcccamError(
                f"cannot make {folder}: {error.strerror}; give another folder"
            ) from None
        self._folder = folder

    def save(self, original: Path, pixels: Pixels, faces: list[Face]) -> None:
        """Draw on `pixels`, and write them under the original's name, numbered if that is taken."""
        suffix = original.suffix if original.suffix.lower() in PICTURE_SUFFIXES else ".jpg"
        numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        targets = (self._folder / f"{original.stem}{number}{suffix}" for number in numbers)
        mark_faces(pixels, faces)
        save_picture(next(path for path in targets if not os.path.lexists(path)), pixels)
