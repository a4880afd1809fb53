"""Stretto's part of the user's OpenClaw: a server, a plugin and a passage in the workspace's AGENTS.md."""

import os
from pathlib import Path

from stretto_hookspecs import (
    ConfigEntries,
    ConfigValue,
    FileChange,
    Installation,
    JsonFile,
    MarkedBlock,
    OwnFile,
    SetupRequest,
    StrettoError,
    file_changes,
    read_json,
)

from ..moving import bare_guard, lasting_guard
from ..texts import COORDINATOR_IN_OPENCLAW, subagents
from ..wiring import SERVER_NAME, SERVER_VARIABLES, server_command, store_variables
from .extension_files import PLUGIN_ENTRY, PLUGIN_ID, SETTINGS_FILE, extension_files
from .user_config import UserConfig, references


def plan(request: SetupRequest) -> list[FileChange]:
    if request.scope != "user":
        raise StrettoError("invalid_arguments", "OpenClaw has no settings for one project. Use --scope user.")
    config = UserConfig(request.home)
    folder = config.plugin_dir
    program, *args = server_command(request.data_dir)
    env = references([*store_variables(), *filter(os.environ.get, SERVER_VARIABLES)])
    edits: list[ConfigValue | ConfigEntries] = [
        ConfigValue(
            ("mcp", "servers", SERVER_NAME), {"command": program, "args": args, **({"env": env} if env else {})}
        ),
        ConfigValue(("plugins", "entries", PLUGIN_ID), PLUGIN_ENTRY),
        ConfigEntries(("plugins", "load", "paths"), [str(folder)], lambda path: path == str(folder)),
    ]
    # To start such a list would shut out every other plugin, and to empty it would let them all in.
    if any(id != PLUGIN_ID for id in config.get("plugins", "allow") or ()):
        edits.append(ConfigEntries(("plugins", "allow"), [PLUGIN_ID], lambda id: id == PLUGIN_ID))
    prompts = {subagent.name: subagent.prompt for subagent in subagents(request.roles)}
    files = extension_files(lasting_guard("openclaw", request.data_dir), subagents=prompts)
    plugin = [OwnFile(folder / name, text) for name, text in files.items()]
    # A running Gateway reloads its config at once, and refuses one that names a plugin which is not there.
    ordered = [
        *plugin,
        MarkedBlock(config.workspace / "AGENTS.md", COORDINATOR_IN_OPENCLAW),
        JsonFile(config.path, *edits),
    ]
    return file_changes(request, ordered[::-1] if request.uninstall else ordered)


def installations(home: Path, project_dir: Path) -> list[Installation]:
    config = UserConfig(home)
    folder = config.plugin_dir
    server = config.get("mcp", "servers", SERVER_NAME)
    guard = read_json(folder / SETTINGS_FILE).get("guard")
    if not server and not guard:
        return []
    has_server = bool(server) and config.get("mcp", "servers", SERVER_NAME, "enabled") is not False
    obstacle = _obstacle(config) if guard else None
    return [Installation(scope="user", guard=guard and bare_guard(guard), has_server=has_server, obstacle=obstacle)]


def _obstacle(config: UserConfig) -> str | None:
    if ban := config.ban_on(PLUGIN_ID):
        return ban
    folder, entry = config.plugin_dir, ("plugins", "entries", PLUGIN_ID)
    needs = {
        "plugins.allow does not name it": PLUGIN_ID in (config.get("plugins", "allow") or [PLUGIN_ID]),
        "plugins.load.paths does not name its folder": str(folder) in (config.get("plugins", "load", "paths") or ()),
        "it is not enabled": config.get(*entry, "enabled"),
        "it has no allowConversationAccess": config.get(*entry, "hooks", "allowConversationAccess"),
        "its code is missing": (folder / "index.js").exists(),
    }
    fault = next((fault for fault, is_met in needs.items() if not is_met), None)
    return fault and f"OpenClaw will not run Stretto's plugin, as {fault}. Run `stretto setup --agent openclaw`."
