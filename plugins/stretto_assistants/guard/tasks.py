"""Who may take up a task, write its outputs and report on it; and the note of who did."""

from __future__ import annotations

import json

from . import files
from .session import ROLE_PREFIX, can_have_subagent, name_of, place_of
from .writes import role_to_ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json
    from .calls import ToolCall
    from .session import Session

STARTS = ("iteration_start", "patch_start")
#: With `next`, these hand out a task.
HANDING = (*STARTS, "dispatch_report", "project_status")


def objection_to_next(session: Session, operation: str, arguments: Json) -> str | None:
    if session.is_subagent and not session.worker and operation in HANDING and arguments.get("next"):
        return "Only the main thread is handed the next task. Make this call again without `next`."
    return None


def objection_to_call(session: Session, operation: str, arguments: Json) -> str | None:
    if operation == "artifact_write":
        return _objection_to_output(session, str(arguments.get("artifact_id")))
    if session.worker:
        return None  # The engine holds it to its own task.
    if operation == "role_dispatch":
        return _objection_to_taking(session, str(arguments.get("role")), arguments.get("node_id"))
    return _objection_to_report(session, arguments) if operation == "dispatch_report" else None


def _needs_fresh(session: Session, role: str) -> bool:
    return bool(session.policy["roles"].get(role, {}).get("fresh"))


def _roles_played(session: Session) -> set[str]:
    return {task["role"] for task in session.thread["taken"] if task["run"] == name_of(session.policy)}


def _objection_to_output(session: Session, artifact: str) -> str | None:
    name = artifact.partition(".")[0].partition("[")[0]
    policy = session.policy
    roles = policy["roles"]
    owners = [role for role in roles if any(key.partition("[")[0] == name for key in roles[role]["outputs"])]
    if not owners or session.role in owners or (artifact in policy["living"] and session.has_task):
        return None
    if not (session.worker or session.named_role):
        if {policy["coordinator"], *_roles_played(session)} & {*owners}:
            return None
        # The person's change of mind reaches the main thread, whoever wrote the document. They review it again.
        is_free = session.role is None or (
            artifact.partition(".")[0] in policy["amendable"] and not session.is_subagent
        )
        if is_free and not all(_needs_fresh(session, role) for role in owners):
            return None
    you = f", and you are the {session.role}" if session.role else ""
    return f'"{name}" is the {owners[0]}\'s output{you}. {role_to_ask(session, owners)}'


def _objection_to_taking(session: Session, role: str, node: object) -> str | None:
    if session.is_subagent and session.named_role not in (None, role) and role in session.policy["roles"]:
        return f"You are the {session.named_role}, so leave the {role}'s task to others. Say what you did, and stop."
    if not _needs_fresh(session, role):
        return None
    played = _roles_played(session)
    if session.is_subagent:
        # Claude Code's fork begins with all that its parent has seen.
        is_fresh = played <= {role} and session.event.get("agent_type") != "fork"
    else:
        is_fresh = played == {role} or not session.has("worked", *name_of(session.policy))
    if is_fresh:
        return None
    way_on = "Say that it needs a new subagent, and stop." if session.is_subagent else _hand_over(session, role, node)
    return f"The {role} must not have seen the work so far, and you have. {way_on}"


def _hand_over(session: Session, role: str, node: object) -> str:
    arguments = {**place_of(session.policy), "role": role, **({"node_id": node} if node else {})}
    subagent = f"a new subagent ({ROLE_PREFIX}{role}, if you have it)" if can_have_subagent(role) else "a new subagent"
    return (
        f"Tell {subagent} only: \"Call Stretto's role_dispatch with {json.dumps(arguments, ensure_ascii=False)} and do "
        'what its prompt says." If you can start no subagent, ask the person to give those words to a new session.'
    )


def _objection_to_report(session: Session, arguments: Json) -> str | None:
    id, outputs = arguments.get("dispatch_id"), arguments.get("outputs")
    task = next((entry for entry in session.policy["running"] if entry["dispatchId"] == id), None)
    if task and _needs_fresh(session, role := task["role"]) and role not in (session.role, *_roles_played(session)):
        was_done = session.has("delegated", session.policy["project"], id) and not outputs
        if (outputs or arguments.get("status") == "completed") and not was_done:
            return f"{id} is the {role}'s to do and report on. {_hand_over(session, role, task['nodeId'])}"
    names = outputs if isinstance(outputs, dict) else ()
    return next(filter(None, (_objection_to_output(session, name) for name in names)), None)


def objection_to_spawning(session: Session, call: ToolCall) -> str | None:
    """Codex has two sets of tools for subagents. The newer hands on the conversation unless it is told not to."""
    given = call.arguments
    roles = [str(given.get("agent_type")).removeprefix(ROLE_PREFIX)]
    if call.name.endswith("spawn_agent") and roles[0] not in (run := session.policy)["roles"]:
        # A general subagent may be meant for a task that its message names, or that waits for one.
        told = str(given.get("message"))
        roles = [role for role in run["roles"] if "role_dispatch" in told and f'"{role}"' in told]
        roles += [task["role"] for task in run["running"] if is_owed(session, run, task["dispatchId"])]
    if not (role := next((role for role in roles if _needs_fresh(session, role)), None)):
        return None
    if "task_name" in given and given.get("fork_turns") != "none":
        return f'The {role} must not have seen the work so far. Start it with fork_turns "none".'
    if given.get("fork_context"):
        return f"The {role} must not have seen the work so far. Start it without fork_context."
    return None


def note(session: Session, call: ToolCall, result: Json, run: Json) -> None:
    """After a call that may have started the run or opened a dispatch. `run` is its policy as it is now."""
    if "error" in result:
        return
    if call.operation in STARTS:
        _note_taken(session, run, None, "")
    if call.operation != "role_dispatch":
        id = result.get("dispatch", {}).get("dispatchId")
    elif not (id := result.get("dispatchId")):  # The client has cut the reply short.
        role, node = call.arguments.get("role"), call.arguments.get("node_id")
        asked = (task for task in reversed(run["running"]) if task["role"] == role and node in (None, task["nodeId"]))
        id = next((task["dispatchId"] for task in asked), None)
    if task := next((task for task in run["running"] if task["dispatchId"] == id), None):
        files.touch(session.file("delegated" if session.is_subagent else "handed", run["project"], id))
        # `next` gives a task for a fresh session without its prompt.
        if call.operation == "role_dispatch" or not run["roles"][task["role"]]["fresh"]:
            _note_taken(session, run, id, task["role"])


def _note_taken(session: Session, run: Json, dispatch: str | None, role: str) -> None:
    task = {"run": name_of(run), "dispatchId": dispatch, "role": role}
    files.touch(session.file("worked", *name_of(run)))
    session.note_in_thread(taken=[*(other for other in session.thread["taken"] if other != task), task])


def is_owed(session: Session, run: Json, dispatch: str) -> bool:
    """Whether the main thread was handed it, and no subagent has taken it up."""
    return session.has("handed", run["project"], dispatch) and not session.has("delegated", run["project"], dispatch)
