"""Showing the film to occcam."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from occcam.core.results import Pixels
from occcam.demo import film
from occcam.overlay.canvas import Overlay
from occcam.overlay.saving import PICTURE_SUFFIXES, save_picture, save_video
from occcam.presence import Presence
from occcam.recognizer import Recognizer
from occcam.report.text import log_table
from occcam.store import LogWriter, Store
from occcam.store.log import Selection, read_visits


def demonstrate(
    file: Path, progress: Callable[[Iterable[Pixels], str, int], Iterable[Pixels]]
) -> list[str]:
    """Write the overlay as a video, or as a picture of each scene. Gives the log's lines."""
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "demo.db")) as store:
        views = progress(screen(store), "Watching", film.SCENES * film.SCENE_FRAMES)
        if file.suffix.lower() in PICTURE_SUFFIXES:
            save_picture(file, _contact_sheet(views))
        else:
            save_video(file, views, film.RATE)
        return list(log_table(read_visits(store, Selection()), [], store.people()))


def screen(store: Store) -> Iterator[Pixels]:
    """Enrol the portrait and yield the overlay of each frame. The visits go to the store's log."""
    recognizer = Recognizer(storage=store)
    recognizer.enroll(film.NAME, film.portrait())
    video, overlay = recognizer.video(recording=True, rotate=0), None
    with LogWriter(store) as log:
        presence = Presence(store.people(), log.next_visit)
        for caption, frame in film.film(start=time.time() - film.SECONDS):
            _, faces, subjects = video.analyse(frame)
            log.write(presence.observe(frame.time, subjects).changes)
            overlay = overlay or Overlay(frame.pixels, recognizer.gallery.aligned)
            yield overlay.draw(frame.pixels, faces, caption)
        log.write(presence.close(frame.time).changes)


def _contact_sheet(views: Iterable[Pixels]) -> Pixels:
    """The last view of each scene, two to a row."""
    stills = list(islice(views, film.SCENE_FRAMES - 1, None, film.SCENE_FRAMES))
    return np.vstack([np.hstack(stills[:2]), np.hstack(stills[2:])])
