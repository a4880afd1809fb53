"""Points Codex at a scripted model, and gives a script its moves."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from clients import responses_protocol
from clients.scripted_model import ScriptedModel, Use

#: The first reaches its tools through JavaScript, as most of Codex's models do; the second calls them directly.
CODE_MODE, DIRECT = "gpt-6.2-sol", "gpt-5.5"

CONFIG = """\
# The user's own settings.
model = "{model}"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false

[features]
plugins = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


@contextmanager
def scripted(desk, script=None, model=CODE_MODE):
    """The model that answers each `codex` that is started from this desk. It writes the user's config."""
    with ScriptedModel(responses_protocol, script) as server:
        home(desk).mkdir(exist_ok=True)
        (home(desk) / "config.toml").write_text(CONFIG.format(model=model, url=server.url))
        desk.setenv("SCRIPTED_API_KEY", "dummy-key")
        yield server


def home(desk):
    return Path(os.environ.get("CODEX_HOME", desk.home / ".codex"))


def _use(conversation, tool, arguments):
    if "functions.exec" not in conversation.tools:
        return Use(tool, arguments)
    return Use("functions.exec", f"text(await tools.{tool.replace('.', '__')}({json.dumps(arguments)}))")


def call(conversation, operation, **arguments):
    return _use(conversation, f"mcp__stretto.{operation}", arguments)


def write(conversation, path, line):
    return _use(conversation, "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n")


def shell(conversation, command):
    return _use(conversation, "exec_command", {"cmd": command})


def chat(desk, prompt, *flags):
    """One turn of a session that the person started."""
    return desk.run(desk.programs["codex"], "exec", "--json", "--sandbox=workspace-write", *flags, "-", input=prompt)


def listed_hooks(desk):
    """Codex's own view of the hooks that apply in the project."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(desk.source)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([desk.programs["codex"], "app-server"], cwd=desk.source, **pipes) as server:
        print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
        reply = next(message for message in map(json.loads, server.stdout) if message.get("id") == 2)
    return reply["result"]["data"][0]["hooks"]
