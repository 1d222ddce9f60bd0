"""The enrolled people as recognition needs them: portraits in, templates out."""

from typing import Any


class Gallery:
    """Until its callers have moved to `Recognizer`."""

    def __init__(self, store: Any) -> None:
        from importlib import import_module

        self._recognizer = import_module("occcam.recognizer").Recognizer(storage=store)
        self.finder, self.aligned = self._recognizer.finder, self._recognizer.gallery.aligned

    def enroll(self, name: str, pixels: Any, faces: Any = None, **options: bool) -> None:
        faces = self.finder.find(pixels) if faces is None else faces
        self._recognizer.gallery.enroll(name, pixels, faces, **options)
