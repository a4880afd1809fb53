"""Sets OpenCode up, with files that both versions read."""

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
    OwnFile,
    SetupFile,
    SetupRequest,
    Subagent,
    file_changes,
    own_files,
    read_json,
)

from ..moving import lasting_guard
from ..texts import AGENT_PREFIX, COORDINATOR, subagents
from ..wiring import SERVER_NAME, server_command
from .extension import guard_in, plugin_source, server_entry

_CONFIG_NAMES = ("opencode.jsonc", "opencode.json")


@dataclass(frozen=True)
class _Place:
    scope: Literal["user", "project"]
    folder: Path
    #: The config files that may be there. A new one is made at the last.
    configs: list[Path]
    #: The coordinator's prompt, as the config names it.
    prompt_name: str

    @property
    def plugin(self) -> Path:
        return self.folder / "plugins" / "stretto.js"


def _place(scope: Literal["user", "project"], home: Path, project_dir: Path) -> _Place:
    if scope == "user":
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "opencode")
        # Version 1 reads this folder as well as the usual one, and version 2 in its place.
        folder = Path(os.environ.get("OPENCODE_CONFIG_DIR") or usual).absolute()
        return _Place(scope, folder, [folder / name for name in _CONFIG_NAMES], (folder / "stretto.md").as_posix())
    folder = project_dir / ".opencode"
    configs = [parent / name for parent in (project_dir, folder) for name in _CONFIG_NAMES]
    return _Place(scope, folder, configs, ".opencode/stretto.md")


def plan(request: SetupRequest) -> list[FileChange]:
    place = _place(request.scope, request.home, request.project_dir)
    agents = {f"{agent.name}.md": _agent_file(agent) for agent in subagents(request.roles)}
    files = [
        *_config_files(request, place),
        # The prompt has a file of its own, because a new AGENTS.md would stop OpenCode from reading CLAUDE.md.
        MarkedBlock(place.folder / "stretto.md", COORDINATOR),
        OwnFile(place.plugin, plugin_source(place.scope, lasting_guard("opencode", request.data_dir))),
        *own_files(place.folder / "agents", f"{AGENT_PREFIX}*.md", agents),
    ]
    ignored = place.plugin.with_name(".gitignore")
    if place.scope == "project" and (request.uninstall or not ignored.exists()):
        # The plugin holds this machine's paths. In a colleague's checkout it would block every tool call.
        files.append(OwnFile(ignored, f"# {OWN_MARK}\n/{place.plugin.name}\n/.gitignore\n"))
    return file_changes(request, files)


def _config_files(request: SetupRequest, place: _Place) -> list[SetupFile]:
    edits = (
        ConfigValue(("mcp", SERVER_NAME), server_entry(server_command(request.data_dir))),
        ConfigEntries(("instructions",), [place.prompt_name], lambda entry: entry == place.prompt_name),
    )
    if request.uninstall:
        return [JsonFile(path, *edits) for path in place.configs]
    path = _config_of(place)
    # Version 1 would add this itself when it next starts, in the middle of some role's task.
    schema = [] if path.exists() else [ConfigValue(("$schema",), "https://opencode.ai/config.json")]
    return [JsonFile(path, *schema, *edits)]


def installations(home: Path, project_dir: Path) -> list[Installation]:
    found = []
    for place in (_place("user", home, project_dir), _place("project", home, project_dir)):
        server = _server_in(_config_of(place))
        guard = guard_in(place.plugin.read_text("utf-8", errors="replace")) if place.plugin.is_file() else None
        if guard or server is not None:
            has_server = server is not None and server.get("enabled") is not False
            found.append(Installation(scope=place.scope, guard=guard, has_server=has_server, obstacle=_obstacle(place)))
    return found


def _config_of(place: _Place) -> Path:
    existing = [path for path in place.configs if path.exists()]
    ours = [path for path in existing if _server_in(path) is not None]
    return next(iter([*ours, *existing]), place.configs[-1])


def _server_in(config: Path) -> dict[str, object] | None:
    servers = read_json(config).get("mcp")
    server = servers.get(SERVER_NAME) if isinstance(servers, dict) else None
    return server if isinstance(server, dict) else None


def _obstacle(place: _Place) -> str | None:
    switches = ["OPENCODE_PURE", *(["OPENCODE_DISABLE_PROJECT_CONFIG"] if place.scope == "project" else [])]
    for name in switches:
        if os.environ.get(name, "").lower() in ("1", "true"):
            return f"{name} is set, so OpenCode does not load Stretto's plugin. Unset it."
    return None


def _agent_file(agent: Subagent) -> str:
    description = json.dumps(agent.description, ensure_ascii=False)
    return f"---\n# {OWN_MARK}\ndescription: {description}\nmode: subagent\n---\n\n{agent.prompt}"
