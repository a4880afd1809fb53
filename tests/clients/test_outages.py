"""A model's service that is down parks the run, whichever assistant was launched."""

from contextlib import contextmanager

import pytest

from clients import chat_protocol, claude_code, codex, openclaw, opencode
from clients.scripted_model import HttpError, ScriptedModel
from support import goto, seq, task

# OpenCode and OpenClaw try for a minute or two before they give up.
pytestmark = [pytest.mark.client, pytest.mark.timeout(400)]


@contextmanager
def chat_model(desk, script, module):
    with ScriptedModel(chat_protocol, script) as model:
        module.use_model(desk, model.url)
        yield model


@pytest.mark.parametrize("outage", ["500", "refused"])
@pytest.mark.parametrize(
    ("client", "agent"),
    [
        *((name, name) for name in ("claude-code", "codex", "openclaw")),
        *((f"opencode-{version}", agent) for version in (1, 2) for agent in ("opencode", "acp")),
    ],
)
def test_an_outage_parks_the_run_and_spends_no_retry(desk, client, agent, outage):
    def script(_):
        return HttpError(500, {"type": "error", "error": {"type": "api_error", "message": "Oops"}})

    desk.start(seq(task("build", onFailed=goto("build", 2))))
    if client.startswith("open"):
        serving = chat_model(desk, script, openclaw if client == "openclaw" else opencode)
    else:
        serving = (codex if client == "codex" else claude_code).scripted(desk, script)
    with serving as model:
        if outage == "refused":
            model.shutdown()
            model.server_close()
        program = ["--", desk.programs[client], "acp"] if agent == "acp" else []
        desk.stretto("run", "--agent", agent, *program, check=False, timeout=380)
    assert bool(model.conversations) == (outage == "500")
    assert [launch["status"] for launch in desk.launches()] == ["blocked"]
    assert (desk.statuses("build"), desk.retries("build")) == (["active"], 0)
