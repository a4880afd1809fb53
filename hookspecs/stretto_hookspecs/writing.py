"""Which files a tool may change for its caller."""

from __future__ import annotations

import os
import re
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .tools import ToolScope

#: Whoever writes one of these chooses programs that start unasked, or takes the guard away.
_SETUP_FILES = (
    "/.mcp.json",
    "/.claude/settings.json",
    "/.claude/settings.local.json",
    "/.codex/hooks.json",
    "/.codex/config.toml",
    "opencode/plugins/stretto.js",
    "/.openclaw/openclaw.json",
)
_DO_WITHOUT = "Keep to your task, and report what else is needed."


def objection_to_write(scope: ToolScope, real: Path, *, is_folder: bool = False) -> str | None:
    """Why a tool must not make, change or remove this path, whose links have been resolved. None if it may."""
    root, data = scope.folder.resolve(), scope.host.data_dir
    if not real.is_relative_to(root):
        return f"{real} is outside the workspace, {root}. Use a path inside it."
    if real == root:
        return "That is the workspace itself. Name something inside it."
    name = unicodedata.normalize("NFC", real.relative_to(root).as_posix())
    if sys.platform == "win32" and re.search(r"[. ](/|$)|:", name):
        return f"Windows would take {name} for another file. Leave out colons, and dots and spaces at the end."
    # Names are folded, since the disk may ignore case.
    if ".git" in name.casefold().split("/"):
        return f"{name} is git's own. Change a repository only with git commands."
    is_worktree = scope.project is not None and data in root.parents
    if not is_worktree and f"{real}{os.sep}".casefold().startswith(f"{data}{os.sep}".casefold()):
        return f"{name} is Stretto's own data, which no tool changes. {_DO_WITHOUT}"
    is_packs = real.name.casefold() in ("mcp.json", "hooks.py") and real.parent in (scope.pack_dir, *scope.base_dirs)
    is_shared = ".stretto" in name.casefold().split("/")
    if is_packs or is_shared or real.as_posix().casefold().endswith(_SETUP_FILES):
        return f"{name} sets up tools or hooks, so only the person changes it. Ask them to."
    name += "/" if is_folder else ""
    for guard in scope.guards:
        if _decides(guard["denyWritePatterns"], name, re.IGNORECASE if sys.platform in ("darwin", "win32") else 0):
            return f'The rule "{guard["name"]}" forbids writing {name}. {guard["reason"] or _DO_WITHOUT}'
    policy = scope.policy
    if policy and policy["writePatterns"] is not None and not _decides(policy["writePatterns"], name):
        limit = f"only {', '.join(policy['writes'])}" if policy["writes"] else "no files"
        return f"The {scope.role} may not write {name}: it may write {limit}. {_DO_WITHOUT}"
    return None


def _decides(patterns: Sequence[tuple[str, bool]], name: str, flags: int = 0) -> bool:
    return next((verdict for pattern, verdict in reversed(patterns) if re.search(pattern, name, flags)), False)
