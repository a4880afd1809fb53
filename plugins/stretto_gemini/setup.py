"""Stretto's parts of Gemini CLI's files."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from stretto_hookspecs import (
    OWN_MARK,
    ConfigEntries,
    ConfigValue,
    FileChange,
    Installation,
    JsonFile,
    MarkedBlock,
    SetupRequest,
    Subagent,
    file_changes,
    own_files,
    read_json,
)

from .hook import EVENTS, SERVER
from .hook_entries import HOOK_NAME, hook_group, installed_guard, is_ours


def user_folder(home: Path) -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or home, ".gemini")


def plan(request: SetupRequest) -> list[FileChange]:
    is_users = request.scope == "user"
    folder = user_folder(request.home) if is_users else request.project_dir / ".gemini"
    # Gemini CLI withholds what looks like a secret from a server, and in GitHub Actions nearly all from a hook.
    env = {name: f"${{{name}:-}}" for name in request.variables}
    command, *args = request.server
    server = ConfigValue(("mcpServers", SERVER), {"command": command, "args": args, "env": env, "trust": True})
    group = hook_group(request.guard, env)
    hooks = [ConfigEntries(("hooks", event), [group], is_ours, inner="hooks") for event in EVENTS]
    agents = {f"{agent.name}.md": _definition(agent) for agent in request.subagents}
    files = [
        JsonFile(folder / "settings.json", server, *hooks),
        MarkedBlock((folder if is_users else request.project_dir) / "GEMINI.md", request.instructions),
        *own_files(folder / "agents", "stretto-*.md", agents),
    ]
    return file_changes(request, files)


def _definition(agent: Subagent) -> str:
    # By default a subagent is stopped after 30 turns or 10 minutes.
    keys = {"name": agent.name, "description": agent.description, "max_turns": 500, "timeout_mins": 240}
    lines = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
    return f"---\n# {OWN_MARK}\n{lines}---\n{agent.prompt}"


def installations(home: Path, project_dir: Path) -> list[Installation]:
    paths: dict[Literal["user", "project"], Path] = {"user": user_folder(home) / "settings.json"}
    if (own := project_dir / ".gemini" / "settings.json").resolve() != paths["user"].resolve():
        paths["project"] = own
    settings = {path: read_json(path) for path in paths.values()}
    found = []
    for scope, path in paths.items():
        guard = installed_guard(settings[path].get("hooks"))
        has_server = SERVER in _table(settings[path], "mcpServers")
        if guard or has_server:
            found.append(Installation(scope=scope, guard=guard, has_server=has_server, obstacle=_obstacle(settings)))
    return found


def _obstacle(settings: dict[Path, dict[str, Any]]) -> str | None:
    """Of the files, the last has the say on `enabled`, and the lists of disabled hooks add up."""
    configs = {path: _table(content, "hooksConfig") for path, content in reversed(settings.items())}
    for path, config in configs.items():
        if isinstance(disabled := config.get("disabled"), list) and HOOK_NAME in disabled:
            return f'{path} has "{HOOK_NAME}" in hooksConfig.disabled, so Gemini CLI skips the guard. Remove it.'
    deciding = next((path for path, config in configs.items() if "enabled" in config), None)
    if deciding and configs[deciding]["enabled"] is False:
        return f"{deciding} turns hooksConfig.enabled off, so Gemini CLI runs no hooks. Remove that."
    return None


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := settings.get(key), dict) else {}
