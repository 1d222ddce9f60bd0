"""Numbers that one process at a time can hold, as locks on the bytes of an empty file.

They need neither the database nor free space, and they end with the process however it dies.
Each visit's number is claimed this way, and 0 stands for the right to create or upgrade.
"""

import fcntl
import os
import struct
from pathlib import Path


class Claims:
    def __init__(self, database: Path) -> None:
        self._file = os.open(database.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)

    def claim(self, first: int, count: int = 1, *, wait: bool = False) -> bool:
        """Hold these numbers until `close`, unless somebody else holds one of them."""
        span = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, first, count, 0)
        try:
            fcntl.fcntl(self._file, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, span)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        os.close(self._file)
