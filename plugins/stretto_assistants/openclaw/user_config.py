"""Where the user's OpenClaw keeps its files, and what its config says."""

import os
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, read_json

_INCLUDE_DEPTH = 10


def references(names: Iterable[str]) -> dict[str, str]:
    """A server's `env`, which OpenClaw fills in as it reads its config. One that is unset stays as written."""
    return {name: f"${{{name}}}" for name in names}


class UserConfig:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._home = self._from_environment("HOME") or home
        self.state_dir = self._from_environment("STATE_DIR") or self._home / ".openclaw"
        self.path = self._from_environment("CONFIG_PATH") or self.state_dir / "openclaw.json"
        self.plugin_dir = self.state_dir / "stretto-plugin"
        self._data = _with_includes(read_json(self.path), self.path, _INCLUDE_DEPTH)

    def get(self, *keys: str) -> Any:
        return reduce(lambda value, key: value.get(key) if isinstance(value, dict) else None, keys, self._data)

    @property
    def agent(self) -> str:
        """The id of the agent that answers when none is named."""
        ids = list(self.get("agents", "entries") or ["main"])
        marked = (id for id in ids if self.get("agents", "entries", id, "default"))
        return str(self.get("agents", "defaults", "systemAgent", "agentId") or next(marked, ids[0]))

    @property
    def workspace(self) -> Path:
        agent = self.agent
        if own := self.get("agents", "entries", agent, "workspace"):
            return self._expand(own)
        shared = self.get("agents", "defaults", "workspace")
        if len(self.get("agents", "entries") or ()) > 1 and not self.get("agents", "entries", agent, "default"):
            return self._expand(shared) / agent if shared else self.state_dir / f"workspace-{agent}"
        if shared:
            return self._expand(shared)
        # Unlike `--profile`, the variable alone moves nothing but the workspace.
        profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
        is_moved = profile.lower() not in ("", "default") and not self._from_environment("STATE_DIR")
        parent = self._home / f".openclaw-{profile}" if is_moved else self.state_dir
        return self._from_environment("WORKSPACE_DIR") or parent / "workspace"

    def ban_on(self, plugin: str) -> str | None:
        """A choice of the user's that keeps a plugin from loading, and that is not ours to undo."""
        if self.get("plugins", "enabled") is False:
            return f"OpenClaw's plugins are off, and Stretto's guard is one. Remove plugins.enabled from {self.path}."
        if plugin in (self.get("plugins", "deny") or ()):
            return f"OpenClaw may not load Stretto's guard. Take {plugin} out of plugins.deny in {self.path}."
        return None

    def _expand(self, path: str) -> Path:
        path = os.path.expandvars(path)
        return self._home / path[2:] if path == "~" or path.startswith("~/") else Path(path).absolute()

    def _from_environment(self, name: str) -> Path | None:
        value = os.environ.get(f"OPENCLAW_{name}", "").strip()
        return self._expand(value) if value else None


def _with_includes(value: Any, file: Path, depth: int) -> Any:
    if not isinstance(value, dict):
        return value
    own = {key: _with_includes(member, file, depth) for key, member in value.items() if key != "$include"}
    if not (names := value.get("$include")):
        return own
    if not depth:
        raise StrettoError("invalid_config", f'{file} has an "$include" that never ends. Mend it, and try again.')
    paths = [file.parent / str(name) for name in (names if isinstance(names, list) else [names])]
    return reduce(_merge, [*(_with_includes(read_json(path), path, depth - 1) for path in paths), own])


def _merge(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {**earlier, **{key: _merge(earlier.get(key), value) for key, value in later.items()}}
    return earlier + later if isinstance(earlier, list) and isinstance(later, list) else later
