"""Answers Claude Code when it would ask a person about a launched agent's edit, as it does for `.vscode/`."""

from __future__ import annotations

from .calls import ToolCall
from .rules import objection
from .writes import paths_in_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json
    from .session import Session

#: Whoever writes these can change the repository's history, or the rules and tools of the next session.
PERSONS_FILES = (".git", ".claude", ".claude.json", ".mcp.json")
_DO_WITHOUT = "Do without it, or say in dispatch_report that the task needs it."


def decision(session: Session) -> Json:
    reason = _refusal(session)
    return {"behavior": "deny", "message": reason} if reason else {"behavior": "allow"}


def _refusal(session: Session) -> str | None:
    call = ToolCall(session.client, session.event)
    paths = [path for written in call.written_paths for path in paths_in_source(session, written, call.cwd)]
    if name := next((part for path in paths if path for part in path.split("/") if part.lower() in PERSONS_FILES), ""):
        return f"Only the person changes {name}. {_DO_WITHOUT}"
    # Claude Code suggests nothing when one of the person's own `ask` rules is the cause.
    if not (paths and all(paths) and session.event.get("permission_suggestions")):
        return f"Permission is denied: no rule allows this, and nobody is there to ask. {_DO_WITHOUT}"
    return objection(session, call)
