"""Tells from Codex's files whether it would run the guard."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stretto_hookspecs import Installation, read_toml

from ..command_hooks import installed_guard
from ..wiring import SERVER_NAME
from .layout import Layout, table_at
from .trust import Hook, hooks_in


def installations(home: Path, project_dir: Path) -> list[Installation]:
    user, project = Layout.of("user", home, project_dir), Layout.of("project", home, project_dir)
    layouts = [user] if project.folder == user.folder.resolve() else [user, project]
    settings = read_toml(user.user_config)
    is_trusted = _trusts_project(settings, project.top)
    in_force = [settings, read_toml(project.config)] if is_trusted else [settings]
    switches = [table_at(config, "features").get("hooks") for config in in_force]
    are_hooks_on = next((switch for switch in reversed(switches) if switch is not None), True)

    found = []
    for layout in layouts:
        table = layout.read_hooks()
        server = table_at(read_toml(layout.config), "mcp_servers", SERVER_NAME)
        guard = installed_guard(table)
        obstacle = _distrust(settings, [hook for hook in hooks_in(str(layout.hooks), table) if hook.is_ours])
        if layout is project and not is_trusted:
            obstacle = "Codex does not trust this project, so it ignores .codex/. Start `codex` here and trust it."
        elif not are_hooks_on:
            obstacle = "Codex's hooks are turned off. Remove `hooks = false` under [features] in its config.toml."
        if guard or server:
            has_server = bool(server) and server.get("enabled") is not False
            found.append(Installation(scope=layout.scope, guard=guard, has_server=has_server, obstacle=obstacle))
    return found


def _trusts_project(settings: Mapping[str, Any], folder: Path) -> bool:
    """What is said of the folder itself comes before what is said of its repository."""
    repository = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    levels = (table_at(settings, "projects", str(path)).get("trust_level") for path in (folder, repository))
    return next(filter(None, levels), None) == "trusted"


def _distrust(settings: Mapping[str, Any], hooks: list[Hook]) -> str | None:
    for hook in hooks:
        entry = table_at(settings, "hooks", "state", hook.key)
        if entry.get("enabled") is False:
            problem = "is turned off"
        elif entry.get("trusted_hash") != hook.hash:
            problem = "has changed or moved since it was trusted" if "trusted_hash" in entry else "is not trusted"
        else:
            continue
        return f"Its {hook.event} hook {problem}, so Codex skips it. Run `stretto setup`, or use /hooks in Codex."
    return None
