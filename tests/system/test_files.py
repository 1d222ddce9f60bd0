import os

import pytest

from occcam.core.errors import OcccamError
from occcam.core.files import private_file, write_private


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    file = tmp_path / "new" / "kept.txt"
    write_private(file, b"old")
    with pytest.raises(KeyboardInterrupt), private_file(file) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert list(file.parent.iterdir()) == [file]
    assert file.read_bytes() == b"old"
    assert file.stat().st_mode & 0o777 == 0o600


def test_only_a_plain_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(OcccamError, match="name of a file"):
            write_private(path, b"")
    assert (tmp_path / "pipe").is_fifo()
