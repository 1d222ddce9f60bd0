"""The verifier's network, for as long as its file is there."""

import logging
from pathlib import Path

from occcam.core.errors import OcccamError
from occcam.verifier.sface import Verifier

logger = logging.getLogger(__name__)


class InstalledVerifier:
    """Call it for the network, or None. It is loaded again only when the file changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._modified: int | None = None
        self._network: Verifier | None = None

    def __call__(self) -> Verifier | None:
        try:
            modified = self._path.stat().st_mtime_ns
        except OSError:
            modified = None
        if modified != self._modified:
            try:
                self._network = Verifier(self._path) if modified is not None else None
            except OcccamError as error:
                self._network = None
                logger.warning("going on without the verifier: %s", error)
            self._modified = modified
        return self._network
