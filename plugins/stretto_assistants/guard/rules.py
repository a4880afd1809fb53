"""Judges a tool call by a run's policy. Each objection says what to do instead."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from .folders import objection_to_leaving
from .tasks import objection_to_call, objection_to_spawning
from .writes import objection_to_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import ToolCall
    from .session import Session


def objection(session: Session, call: ToolCall) -> str | None:
    if call.operation:
        return objection_to_call(session, call.operation, call.arguments)
    if reason := objection_to_leaving(session, call) or objection_to_spawning(session, call):
        return reason
    if session.worker and not session.dispatch and (call.written_paths or call.script or call.foreign_tool):
        return f"{session.worker[1]} has ended, so nothing more can be done for it. Stop here."
    if call.prompts:
        from .people import objection_to_prompts

        if reason := objection_to_prompts(session, call.prompts):
            return reason
    if tool := call.foreign_tool:
        return _objection_to_tool(session, tool)
    if script := call.script:
        from .commands import objection_to_script

        return objection_to_script(session, script, call.cwd)
    return next(filter(None, (objection_to_write(session, path, call.cwd) for path in call.written_paths)), None)


def _objection_to_tool(session: Session, tool: str) -> str | None:
    allowed = session.policy["roles"][session.role]["tools"] if session.role else None
    if allowed is None:
        return None
    if any(fnmatchcase(_plain(tool), _plain(rule if "." in rule else f"{rule}.*")) for rule in allowed):
        return None
    return (
        f"The {session.role} may not use {tool}. Of other servers' tools it may use {', '.join(allowed) or 'none'}. "
        "Do without it, or say in dispatch_report that the task needs it."
    )


def _plain(name: str) -> str:
    """Each client has its own way to spell the dots and dashes in a tool's name."""
    return re.sub(r"[-_. ]+", "_", name)
