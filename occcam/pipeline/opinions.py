"""Asking the verifier: at once for files and stills, on a thread of its own for live video."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from occcam import paths
from occcam.gallery import Gallery
from occcam.reader import verifier_crop
from occcam.recognition.verifier import Verifier
from occcam.results import Array, Pixels

T = TypeVar("T")


class Opinions:
    def __init__(self, gallery: Gallery, *, live: bool) -> None:
        self._gallery = gallery
        self._live = live
        self._worker = ThreadPoolExecutor(1, "verifier")
        self.reload()

    @property
    def ready(self) -> bool:
        """False while the gallery is being embedded, and if the verifier cannot be loaded."""
        return self._embeddings.done() and not self._embeddings.exception()

    def reload(self) -> None:
        """Follow a change to the gallery."""
        embed = self._gallery.embedder()
        self._embeddings = self._submit(lambda: embed(self._verifier))

    def ask(self, pixels: Pixels, placement: Array) -> Future[Array]:
        """The face's cosine to each person."""
        embeddings = self._embeddings.result()
        crop = verifier_crop(self._gallery.reader.aligner, pixels, placement)
        return self._submit(lambda: embeddings @ self._verifier(crop))

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(paths.verifier_file())

    def _submit(self, work: Callable[[], T]) -> Future[T]:
        future = self._worker.submit(work)
        if not self._live:
            future.result()  # so that a file gives the same result on every run
        return future
