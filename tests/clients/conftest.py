import json
import socket

import pytest

from clients.desk import Desk


@pytest.fixture
def desk(request, tmp_path, monkeypatch):
    """A user's machine with the clients that the test's `client` mark, or its parameter `client`, names."""
    programs = json.loads(request.config.getoption("--clients"))
    parameters = getattr(request.node, "callspec", None)
    names = [
        *request.node.get_closest_marker("client").args,
        *([parameters.params["client"]] if parameters and "client" in parameters.params else []),
    ]
    if missing := [name for name in names if name not in programs]:
        pytest.skip(f"needs `python scripts/dev.py clients {' '.join(missing)}`")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "real clients run only where there is no network"
    with Desk(tmp_path, monkeypatch, {name: programs[name] for name in names}) as desk:
        yield desk
