"""Points OpenClaw at a scripted model, and runs its Gateway."""

import json
import socket
import subprocess
from contextlib import contextmanager

from support import eventually


def use_model(desk, url):
    """Write the user's config, with the models `mock/m` (the default) and `mock/other`. Returns its path."""
    # In dollars for a million tokens, so that each scripted step costs $0.002.
    cost = {"input": 10, "output": 100, "cacheRead": 0, "cacheWrite": 0}
    models = [
        {"id": id, "name": id, "contextWindow": 200_000, "maxTokens": 8000, "cost": cost} for id in ("m", "other")
    ]
    provider = {"baseUrl": f"{url}/v1", "apiKey": "dummy", "api": "openai-completions", "models": models}
    config = {
        "models": {"providers": {"mock": provider}, "catalogRefresh": {"enabled": False}},
        "agents": {"defaults": {"model": {"primary": "mock/m"}}},
        "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": "dummy"}},
        "plugins": {"allow": ["memory-core"]},
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
    }
    path = desk.home / ".openclaw/openclaw.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text("// My settings.\n" + json.dumps(config, indent=2))
    for switch in ("NO_AUTO_UPDATE", "DISABLE_BONJOUR", "OFFLINE"):
        desk.setenv(f"OPENCLAW_{switch}", "1")
    return path


@contextmanager
def gateway(desk):
    """The long-running process in which OpenClaw holds chats and runs subagents."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        desk.setenv("OPENCLAW_GATEWAY_PORT", str(unused.getsockname()[1]))
    log = desk.home / "gateway.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [desk.programs["openclaw"], "gateway", "run"], cwd=desk.home, stdout=output, stderr=output
        )
    try:
        eventually(lambda: "[gateway] ready" in log.read_text() or process.poll() is not None, seconds=240)
        assert process.poll() is None
        yield
    finally:
        process.terminate()
        process.wait()
        print(log.read_text())
