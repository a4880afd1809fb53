import pytest

from http_server.rig import client_of, serving
from http_server.stand_in_routes import StandIns
from support import Bench


@pytest.fixture
def stand_ins():
    stand_ins = StandIns()
    yield stand_ins
    stand_ins.release.set()


@pytest.fixture
def bench(tmp_path, stand_ins, monkeypatch):
    # The studio would take "/" from the stand-in.
    monkeypatch.setenv("STRETTO_DISABLE_PLUGINS", "studio")
    with Bench(tmp_path, [stand_ins.plugin]) as bench:
        yield bench


@pytest.fixture
def url(bench):
    with serving(bench.engine) as url:
        yield url


@pytest.fixture
def client(url):
    with client_of(url) as client:
        yield client
