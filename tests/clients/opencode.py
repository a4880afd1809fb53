"""Points OpenCode, in either version, at a scripted model."""

import json
from contextlib import contextmanager

from clients import chat_protocol
from clients.scripted_model import ScriptedModel, Use

OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "FREE_MODELS")


def use_model(desk, url):
    """Write the user's config, with the models `mock/m` (the default) and `mock/other`. Returns its path."""
    # In dollars for a million tokens, so that each scripted step costs $0.002.
    model = {"cost": {"input": 10, "output": 100}, "limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"m": model, "other": model},
    }
    config = {
        "$schema": "https://opencode.ai/config.json",
        "provider": {"mock": provider},
        "model": "mock/m",
        "small_model": "mock/m",
        "enabled_providers": ["mock"],
        "autoupdate": False,
        "share": "disabled",
    }
    path = desk.home / ".config/opencode/opencode.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config, indent=2))
    # Else version 1 tries to install this at each start, under a lock that an early exit leaves behind for a minute.
    (path.parent / "node_modules").mkdir(exist_ok=True)
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (path.parent / "package-lock.json").write_text(json.dumps(installed))
    for feature in OFF:
        desk.setenv(f"OPENCODE_DISABLE_{feature}", "1")
    desk.setenv("npm_config_offline", "true")
    return path


@contextmanager
def scripted(desk, parts):
    """A model that plays `parts`, cue → replies. The part whose cue came last gives the next reply."""

    def script(conversation):
        replies = parts[max(parts, key=conversation.text.rfind)]
        return replies.pop(0) if replies else "Done."

    with ScriptedModel(chat_protocol, script) as model:
        use_model(desk, model.url)
        yield model


def call(operation, **arguments):
    return Use(f"stretto_{operation}", arguments)


def write(client, path, content="x = 1\n"):
    return Use("write", {"filePath" if client == "opencode-1" else "path": str(path), "content": content})


def shell(client, command):
    if client == "opencode-1":
        return Use("bash", {"command": command, "description": "A command"})
    return Use("shell", {"command": command})


def delegate(client, agent, prompt):
    tool, key = ("task", "subagent_type") if client == "opencode-1" else ("subagent", "agent")
    return Use(tool, {key: agent, "description": "A task", "prompt": prompt})


def role(**settings):
    return f"---\n{json.dumps(settings)}\n---\nYou do as the brief says."
