"""Before and after a tool call: joining a run, judging the call, and noting what the session was shown."""

from __future__ import annotations

import json
import os

from .calls import ToolCall
from .rules import objection
from .session import Session, can_have_subagent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json

#: How the names start of the tools that take a project, yet are not about its run.
_BESIDE_RUNS = ("project_init", "role_prompt", "issue_", "config_")
_ON_CODE = ("iteration_start", "patch_start", "role_dispatch", "dispatch_report")


def before(session: Session) -> str | None:
    """Why the call is denied, if it is."""
    call = ToolCall(session.client, session.event)
    if reason := _objection_to_folder(session, call):
        return reason
    _follow(session, call, call.arguments.get("context"))
    if not session.policy:
        return None
    reason = objection(session, call)
    if reason and not session.is_fresh:
        # The run may have ended or moved on since the policy was cached.
        return objection(session, call) if session.refresh() else None
    return reason


def after(session: Session) -> None:
    call = ToolCall(session.client, session.event)
    if call.operation is None:
        return
    result = _result_in(session.event.get("tool_response") or session.event.get("error"))
    next_action = result.get("nextAction", {})
    context = result.get("context") or call.arguments.get("context")
    starts_run = call.operation in ("iteration_start", "patch_start")
    _follow(session, call, context, has_moved=starts_run or next_action.get("type") in ("completed", "failed"))
    if call.operation in ("role_dispatch", "dispatch_report") and _has_role_by_dispatch(session):
        session.refresh()
    # The person follows the main thread, and does not see what a subagent is told.
    if next_action and not session.is_subagent and _is_joined_to(session, call.arguments.get("project_name"), context):
        session.note_shown(next_action)


def _objection_to_folder(session: Session, call: ToolCall) -> str | None:
    """A session or a subagent can move into a worktree, and the server stays where it was started."""
    project = call.arguments.get("project_name")
    if not (call.operation in _ON_CODE and isinstance(project, str) and session.can_join and _has_git_file(call.cwd)):
        return None
    engine = session.engine
    from stretto import Caller, StrettoError

    try:
        engine.call("source_folder", {"project_name": project}, caller=Caller(folder=call.cwd))
    except StrettoError as error:
        return error.message if error.code == "other_worktree" else None
    return None


def _has_git_file(folder: str) -> bool:
    """Whether it may lie in a linked worktree, whose .git is a file. Only then is the engine worth opening."""
    folder = os.path.realpath(folder)
    while not os.path.isfile(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return False
    return True


def _follow(session: Session, call: ToolCall, context: str | None, has_moved: bool = False) -> None:
    """Join the run that a call of Stretto's is about."""
    project = call.arguments.get("project_name")
    if not (call.operation and isinstance(project, str) and session.can_join):
        return
    is_on_run = not call.operation.startswith(_BESIDE_RUNS) and isinstance(context, str | None)
    if is_on_run and (has_moved or not _is_joined_to(session, project, context)):
        session.join(project, context)


def _has_role_by_dispatch(session: Session) -> bool:
    return bool(session.worker) or not all(map(can_have_subagent, session.policy.get("roles", ())))


def _is_joined_to(session: Session, project: object, context: str | None) -> bool:
    try:
        policy = session.policy
    except (ValueError, TypeError):
        return False  # Joining again mends a damaged file.
    return bool(policy) and project == policy.get("project") and context in (None, policy.get("context"))


def _result_in(response: object) -> Json:
    """Stretto's result, from the structure, the JSON or the text that the client made of it."""
    if isinstance(response, str):
        try:
            return _result_in(json.loads(response))
        except ValueError:
            return _parse_text(response)
    if isinstance(response, dict):
        if "nextAction" in response:
            return response
        response = [response.get(key) for key in ("structuredContent", "details", "content", "text", "output")]
    return next(filter(None, map(_result_in, response)), {}) if isinstance(response, list) else {}


def _parse_text(text: str) -> Json:
    # The documents that follow the facts are an agent's words, and could imitate them.
    facts, found, rest = f"\n{text}".partition("\n\n--- ")[0].partition("\nnextAction:\n")
    if not found:
        return {}
    lines = dict(line.partition(": ")[::2] for line in f"{facts}\n{rest}".split("\n"))
    try:
        waiting = {key: json.loads(lines.get(f"  {key}", "[]")) for key in ("reviews", "requests")}
    except ValueError:
        return {}  # The client has cut it short.
    return {"context": lines.get("context"), "nextAction": {"type": lines.get("  type"), **waiting}}
