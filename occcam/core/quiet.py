"""Keeping the chatter of native libraries off the terminal."""

import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# Two threads that swapped the descriptor at once could leave it swapped for good.
_swapping = threading.RLock()


@contextmanager
def native_log_hidden(chatter: bytes = rb".*") -> Iterator[None]:
    """Drop the lines that match the pattern `chatter` from standard error meanwhile.

    The descriptor belongs to the whole process, so other lines, such as those of another
    thread, are held back and written afterwards.
    """
    with _swapping, _scratch_file() as held:
        saved = os.dup(2)
        try:
            os.dup2(held.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            held.seek(0)
            if others := b"".join(line for line in held if not re.match(chatter, line)):
                with suppress(OSError):
                    os.write(2, others)


def _scratch_file() -> IO[bytes]:
    try:
        return tempfile.TemporaryFile()
    except OSError:  # a full disk must not stop recognition
        return Path(os.devnull).open("r+b")
