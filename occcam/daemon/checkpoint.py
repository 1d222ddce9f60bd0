"""Keeping the lock's countdown where the next daemon finds it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any


class CheckpointFile:
    """A JSON file in the runtime folder, which has room on a full disk and ends with the login."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.saved: Any = None
        with suppress(OSError, ValueError):
            self.saved = json.loads(path.read_bytes())

    def keep(self, checkpoint: object) -> None:
        """Write it, unless it is the very object that was written last."""
        if checkpoint is not self.saved:
            self.saved, draft = checkpoint, self._path.with_suffix(".new")
            with suppress(OSError):
                draft.write_text(json.dumps(checkpoint))
                draft.replace(self._path)
