import json

import pytest
from status_file_light import StatusFile

from stretto_hookspecs import LightRequest
from stretto_hookspecs.testing import LightContract

WAITING = LightRequest(
    state="waiting", colour="#448AFF", effect="pulse", seconds=2, edges="left", brightness=50, label="two\nlines\x1b"
)


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("STRETTO_STATUS_FILE", str(tmp_path / "status.json"))
    return tmp_path / "status.json"


class TestContract(LightContract):
    @pytest.fixture
    def provider(self):
        return StatusFile()


def test_the_state_is_one_line_until_the_light_is_restored(path):
    light = StatusFile()
    light.show(WAITING)
    [line] = path.read_text().splitlines()
    assert json.loads(line) == {"state": "waiting", "colour": "#448AFF", "label": WAITING.label}
    light.restore()
    assert not path.exists()


def test_what_the_file_held_comes_back(path):
    path.write_text("Another process's line.")
    light = StatusFile()
    light.show(WAITING)
    light.show(WAITING)
    light.restore()
    assert path.read_text() == "Another process's line."
