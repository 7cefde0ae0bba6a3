import errno
import os

import pytest

from earnest.errors import EarnestError
from earnest.system.files import remove_scratch, write_atomically


def test_rewriting_keeps_the_mode_and_any_link(tmp_path):
    path, link = tmp_path / "new/file", tmp_path / "link"
    write_atomically(path, b"old")
    path.chmod(0o600)
    link.symlink_to(path)
    write_atomically(link, "größer")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("größer".encode(), 0o600)
    assert link.is_symlink()


def test_a_full_disk_leaves_the_old_content_and_no_litter(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "file"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(EarnestError, match="No space") as raised:
        write_atomically(path, "new")
    assert raised.value.kind == "store"
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_removing_scratch_takes_read_only_folders_and_follows_no_link(tmp_path):
    scratch, outside = tmp_path / "scratch", tmp_path / "outside"
    (scratch / "locked/deep").mkdir(parents=True)
    (scratch / "locked").chmod(0)
    outside.mkdir(mode=0o500)
    (scratch / "link").symlink_to(outside)
    remove_scratch(scratch)
    assert not scratch.exists() and outside.stat().st_mode & 0o777 == 0o500
