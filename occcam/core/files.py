"""Writing a file so that it is private, and whole or absent."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from occcam.core.errors import OcccamError


@contextmanager
def private_file(path: Path, *, parents: bool = False) -> Iterator[Path]:
    """An empty draft of the same name, which takes the file's place if the block succeeds."""
    try:
        if path.exists() and not path.is_file():
            raise OcccamError(f"{path} is a folder or a device; give the name of a file")
        target = Path(os.path.realpath(path))  # dotfile managers leave links, which must stay
        if parents:
            target.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".occcam-", dir=target.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(0o600)
            yield draft
            draft.chmod(0o600)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise OcccamError(
            f"cannot write {path}: {error.strerror}; "
            "check that its folder exists, is yours and has room"
        ) from None


def write_private(path: Path, content: bytes) -> None:
    """As `private_file`, for contents that are at hand. Missing folders are made."""
    with private_file(path, parents=True) as draft:
        draft.write_bytes(content)
