"""Sets Codex up: its `config.toml`, `hooks.json`, `AGENTS.md` and `agents/`."""

import json
from pathlib import Path

import tomlkit

from stretto_hookspecs import (
    OWN_MARK,
    ConfigEntries,
    ConfigValue,
    FileChange,
    JsonFile,
    MarkedBlock,
    SetupRequest,
    Subagent,
    TomlFile,
    file_changes,
    own_files,
    read_toml,
)

from ..command_hooks import EVENTS, hook_group, is_guard
from ..moving import lasting_guard, lasting_server
from ..texts import AGENT_PREFIX, COORDINATOR, subagents
from ..wiring import SERVER_NAME, server_command
from .inspection import installations
from .layout import Layout, table_at
from .server import server_entry
from .trust import hooks_in, state_after_edit

__all__ = ["installations", "plan"]


class _Amended(TomlFile):
    """Its edits were worked out for the request at hand, so they are made on uninstalling too."""

    def uninstalled(self, text: str) -> str:
        edited = self.installed(text)
        return edited if edited == text or edited.strip() else ""


def plan(request: SetupRequest) -> list[FileChange]:
    layout = Layout.of(request.scope, request.home, request.project_dir)
    guard = lasting_guard("codex", request.data_dir)
    entries = (ConfigEntries(("hooks", event), [hook_group(event, guard)], is_guard, inner="hooks") for event in EVENTS)
    hooks = JsonFile(layout.hooks, *entries, strict=True)
    agents = {f"{agent.name}.toml": _agent_file(agent) for agent in subagents(request.roles)}
    server = server_entry(lasting_server(server_command(request.data_dir)))
    files = [
        hooks,
        _trust(layout, file_changes(request, [hooks])),
        TomlFile(layout.config, ConfigValue(("mcp_servers", SERVER_NAME), server)),
        *(MarkedBlock(path, COORDINATOR) for path in _instruction_files(layout, request.uninstall)),
        *own_files(layout.folder / "agents", f"{AGENT_PREFIX}*.toml", agents),
    ]
    return file_changes(request, files)


def _trust(layout: Layout, hook_changes: list[FileChange]) -> TomlFile:
    """Whoever runs setup consents to our hooks, and to no others."""
    before = layout.read_hooks()
    after = json.loads(hook_changes[0].content or "{}").get("hooks") if hook_changes else before
    state = table_at(read_toml(layout.user_config), "hooks", "state")
    wanted = state_after_edit(state, *(list(hooks_in(str(layout.hooks), table)) for table in (before, after)))
    changed = [key for key in {**state, **wanted} if state.get(key) != wanted.get(key)]
    # Each is dropped first, so that nothing is left of the hook that had its place.
    edits = (ConfigValue(("hooks", "state", key), value) for key in changed for value in (None, wanted.get(key)))
    return _Amended(layout.user_config, *edits)


def _instruction_files(layout: Layout, uninstall: bool) -> list[Path]:
    """Where there is an override, Codex reads it instead."""
    usual, override = layout.top / "AGENTS.md", layout.top / "AGENTS.override.md"
    if uninstall:
        return [usual, override]
    return [override if override.is_file() and override.stat().st_size else usual]


def _agent_file(agent: Subagent) -> str:
    prompt = tomlkit.string(agent.prompt, multiline=True)
    keys = {"name": agent.name, "description": agent.description, "developer_instructions": prompt}
    return f"# {OWN_MARK}\n{tomlkit.dumps(keys)}"
