import pytest

from stretto_hookspecs.testing.kits.base import Stage
from stretto_hookspecs.testing.kits.lending import borrow_action_request
from tests_plugin.suites import Sample


@pytest.fixture
def sample(tmp_path):
    stage = Stage(tmp_path / "stage", {}, ())
    with stage.cleanup:
        yield Sample(borrow_action_request(stage).work, tmp_path / "a checkout")
