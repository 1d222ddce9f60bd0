"""The recogniser on one source, kept in step with the stored gallery."""

import threading
import time
from contextlib import suppress

from occcam.core.errors import OcccamError
from occcam.core.records import Person
from occcam.core.results import Analysis, Frame
from occcam.core.settings import Settings
from occcam.recognizer import Recognizer
from occcam.store import Store
from occcam.tracking.config import TrackingConfig

_REFRESH_S = 0.9
_BATCH = 64  # templates made between two snapshots, which takes about a second
# From one analysed frame to the next.
_HURRIED_S, _OCCUPIED_S, _EMPTY_S = 0.06, 0.45, 0.38
# The camera is closed while somebody types, who may have bent over a notebook when it opens.
_WHILE_TYPING = TrackingConfig(gap_s=180)


class Analyst:
    """On a live source, a thread prepares changes to the gallery, so no frame waits for them."""

    def __init__(self, store: Store, settings: Settings, *, live: bool) -> None:
        self.recognizer = Recognizer(error_rate=settings.error_rate, storage=store, load=False)
        self._gallery, self._live, self._owner = self.recognizer.gallery, live, settings.owner
        self._gallery.refresh(at_most=_BATCH if live else None, first=self._owner)
        tracking = _WHILE_TYPING if settings.camera_use == "idle" else TrackingConfig()
        self._video = self.recognizer.video(
            recording=not live, rotate=settings.rotate, tracking=tracking
        )
        self._loader: threading.Thread | None = None
        self._refresh_at, self._is_occupied, self._is_closed = 0.0, False, False

    @property
    def people(self) -> list[Person]:
        """Everyone enrolled. It is the same object until the gallery changes."""
        return self._gallery.snapshot.everyone

    @property
    def has_verifier(self) -> bool:
        return self.recognizer.has_verifier

    @property
    def interval_s(self) -> float:
        """How long a live loop may wait before it analyses the next frame."""
        if not self._video.is_settled:
            return _HURRIED_S
        return _OCCUPIED_S if self._is_occupied else _EMPTY_S

    def analyse(self, frame: Frame) -> Analysis:
        self.refresh()
        analysis = self._video.analyse(frame)
        self._is_occupied = bool(analysis.subjects)
        return analysis

    def refresh(self) -> None:
        """Call this while there are no frames, so that `people` stays true."""
        if (now := time.monotonic()) < self._refresh_at:
            return
        self._refresh_at = now + _REFRESH_S
        if not self._live:
            self._load()
        elif not (self._loader and self._loader.is_alive()) and self._gallery.is_stale():
            self._loader = threading.Thread(target=self._load, name="gallery", daemon=True)
            self._loader.start()

    def close(self) -> None:
        self._is_closed = True

    def _load(self) -> None:
        with suppress(OcccamError):  # a locked database; the people known so far will do
            while not self._is_closed and self._gallery.is_stale():
                self._gallery.refresh(at_most=_BATCH, first=self._owner)
