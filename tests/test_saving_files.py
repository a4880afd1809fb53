"""`save_file`, through which every plugin saves a person's files."""

import errno
import os
import stat

import pytest

from stretto_hookspecs import save_file
from support import PERSON, refusal

pytestmark = pytest.mark.durability


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_link_stays_a_link_and_the_file_keeps_its_mode(tmp_path):
    real, link = tmp_path / "dotfiles" / "real", tmp_path / "link"
    save_file(real, b"old")
    real.chmod(0o766)
    link.symlink_to(real)
    save_file(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), mode_of(real)) == (True, b"new", 0o766)
    save_file(link, b"secret", mode=0o600)
    assert (mode_of(real), [*real.parent.iterdir()]) == (0o600, [real])


def test_a_full_disk_leaves_the_old_settings_and_no_draft(bench, monkeypatch):
    def set_model(model):
        return bench.engine.call("model_set", {"name": "a", "model": model}, caller=PERSON)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    set_model("old")
    before = sorted(bench.data.iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space" in refusal("os_error", set_model, "new").message
    assert (bench.engine.call("model_read")["model"], sorted(bench.data.iterdir())) == ("old", before)


def test_a_read_only_file_is_refused(tmp_path):
    save_file(path := tmp_path / "locked", b"old", mode=0o400)
    if os.access(path, os.W_OK):
        pytest.skip("This user may write any file.")
    with pytest.raises(PermissionError):
        save_file(path, b"new")
    assert path.read_bytes() == b"old"
