import pytest

from core.rig import Rig, Suite


@pytest.fixture
def rig(tmp_path):
    """Like `bench`; each test that uses it also shows that replaying the log gives the state that it ended in."""
    with Rig(tmp_path) as rig:
        yield rig
        rig.check_replay()


@pytest.fixture
def suite(rig):
    return Suite(rig)
