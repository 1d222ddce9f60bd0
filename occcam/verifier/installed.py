"""The verifier's network, for as long as its file is there."""

import logging
import threading
from pathlib import Path

from occcam.core.errors import OcccamError
from occcam.verifier.sface import Verifier

logger = logging.getLogger(__name__)


class InstalledVerifier:
    """Call it for the network, or None. It is loaded again only when the file changes."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._modified: int | None = None
        self._network: Verifier | None = None

    def __call__(self) -> Verifier | None:
        try:
            modified = self._path.stat().st_mtime_ns
        except OSError:
            modified = None
        with self._lock:
            if modified != self._modified:
                self._network = None if modified is None else self._load()
                self._modified = modified
            return self._network

    def _load(self) -> Verifier | None:
        try:
            return Verifier(self._path)
        except OcccamError as error:
            logger.warning("going on without the verifier: %s", error)
            return None
