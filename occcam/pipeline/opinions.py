"""Asking the verifier: at once for files and stills, on a thread of its own for live video."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.core.results import Array, Pixels
from occcam.gallery import Gallery
from occcam.recognition.extraction import verifier_crop
from occcam.verifier.sface import Verifier

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Opinions:
    def __init__(self, gallery: Gallery, *, live: bool) -> None:
        self._gallery, self._live, self._closed = gallery, live, False
        self._worker = ThreadPoolExecutor(1, "verifier")
        self.reload()

    @property
    def ready(self) -> bool:
        """False while the gallery is being embedded, and if the verifier cannot be loaded."""
        return self._embeddings.done() and not self._embeddings.exception()

    def reload(self) -> None:
        """Follow a change to the gallery."""
        embed_gallery = self._gallery.embedder()

        def prepare() -> Array:
            try:
                return embed_gallery(self._embed)
            except OcccamError as error:
                if self._live:
                    logger.warning("going on without the verifier: %s", error)
                raise

        self._embeddings = self._submit(prepare)

    def ask(self, pixels: Pixels, camera: Array) -> Future[Array]:
        """The face's cosine to each person."""
        embeddings = self._embeddings.result()
        crop = verifier_crop(self._gallery.reader.aligner, pixels, camera)
        return self._submit(lambda: embeddings @ self._embed(crop))

    def close(self) -> None:
        self._closed = True
        self._worker.shutdown(wait=False, cancel_futures=True)

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(paths.verifier_file())

    def _embed(self, crop: Pixels) -> Array:
        if self._closed:  # or a large gallery would hold up the exit
            raise CancelledError
        return self._verifier(crop)

    def _submit(self, work: Callable[[], T]) -> Future[T]:
        if self._live:
            return self._worker.submit(work)
        done: Future[T] = Future()  # so that a file gives the same result on every run
        done.set_result(work())
        return done
