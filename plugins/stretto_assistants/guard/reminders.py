"""What a guarded session is told when it starts, when the person writes, and when it wants to stop."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from . import files, verdicts, waiting
from .session import ROLE_PREFIX, Session, name_of, place_of
from .tasks import is_owed

_OVERDUE_MINUTES = 30
_Json = dict[str, Any]


def on_start(session: Session) -> str | None:
    if session.worker or session.is_subagent:
        return on_subagent_start(session)
    if not session.refresh():
        return None
    lines = []
    for run in session.runs:
        session.focus = name_of(run)
        lines += [f"This session is in {_run(run)}.", *_duties(session), *_standing(session, run), *_overdue(run)]
    # This is not noted as shown: a resumed session's first prompt was typed before the assistant could pass it on.
    items = waiting.items_of(session)
    return _lines(*lines, *(waiting.line(item, items) for item in items))


def on_subagent_start(session: Session) -> str | None:
    if not session.refresh():
        return None
    if len(session.runs) > 1 and not session.thread["run"]:
        return (
            "Several Stretto runs are open. Give your task's `context`, and work in the folder that its prompt names."
        )
    lines = list(_duties(session))
    if (session.worker or session.thread["taken"]) and (dispatch := session.dispatch):
        lines.append(f'Your task is "{dispatch["nodeId"]}"; role_dispatch gives its prompt again.')
    return _lines(f"You are working in {_run(session.policy)}.", *lines) if lines else None


def on_prompt(session: Session) -> str | None:
    event = session.event
    if session.worker or session.is_subagent or os.environ.get("STRETTO_AGENT"):
        return None
    prompt, turn_id = str(event.get("prompt")), event.get("prompt_id") or event.get("turn_id")
    said = verdicts.parse(prompt)
    if not (session.refresh() or said):
        return None
    # With hooks in two scopes a prompt comes twice, and must not approve what it has itself caused to be shown.
    turn = {"id": turn_id, "prompt": prompt[:100]}
    if turn_id and turn == files.read(session.file("turn")):
        return None
    files.write(session.file("turn"), turn)
    items, before = waiting.items_of(session), session.runs
    if not (before or items):
        return None
    if outcome := said and verdicts.record(session, said, items):
        session.refresh()
        items, still_open = waiting.items_of(session), list(map(name_of, session.runs))
        news = [outcome, *(line for run in session.runs for line in (f"In {_run(run)}:", *_standing(session, run)))]
        ended = (run["context"] for run in before if name_of(run) not in still_open)
        news += [f"{context} has ended; call project_status for what comes next." for context in ended]
        return _lines(*news, *waiting.show(session, items, items))
    news = [*waiting.show(session, items, items), *(line for run in before for line in _overdue(run))]
    return _lines(f"In {' and '.join(map(_run, before))}:", *news) if news and before else None


def on_stop(session: Session) -> str | None:
    if session.worker or session.is_subagent or session.event.get("stop_hook_active"):
        return None
    # A subagent in the background may be about to take a ready task up, and its end wakes the main thread.
    if any(task.get("type") == "subagent" for task in session.event.get("background_tasks") or ()):
        return None
    session.refresh()
    lines = [line for run in session.runs if session.concerns(run) for line in _left_to_do(session, run)]
    if not lines:
        return None
    return _lines(*lines, "Carry on. If the person asked you to stop, or you need their answer, say so and stop.")


REMINDERS = {
    "SessionStart": on_start,
    "PostCompact": on_start,
    "SubagentStart": on_subagent_start,
    "UserPromptSubmit": on_prompt,
    "Stop": on_stop,
}


def _lines(*lines: str) -> str:
    return "\n".join(lines)


def _run(run: _Json) -> str:
    return f'{run["context"]} of the Stretto project "{run["project"]}"'


def _next_action(session: Session, run: _Json) -> _Json:
    return dict(session.engine.call("project_status", place_of(run))["nextAction"])


def _duties(session: Session) -> Iterator[str]:
    run = session.policy
    if run["dir"] != run["projectDir"] and not session.worker:
        yield f"Its folder is {run['dir']}: read, write and run commands there."
    if role := session.role:
        globs = run["roles"][role]["writes"]
        limit = "" if globs is None else f", and may write {', '.join(globs) or 'no source files'}"
        yield f"You are the {role}{limit}."
    yield from (guard["reminder"] for guard in session.guards if guard["reminder"])


def _standing(session: Session, run: _Json) -> Iterator[str]:
    action = _next_action(session, run)
    if action["tasks"]:
        yield _ready(action)
    if running := action["running"]:
        yield f"Running: {', '.join('{nodeId} ({role}, {dispatchId})'.format(**task) for task in running)}."
    yield f"Next: {action['instructions']}"


def _ready(action: _Json) -> str:
    tasks = ", ".join(f"{task['nodeId']} ({task['role']})" for task in action["tasks"])
    return f"Ready: {tasks}. project_status with next: true hands a task out. A role's subagent is {ROLE_PREFIX}<role>."


def _left_to_do(session: Session, run: _Json) -> list[str]:
    action = _next_action(session, run)
    lines = [_ready(action)] if action["tasks"] else []
    for task in action["running"] if action["type"] in ("dispatch", "wait") else ():
        if is_owed(session, run, task["dispatchId"]):
            is_for_another = run["roles"][task["role"]]["fresh"] and task["role"] != _role_in(session, run)
            todo = "Hand it to a fresh session" if is_for_another else "Finish it, and call dispatch_report"
            lines.append("{nodeId} ({role}, {dispatchId}) is still open. {todo}.".format(**task, todo=todo))
    return [f"There is more to do in {_run(run)}.", *lines] if lines else []


def _role_in(session: Session, run: _Json) -> str | None:
    return (session.task_in(run) or {}).get("role")


def _overdue(run: _Json) -> Iterator[str]:
    for dispatch in run["running"][:20]:
        minutes = int((datetime.now(UTC) - datetime.fromisoformat(dispatch["openedAt"])).total_seconds() / 60)
        if minutes >= _OVERDUE_MINUTES:
            yield (
                f'{dispatch["dispatchId"]} ("{dispatch["nodeId"]}") has been open for {minutes} minutes. If nobody is '
                "working on it, get its prompt again with role_dispatch, or report it as failed."
            )
