"""Before and after a tool call: joining a run, judging the call, and noting what the session took and was shown."""

from __future__ import annotations

from . import folders, tasks
from .calls import ToolCall
from .rules import objection
from .session import Session, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json

#: How the names start of the tools that take a project, yet are not about its run.
_BESIDE_RUNS = ("project_init", "role_prompt", "issue_", "config_")
_ON_TASKS = (*tasks.STARTS, "role_dispatch", "dispatch_report")


def before(session: Session) -> str | Json | None:
    """Why the call is denied, or else the arguments with which it is to be made in place of its own."""
    call = ToolCall(session.client, session.event)
    if call.operation and (reason := tasks.objection_to_next(session, call.operation, call.arguments)):
        return reason
    added: Json = {}
    if project := _project_of(session, call):
        _mend(session, project, call)
        added = folders.missing_arguments(session, call, project)
        if reason := _objection_to_adding(session, call, added):
            return reason
        call.arguments = {**call.arguments, **added}
        context = _context_of(session, call, project)
        if reason := folders.objection_to_worktree(session, call, project, context):
            return reason
        # A start is about a run that is not there yet.
        if call.operation not in tasks.STARTS:
            _follow(session, project, context, call.cwd)
    return _objection(session, call) or (call.arguments if added else None)


def _objection(session: Session, call: ToolCall) -> str | None:
    if not session.policy:
        if not ((call.prompts or call.script) and session.files_of("shown")):
            return None
        from .people import objection_to_sending

        return objection_to_sending(session, call)
    reason = objection(session, call)
    if reason and not session.is_up_to_date:
        # The run may have ended or moved on since the policy was cached.
        session.refresh()
        return _objection(session, call)
    return reason


def _objection_to_adding(session: Session, call: ToolCall, added: Json) -> str | None:
    if None in added.values():
        return (
            f"No run has been started in this worktree, {call.cwd}. Call patch_start or iteration_start to start one "
            "here. To look at another folder's run, give its `context`."
        )
    if added and not (session.client == "claude-code" or session.event.get("takes_updated_input")):
        (name, value), *_ = added.items()
        return f'Stretto\'s server cannot see that you work in a worktree. Call again with {name} "{value}".'
    return None


def after(session: Session) -> str | None:
    """How the person can settle, in this chat, what the reply is the first to show."""
    call = ToolCall(session.client, session.event)
    if call.operation is None:
        return None
    if session.worker:
        if call.operation in _ON_TASKS:
            session.refresh()
        return None
    from .replies import result_in

    result = result_in(session.event.get("tool_response") or session.event.get("error"))
    action = result.get("nextAction") or {}
    context = result.get("context") or call.arguments.get("context")
    if project := _project_of(session, call):
        takes = call.operation in _ON_TASKS or "dispatch" in result
        has_moved = takes or action.get("type") in ("completed", "failed")
        if has_moved and session.runs:
            session.refresh()  # A start may have ended the run that it replaces.
        context = context or _context_of(session, call, project)
        if run := _follow(session, project, context, call.cwd):
            context = run["context"]
            if takes:
                tasks.note(session, call, result, run)
    project = call.arguments.get("project_name")
    # The person follows the main thread, and does not see what a subagent is told.
    if session.is_subagent or not (isinstance(project, str) and session.can_join):
        return None
    from .waiting import note_reply

    return note_reply(session, call.operation, project, context, result)


def _project_of(session: Session, call: ToolCall) -> str | None:
    """That of a call of Stretto's which is about a run."""
    project, context = call.arguments.get("project_name"), call.arguments.get("context")
    is_on_run = call.operation and not call.operation.startswith(_BESIDE_RUNS) and isinstance(context, str | None)
    return project if is_on_run and isinstance(project, str) and session.can_join else None


def _mend(session: Session, project: str, call: ToolCall) -> None:
    try:
        session.runs  # noqa: B018
    except (ValueError, TypeError):
        session.join(project, call.arguments.get("context"), call.cwd)


def _context_of(session: Session, call: ToolCall, project: str) -> str | None:
    """None leaves it to the session's folder."""
    if call.operation != "dispatch_report":
        return call.arguments.get("context")
    id = call.arguments.get("dispatch_id")
    for run in session.runs:
        if run["project"] == project and any(task["dispatchId"] == id for task in run["running"]):
            return str(run["context"])
    if scope := session.look_up("work_scope", {"project_name": project, "dispatch_id": id}):
        session.refresh()  # It was opened since the policy was cached.
    return scope.get("context")


def _follow(session: Session, project: str, context: str | None, cwd: str) -> Json:
    """Join the run that a call is about, and judge by it. Empty if it is not open."""
    named = (run for run in session.runs if name_of(run) == [project, context])
    joined = next(named, None) if context else folders.run_meant(session, project, cwd)
    if run := joined or session.join(project, context, cwd):
        session.focus = name_of(run)
        session.note_in_thread(run=session.focus)
    return run
