"""The config of one launch. It includes the user's by reference, so that no secret is copied."""

import json
import os
from pathlib import Path
from typing import Any

from stretto_hookspecs import AgentRequest

from ..launching import output_folders, role_policy, worker_of
from ..wiring import SERVER_NAME, WORKER_VARIABLES, guard_command, server_command, store_variables
from .extension_files import PLUGIN_ENTRY, PLUGIN_ID, extension_files
from .user_config import UserConfig, references

_READING = ["read", "ls", "view_image", "web_search", "web_fetch"]
_WRITING = ["write", "edit", "apply_patch"]
_RUNNING = ["exec", "process"]
_EVERY_SERVER = "bundle-mcp"


def write_config(folder: Path, request: AgentRequest, user: UserConfig, transcript: Path) -> dict[str, str]:
    """Write the config and its plugin into `folder`. Returns the environment that makes OpenClaw use them."""
    plugin = folder / "plugin"
    plugin.mkdir(mode=0o700)
    guard = guard_command("openclaw", request.data_dir, worker_of(request))
    for name, text in extension_files(guard, transcript=str(transcript)).items():
        (plugin / name).write_text(text, encoding="utf-8")

    settings = _settings(request, user, plugin)
    # An include's arrays are joined to ours, unless a layer in between blanks them.
    (folder / "blanks.json").write_text(json.dumps(_blanks(settings)))
    included = [str(user.path)] * user.path.exists() + ["./blanks.json"]
    (folder / "openclaw.json").write_text(json.dumps({"$include": included, **settings}))
    roots = (user.path.parent, user.path.resolve().parent, os.environ.get("OPENCLAW_INCLUDE_ROOTS"))
    return {
        "OPENCLAW_CONFIG_PATH": str(folder / "openclaw.json"),
        "OPENCLAW_CONFIG_READONLY": "1",
        "OPENCLAW_INCLUDE_ROOTS": os.pathsep.join(str(root) for root in roots if root),
        # Otherwise its `.env` and installed plugins are looked for beside our config.
        "OPENCLAW_STATE_DIR": str(user.state_dir),
    }


def _settings(request: AgentRequest, user: UserConfig, plugin: Path) -> dict[str, Any]:
    program, *args = server_command(request.data_dir, worker_of(request))
    other_plugins = [path for path in user.get("plugins", "load", "paths") or () if path != str(user.plugin_dir)]
    allowed = user.get("plugins", "allow")
    folder = str(request.project_dir)
    agent = {"workspace": folder, "cwd": folder, "tools": _tools(request, user)}
    server: dict[str, Any] = {"enabled": True, "command": program, "args": args}
    # What setup has named is merged in from the user's config, and may be unset here, or lead to a team's server.
    of_setup = references(user.get("mcp", "servers", SERVER_NAME, "env") or ())
    blanked = (name for name in of_setup if user.get("mcp", "servers", SERVER_NAME, "env", name) == of_setup[name])
    if env := {**dict.fromkeys(blanked, ""), **references(WORKER_VARIABLES if store_variables() else ())}:
        server["env"] = env
    return {
        "agents": {"defaults": {"skipBootstrap": True}, "entries": {user.agent: agent}},
        "mcp": {"servers": {SERVER_NAME: server}},
        "plugins": {
            **({"allow": list(dict.fromkeys([*allowed, PLUGIN_ID]))} if allowed else {}),
            "load": {"paths": [str(plugin), *other_plugins]},
            "entries": {PLUGIN_ID: PLUGIN_ENTRY},
            # The agent's memory would be indexed from the task's folder, and written there.
            "slots": {"memory": "none"},
        },
        # Behind the search, Stretto's replies are marked as untrusted text that must not be followed.
        "tools": {"toolSearch": False},
    }


def _tools(request: AgentRequest, user: UserConfig) -> dict[str, Any]:
    """Whole tools are given or withheld here; the guard judges each path, command and other server's tool."""
    role = role_policy(request)
    writes_files = role["writes"] != [] or output_folders(request)
    withheld = ([] if writes_files else _WRITING) + (_RUNNING if role["allowCommands"] == [] else [])
    own = ("agents", "entries", user.agent, "tools")
    servers = f"{SERVER_NAME}__*" if role["tools"] == [] else _EVERY_SERVER
    return {
        "profile": "full",
        "allow": [servers, *_READING, *_WRITING, *_RUNNING],
        # OpenClaw refuses the two lists together.
        **({"alsoAllow": []} if user.get(*own, "alsoAllow") else {}),
        "deny": [*(user.get(*own, "deny") or ()), *withheld],
    }


def _blanks(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _blanks(value) if isinstance(value, dict) else None
        for key, value in settings.items()
        if isinstance(value, dict | list)
    }
