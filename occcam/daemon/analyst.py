"""The pipeline, kept in step with the gallery."""

import time
from collections.abc import Callable
from contextlib import suppress

from occcam.core.errors import OcccamError
from occcam.core.results import Analysis, Frame, Subject
from occcam.gallery import Gallery
from occcam.pipeline import Pipeline

REFRESH_TIME = 0.5


class Analyst:
    def __init__(
        self,
        gallery: Gallery,
        error_rate: float,
        *,
        live: bool,
        on_refresh: Callable[[], None] = lambda: None,
    ) -> None:
        self._pipeline = Pipeline(gallery, error_rate=error_rate, live=live)
        self._on_refresh = on_refresh
        self._refresh_at = 0.0

    @property
    def settled(self) -> bool:
        return self._pipeline.settled

    def analyse(self, frame: Frame) -> Analysis:
        self.refresh()
        faces = self._pipeline.analyse(frame)
        return Analysis(
            frame, faces, [Subject(f.track, f.box, f.name, f.verdict, f) for f in faces]
        )

    def refresh(self) -> None:
        if (now := time.monotonic()) > self._refresh_at:
            self._refresh_at = now + REFRESH_TIME
            with suppress(OcccamError):  # a locked database; the people known so far will do
                self._pipeline.refresh()
                self._on_refresh()

    def close(self) -> None:
        self._pipeline.close()
