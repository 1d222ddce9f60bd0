"""Showing the film to occcam."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from occcam.core.results import Pixels, Subject
from occcam.core.settings import Settings
from occcam.demo import film
from occcam.gallery import Gallery
from occcam.overlay.view import View
from occcam.pipeline import Pipeline
from occcam.presence import Presence
from occcam.store import LogWriter, Store


def screen(store: Store) -> Iterator[Pixels]:
    """Enrol the portrait and yield the overlay of each frame. The visits go to the store's log."""
    gallery = Gallery(store)
    gallery.enroll(film.NAME, film.portrait())
    view = None
    with (
        closing(Pipeline(gallery, error_rate=Settings().error_rate)) as pipeline,
        LogWriter(store) as log,
    ):
        presence = Presence(store.people(), log.next_visit)
        for caption, frame in film.film(start=time.time()):
            faces = pipeline.analyse(frame)
            subjects = [Subject(f.track, f.box, f.name, f.verdict, f) for f in faces]
            log.write(presence.observe(frame.time, subjects).changes)
            view = view or View(frame.pixels, gallery.aligned)
            yield view.draw(frame.pixels, faces, caption)
        log.write(presence.close(frame.time).changes)


def contact_sheet(views: Iterable[Pixels]) -> Pixels:
    """The last view of each scene, two to a row."""
    stills = list(islice(views, film.SCENE_FRAMES - 1, None, film.SCENE_FRAMES))
    return np.vstack([np.hstack(stills[:2]), np.hstack(stills[2:])])
