"""A missing extra comes with a command that fits the way in which Stretto was installed."""

import json
import sys

import pytest

from stretto_hookspecs import how_to_install

GIT = {"url": "file:///repo", "vcs_info": {"vcs": "git", "commit_id": "abc", "requested_revision": "main"}}
WHEEL = {"url": "file:///stretto.whl", "archive_info": {}}
CLONE = {"url": "file:///clone", "dir_info": {}}


@pytest.mark.parametrize(
    ("marker", "origin", "command"),
    [
        ("pipx_metadata.json", GIT, "`pipx install --force 'stretto[agent] @ git+file:///repo@main'`"),
        ("uv-receipt.toml", CLONE, "`uv tool install 'stretto[agent] @ file:///clone'`"),
        ("pyvenv.cfg", WHEEL, " -m pip install 'stretto[agent] @ file:///stretto.whl'`"),
        ("pyvenv.cfg", CLONE, '`pip install ".[agent]"` in Stretto\'s clone'),
    ],
)
def test_the_command_uses_the_same_installer_and_source(marker, origin, command, tmp_path, monkeypatch):
    (record := tmp_path / "stretto-1.dist-info").mkdir()
    (record / "direct_url.json").write_text(json.dumps(origin))
    (tmp_path / marker).touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert command in how_to_install("agent")
