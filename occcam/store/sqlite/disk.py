"""The disk under a SQLite file: whether other hosts share it, and room for when it is full."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from occcam.core.errors import OcccamError

MOUNTS = Path("/proc/self/mountinfo")
RESERVE_BYTES = 2**19
"""This much is set aside beside a database, since even deleting rows needs room for a journal."""

_WITH_LOCKS = {"nfs", "nfs4", "cifs", "smb3", "ceph", "gfs2", "ocfs2", "gpfs", "fuse.glusterfs"}
_WITHOUT_LOCKS = {"fuse.sshfs", "fuse.rclone", "fuse.s3fs", "afs", "lustre", "beegfs"}
_LOCKS_OFF = {"nolock", "local_lock=all", "local_lock=posix", "nobrl"}


def is_networked(path: Path) -> bool:
    """Whether other hosts may open this file."""
    return _file_system(path)[0] in _WITH_LOCKS | _WITHOUT_LOCKS


def require_locks(path: Path) -> None:
    """Refuse a place where one host does not see another's locks."""
    kind, options = _file_system(path)
    if kind in _WITHOUT_LOCKS or (kind in _WITH_LOCKS and options & _LOCKS_OFF):
        raise OcccamError(
            f"{path} is on a network disk ({kind}) whose locks other machines do not see, so it "
            'could be damaged; move it to a local disk and set database = "sqlite:////that/path"'
            ", or use a PostgreSQL server"
        )


def _file_system(path: Path) -> tuple[str, set[str]]:
    """The type and options of the innermost mount that holds the path; see proc(5)."""
    path, depth, found = Path(os.path.realpath(path)), 0, ("", set[str]())
    for line in os.fsdecode(MOUNTS.read_bytes()).splitlines():
        mount, _, source = line.partition(" - ")
        point = Path(re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), mount.split(" ")[4]))
        if len(point.parts) >= depth and path.is_relative_to(point):
            kind, *_, options = source.split(" ")
            depth, found = len(point.parts), (kind, set(options.split(",")))
    return found


def free_bytes(path: Path) -> int:
    """On the disk where this file is, or would be."""
    return shutil.disk_usage(next(folder for folder in path.parents if folder.exists())).free


def fill_reserve(database: Path) -> bool:
    """Set the reserve aside, but never most of the room that is left. True if it is whole."""
    with suppress(OSError), open(_reserve(database), "ab", opener=open_private) as file:
        size = min(RESERVE_BYTES, (file.tell() + free_bytes(database)) // 3)
        if file.tell() < size:
            os.posix_fallocate(file.fileno(), 0, size)
        return os.fstat(file.fileno()).st_size >= RESERVE_BYTES
    return False


def release_reserve(database: Path, size: int = RESERVE_BYTES) -> None:
    """Give so many bytes of the reserve back to the disk."""
    with suppress(OSError):
        held = _reserve(database).stat().st_size
        os.truncate(_reserve(database), max(held - size, 0))


def open_private(path: str | Path, flags: int) -> int:
    """As `os.open`, but a file that it creates is its owner's alone."""
    return os.open(path, flags, 0o600)


def _reserve(database: Path) -> Path:
    return database.with_suffix(".reserve")
