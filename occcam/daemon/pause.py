"""A pause that lasts its time through a crash, a restart and a reboot."""

import logging
import math
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from occcam.core import paths
from occcam.core.times import iso

logger = logging.getLogger(__name__)


class Pause:
    """Its end is kept in the name of an empty file, which a full disk still has room for.

    The name also has the host's, since several machines may share one home folder.
    """

    def __init__(self) -> None:
        self._prefix = f"paused-{os.uname().nodename}-until-"
        self._changing = threading.Lock()
        self._until = 0.0
        for file in self._files():
            with suppress(ValueError):
                self._until = max(self._until, float(file.name.removeprefix(self._prefix)))

    @property
    def active(self) -> bool:
        return time.time() < self._until

    def details(self) -> dict[str, str | None]:
        """The fields of the `paused` event."""
        until = iso(self._until) if self._until < math.inf else None
        words = until[:19].replace("T", " ") if until else "`occcam resume`"
        return {"detail": f"the daemon is paused until {words}", "until": until}

    def begin(self, seconds: float | None) -> None:
        """For so long, or with None until `end`."""
        self._keep(time.time() + (seconds or math.inf))

    def end(self) -> None:
        self._keep(0)

    def _keep(self, until: float) -> None:
        with self._changing:
            self._until = until
            earlier, file = self._files(), paths.data_folder() / f"{self._prefix}{until:.0f}"
            try:
                if until:
                    file.parent.mkdir(0o700, parents=True, exist_ok=True)
                    file.touch(0o600)
                for stale in set(earlier) - {file}:
                    stale.unlink(missing_ok=True)
            except OSError as error:
                logger.warning(
                    "a restart will undo this: cannot write %s (%s)", file, error.strerror
                )

    def _files(self) -> list[Path]:
        return list(paths.data_folder().glob(f"{self._prefix}*"))
