"""Showing the film to occcam."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from occcam.core.results import Pixels
from occcam.demo import film
from occcam.overlay.canvas import Overlay
from occcam.presence import Presence
from occcam.recognizer import Recognizer
from occcam.store import LogWriter, Store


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


def contact_sheet(views: Iterable[Pixels]) -> Pixels:
    """The last view of each scene, two to a row."""
    stills = list(islice(views, film.SCENE_FRAMES - 1, None, film.SCENE_FRAMES))
    return np.vstack([np.hstack(stills[:2]), np.hstack(stills[2:])])
