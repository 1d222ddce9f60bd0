"""Finding the faces in many pictures, a few pictures ahead of whoever uses them."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

from occcam.capture.pictures import Picture, open_picture
from occcam.core.errors import OcccamError
from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks

Surveyed = Future[tuple[Picture, list[Landmarks]]]

AHEAD = 3
"""The most pictures that are read before their turn."""

# A network serves one thread at a time. This loads its own only if there is a second picture.
_second_finder = Finder()


def survey(paths: Iterable[Path], finder: Finder) -> Iterator[Surveyed]:
    """Each picture with its faces, or why it cannot be read, in order.

    Finding is most of the work, so two threads share it.
    """
    finders = [finder, _second_finder]

    def start(path: Path, finder: Finder) -> Surveyed:
        try:
            picture = open_picture(path)  # in this thread, as it may hide standard error
        except OcccamError as error:
            unreadable: Surveyed = Future()
            unreadable.set_exception(error)
            return unreadable
        return workers.submit(lambda: (picture, finder.find(picture.pixels)))

    started: deque[Surveyed] = deque()
    with ThreadPoolExecutor(len(finders), "finder") as workers:
        for each in map(start, paths, cycle(finders)):
            started.append(each)
            if len(started) > AHEAD:
                yield started.popleft()
        yield from started
