"""What a guarded session is told when it starts, when the person writes, and when it wants to stop."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from . import verdicts
from .session import ROLE_PREFIX, Session

_OVERDUE_MINUTES = 30


def on_start(session: Session) -> str:
    # This is not noted as shown: a resumed session's first prompt was typed before the assistant could pass it on.
    if session.worker or session.is_subagent:
        return on_subagent_start(session)
    action = _next_action(session)
    return _lines(f"This session is in {_run(session)}.", *_duties(session), *_standing(action), *_overdue(session))


def on_subagent_start(session: Session) -> str:
    lines = list(_duties(session))
    if dispatch := session.dispatch:
        lines.append(f'Your task is "{dispatch["nodeId"]}"; role_dispatch gives its prompt again.')
    return _lines(f"You are working in {_run(session)}.", *lines) if lines else ""


def on_prompt(session: Session) -> str | None:
    event = session.event
    if session.worker or session.is_subagent or os.environ.get("STRETTO_AGENT"):
        return None
    prompt, turn_id = str(event.get("prompt")), event.get("prompt_id") or event.get("turn_id")
    # With hooks in two scopes a prompt comes twice, and must not approve what it has itself caused to be shown.
    turn = f"{turn_id} {prompt[:100]}" if turn_id else None
    if turn and turn == session.shown["turn"]:
        return None
    action = _next_action(session)
    if outcome := verdicts.record(session, prompt, action):
        if not session.refresh():
            return f"{outcome} The run has ended; call project_status for what comes next."
        action = _next_action(session)
    session.note_shown(action, turn)
    if outcome:
        return _lines(outcome, *_standing(action))
    news = [*_waiting(action), *_overdue(session)]
    return _lines(f"In {_run(session)}:", *news) if news else None


def on_stop(session: Session) -> str | None:
    if session.worker or session.is_subagent or session.event.get("stop_hook_active"):
        return None
    # A subagent in the background may be about to take a ready task up, and its end wakes the main thread.
    if any(task.get("type") == "subagent" for task in session.event.get("background_tasks") or ()):
        return None
    action = _next_action(session)
    if not action["tasks"]:
        return None
    return _lines(
        f"There is more to do in {_run(session)}.",
        _ready(action),
        "Call role_dispatch and carry on. If the person asked you to stop, or you need their answer, say so and stop.",
    )


REMINDERS = {
    "SessionStart": on_start,
    "PostCompact": on_start,
    "SubagentStart": on_subagent_start,
    "UserPromptSubmit": on_prompt,
    "Stop": on_stop,
}


def _lines(*lines: str) -> str:
    return "\n".join(lines)


def _run(session: Session) -> str:
    return f'{session.policy["context"]} of the Stretto project "{session.policy["project"]}"'


def _next_action(session: Session) -> dict[str, Any]:
    return dict(session.engine.call("project_status", session.place)["nextAction"])


def _duties(session: Session) -> Iterator[str]:
    if role := session.role:
        globs = session.policy["roles"][role]["writes"]
        limit = "" if globs is None else f", and may write {', '.join(globs) or 'no source files'}"
        yield f"You are the {role}{limit}."
    yield from (guard["reminder"] for guard in session.guards if guard["reminder"])


def _standing(action: dict[str, Any]) -> Iterator[str]:
    if action["tasks"]:
        yield _ready(action)
    if running := action["running"]:
        yield f"Running: {', '.join('{nodeId} ({role}, {dispatchId})'.format(**task) for task in running)}."
    yield from _waiting(action)
    yield f"Next: {action['instructions']}"


def _ready(action: dict[str, Any]) -> str:
    tasks = ", ".join(f"{task['nodeId']} ({task['role']})" for task in action["tasks"])
    return f"Ready: {tasks}. A role's subagent is {ROLE_PREFIX}<role>."


def _waiting(action: dict[str, Any]) -> Iterator[str]:
    for review in action["reviews"]:
        name = review["artifactId"]
        yield (
            f'Revision {review["revision"]} of "{name}" waits for the person. Show it to them if you have not; they '
            f"can answer here with `approve {name}` or `reject {name}: why`."
        )
    for request in action.get("requests", []):
        id = request["id"]
        how = (
            ""
            if request["kind"] == "question"
            else f" They can answer here with `confirm {id}` or `decline {id}: why`."
        )
        yield f"{id} waits for the person: {request['summary']}{how}"


def _overdue(session: Session) -> Iterator[str]:
    for dispatch in session.policy["running"][:20]:
        minutes = int((datetime.now(UTC) - datetime.fromisoformat(dispatch["openedAt"])).total_seconds() / 60)
        if minutes >= _OVERDUE_MINUTES:
            yield (
                f'{dispatch["dispatchId"]} ("{dispatch["nodeId"]}") has been open for {minutes} minutes. If nobody is '
                "working on it, get its prompt again with role_dispatch, or report it as failed."
            )
