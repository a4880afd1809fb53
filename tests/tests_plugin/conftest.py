import pytest

from stretto_hookspecs.testing.kits.base import Stage
from stretto_hookspecs.testing.kits.requests import capture_action_request
from tests_plugin.suites import Sample


@pytest.fixture
def sample(tmp_path):
    stage = Stage(tmp_path / "stage", {}, ())
    with stage.cleanup:
        yield Sample(capture_action_request(stage).work, tmp_path / "a checkout")


@pytest.fixture
def refuse_checkouts(monkeypatch):
    def stand_in_borrow(self, *, at_start=False):
        raise OSError("the disk is full")

    return lambda: monkeypatch.setattr("stretto_git.local.LocalWorkspace.borrow", stand_in_borrow)
