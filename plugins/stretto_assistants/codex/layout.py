"""Where Codex keeps its settings."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from stretto_hookspecs import read_json


@dataclass(frozen=True)
class Layout:
    """Where one scope's files are, spelled as Codex spells them, since the keys of its trust are paths."""

    scope: Literal["user", "project"]
    folder: Path
    #: The folder of AGENTS.md.
    top: Path
    #: Trust counts only here, whatever the scope.
    user_config: Path

    @classmethod
    def of(cls, scope: Literal["user", "project"], home: Path, project_dir: Path) -> "Layout":
        moved = os.environ.get("CODEX_HOME")
        codex_home = Path(moved).resolve() if moved else home / ".codex"
        top = codex_home if scope == "user" else project_dir.resolve()
        return cls(scope, top if scope == "user" else top / ".codex", top, codex_home / "config.toml")

    @property
    def config(self) -> Path:
        return self.folder / "config.toml"

    @property
    def hooks(self) -> Path:
        return self.folder / "hooks.json"

    def read_hooks(self) -> Any:
        return read_json(self.hooks, strict=True).get("hooks")


def table_at(data: Any, *keys: str) -> dict[str, Any]:
    """Empty if there is no table at that key path."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
