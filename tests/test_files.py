import errno
import os

import pytest

from physix import InputError
from physix.files import write_whole


def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "new" / "law.txt"
    write_whole(path, "θ")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_whole(path, b"other")
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: "θ".encode()}
