"""What training and evaluation share in going through a manifest."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

from occcam.capture.pictures import read_picture
from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks
from occcam.results import Pixels
from occcam.training.manifest import Entry

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]: ...


def largest_face(finder: Finder, entry: Entry) -> tuple[Pixels, Landmarks | None]:
    pixels = read_picture(entry.path)
    return pixels, next(iter(finder.find(pixels)), None)
