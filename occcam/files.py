"""Writing a file so that it is private, and whole or absent."""

import os
import tempfile
from pathlib import Path

from occcam.errors import OcccamError


def write_private(path: Path, content: bytes) -> None:
    path = path.resolve()  # dotfile managers leave links, which should stay links
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise OcccamError(
            f"cannot write {path}: {error.strerror}; check its folder's permissions and free space"
        ) from None
