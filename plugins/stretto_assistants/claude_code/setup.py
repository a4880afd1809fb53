"""Stretto's parts of Claude Code's files."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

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

from ..command_hooks import installed_guard, is_guard
from ..texts import AGENT_PREFIX, COORDINATOR, subagents
from ..wiring import SERVER_NAME, server_command
from .settings import OUR_TOOLS, guard_hooks, server_entry

_MODES_WITHOUT_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


@dataclass(frozen=True)
class _Places:
    scope: Literal["user", "project"]
    servers: Path
    settings: Path
    instructions: Path
    agents: Path


def _user_places(home: Path) -> _Places:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(moved) if moved else home / ".claude"
    servers = (folder if moved else home) / ".claude.json"
    return _Places("user", servers, folder / "settings.json", folder / "CLAUDE.md", folder / "agents")


def _project_places(project: Path) -> _Places:
    folder = project / ".claude"
    # A new CLAUDE.md would stop AGENTS.md from loading; a rules file does not.
    rules = folder / "rules" / "stretto.md"
    instructions = next(filter(Path.is_file, (rules, project / "CLAUDE.md", folder / "CLAUDE.md")), rules)
    # Not the shared settings.json: on a colleague's machine our paths are wrong, and the hook would deny every call.
    return _Places("project", project / ".mcp.json", folder / "settings.local.json", instructions, folder / "agents")


def plan(request: SetupRequest) -> list[FileChange]:
    places = _user_places(request.home) if request.scope == "user" else _project_places(request.project_dir)
    server = ConfigValue(("mcpServers", SERVER_NAME), server_entry(server_command(request.data_dir)))
    hooks = guard_hooks(request.data_dir)
    settings = [ConfigEntries(("hooks", event), groups, is_guard, inner="hooks") for event, groups in hooks.items()]
    settings.append(_listed(("permissions", "allow"), OUR_TOOLS))
    if request.scope == "project":
        settings.append(_listed(("enabledMcpjsonServers",), SERVER_NAME))
    agents = {f"{agent.name}.md": _definition(agent) for agent in subagents(request.roles)}
    files = [
        JsonFile(places.servers, server, strict=True),
        JsonFile(places.settings, *settings, strict=True),
        MarkedBlock(places.instructions, COORDINATOR),
        *own_files(places.agents, f"{AGENT_PREFIX}*.md", agents),
    ]
    return file_changes(request, files)


def _listed(keys: tuple[str, ...], word: str) -> ConfigEntries:
    return ConfigEntries(keys, [word], lambda entry: entry == word)


def _definition(agent: Subagent) -> str:
    """It lists no tools: each pack has its own policy for a role of this name, and the guard applies the run's."""
    description = json.dumps(agent.description, ensure_ascii=False)
    return f"---\n# {OWN_MARK}\nname: {agent.name}\ndescription: {description}\n---\n{agent.prompt}"


def installations(home: Path, project_dir: Path) -> list[Installation]:
    user, project = _user_places(home), _project_places(project_dir)
    found = []
    for places in (user, project):
        guard = installed_guard(read_json(places.settings, strict=True).get("hooks"))
        servers = read_json(places.servers, strict=True).get("mcpServers")
        has_server = isinstance(servers, dict) and SERVER_NAME in servers
        if guard or has_server:
            obstacle = _obstacle(project.settings, project.settings.with_name("settings.json"), user.settings)
            found.append(Installation(scope=places.scope, guard=guard, has_server=has_server, obstacle=obstacle))
    return found


def _obstacle(*settings: Path) -> str | None:
    """`settings` are the files in their order of precedence."""
    for name in _MODES_WITHOUT_HOOKS:
        if os.environ.get(name, "").lower() in ("1", "true", "yes", "on"):
            return f"{name} is set, so Claude Code runs no hooks. Unset it."
    for path in settings:
        if (is_disabled := read_json(path, strict=True).get("disableAllHooks")) is not None:
            return f'{path} has "disableAllHooks", so Claude Code runs no hooks. Remove it.' if is_disabled else None
    return None
