"""Finding the faces in many pictures, one picture ahead of whoever uses them."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise
from pathlib import Path

from occcam.capture.pictures import Picture, open_picture
from occcam.core.errors import OcccamError
from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks

Surveyed = Future[tuple[Picture, list[Landmarks]]]


def survey(paths: Iterable[Path], finder: Finder) -> Iterator[Surveyed]:
    """Each picture with its faces, or why it cannot be read. Leave `finder` alone meanwhile."""

    def start(path: Path) -> Surveyed:
        try:
            picture = open_picture(path)  # in this thread, as it may hide standard error
        except OcccamError as error:
            unreadable: Surveyed = Future()
            unreadable.set_exception(error)
            return unreadable
        return worker.submit(lambda: (picture, finder.find(picture.pixels)))

    with ThreadPoolExecutor(1, "finder") as worker:
        for current, _next in pairwise(chain(map(start, paths), [Future()])):
            yield current
