"""Keeps a session and its run in one folder. A session can move into a worktree, and its server stays behind."""

from __future__ import annotations

import os

from .checkouts import has_worktrees, twin_in, worktree_around
from .tasks import STARTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json
    from .calls import ToolCall
    from .session import Session

#: These start a server in the session's folder, and never leave it.
_SETTLED_CLIENTS = ("codex", "opencode")
_WITH_CONTEXT = ("project_status", "role_dispatch", "artifact_", "review_", "loop_done")
_ISOLATING = ("Agent", "Task")


def missing_arguments(session: Session, call: ToolCall, project: str) -> Json:
    """What the call must add so as to mean the session's folder, wherever the server is. None is a run not started."""
    operation, given = str(call.operation), call.arguments
    if session.client in _SETTLED_CLIENTS or any(map(given.get, ("context", "folder", "worktree", "replaces"))):
        return {}
    worktree = worktree_around(call.cwd)
    if operation in STARTS:
        if status := _status_in(session, project, call.cwd, worktree):
            return {"folder": status["dir"]}
        # A session that began in a worktree may have left it.
        if session.client == "claude-code" and has_worktrees(call.cwd):
            folder = session.look_up("project_folders", {})["projects"].get(project, "")
            return {"folder": folder} if os.path.isabs(folder) and os.path.isdir(folder) else {}
    elif worktree and operation.startswith(_WITH_CONTEXT):
        if run := run_meant(session, project, call.cwd):
            return {} if run["dir"] == run["projectDir"] else {"context": run["context"]}
        status = _status_in(session, project, call.cwd, worktree)
        if status and (status["context"] or _has_open_run(session, project)):
            return {"context": status["context"]}
    return {}


def _status_in(session: Session, project: str, cwd: str, worktree: str | None) -> Json:
    """Empty unless the worktree is one of this project's."""
    status = session.look_up("project_status", {"project_name": project}, cwd) if worktree else {}
    return status if status and worktree_around(status["dir"]) == worktree else {}


def _has_open_run(session: Session, project: str) -> bool:
    return session.look_up("run_policy", {"project_name": project}).get("status") == "active"


def run_meant(session: Session, project: str, cwd: str) -> Json | None:
    """The joined run that works in the copy of the project where the session is."""
    worktree = worktree_around(cwd)
    runs = (run for run in (session.policy, *session.runs) if run and run["project"] == project)
    return next((run for run in runs if worktree_around(run["dir"]) == worktree), None)


def objection_to_worktree(session: Session, call: ToolCall, project: str, context: str | None) -> str | None:
    """A task of a run is not done from another worktree."""
    is_on_code = call.operation in ("role_dispatch", "dispatch_report") or (
        call.operation == "project_status" and call.arguments.get("next")
    )
    if not (is_on_code and context and worktree_around(call.cwd)):
        return None
    if (run := run_meant(session, project, call.cwd)) and run["context"] == context:
        return None
    engine = session.engine
    from stretto import Caller, StrettoError

    try:
        engine.call("source_folder", {"project_name": project, "context": context}, caller=Caller(folder=call.cwd))
    except StrettoError as error:
        return error.message if error.code == "other_worktree" else None
    return None


def objection_to_leaving(session: Session, call: ToolCall) -> str | None:
    """Claude Code's ways into a worktree of its own making, and out of one."""
    run, given = session.policy, call.arguments
    why = f"{run['context']} works in {run['dir']}, and its checks would not see what is done anywhere else."
    if call.name in _ISOLATING and given.get("isolation") and session.concerns(run):
        return f"{why} Start this subagent again without `isolation`."
    if call.name == "EnterWorktree" and (session.is_subagent or session.dispatch):
        path = os.path.join(call.cwd, str(given.get("path")))
        if not (given.get("path") and worktree_around(path) and twin_in(run["dir"], path) is None):
            return f"{why} Do the task there. Other work can have a run of its own, started with worktree: true."
    if call.name == "ExitWorktree" and given.get("action") != "keep" and (worktree := worktree_around(call.cwd)):
        held = (run["context"] for run in session.runs if worktree_around(run["dir"]) == worktree)
        if context := next(held, None):
            return f'This worktree holds the unfinished work of {context}. Leave it with the action "keep".'
    return None
