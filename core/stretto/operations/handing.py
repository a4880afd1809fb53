"""`next`: wait for the engine's own work, and hand out the task that follows, all in the same call."""

import time
from typing import Any, NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, page_of_text, wire_size

from ..common import limits
from ..runs.next_action import NextAction, for_fresh_session
from .call import CoreCall, Moved, onward

_DO = "Do the task in dispatch. Then call dispatch_report with its outputs and next: true."
_MORE = " First read the rest of its prompt: call role_dispatch with its role and node_id, and nextOffset as offset."


class NextTask(TypedDict):
    dispatchId: str
    nodeId: str
    role: str
    #: Left out for a task that needs a fresh session, which fetches it.
    prompt: NotRequired[str]
    nextOffset: NotRequired[int]
    agent: NotRequired[str]
    model: NotRequired[str]


class Handed(Moved):
    dispatch: NotRequired[NextTask]


def hand_on(call: CoreCall, project: str, reply: Any) -> None:
    """Bring the `nextAction` of a reply up to date, and add `dispatch` if exactly one task is ready."""
    if call.caller.dispatch:  # A worker has its one task.
        return
    action, needs_fresh = _await_engine(call, project, reply["context"])
    reply["nextAction"] = action
    # A task that nobody receives would count as under way.
    if len(action["tasks"]) != 1 or call.caller.has_left():
        return
    ready = action["tasks"][0]
    arguments = {
        "project_name": project,
        "context": reply["context"],
        "role": ready["role"],
        "node_id": ready["nodeId"],
    }
    try:
        taken = call.call("role_dispatch", arguments)
    except StrettoError as error:
        # The call itself has been recorded. Asking for the task gives the refusal.
        reply["nextAction"] = error.next_action or action
        return
    task: Any = {key: taken[key] for key in NextTask.__annotations__ if key in taken and key != "prompt"}
    action = reply["nextAction"] = taken["nextAction"]
    reply["dispatch"] = task
    also = " Tell the person what waits for them." if action["reviews"] or "requests" in action else ""
    action["instructions"] = (for_fresh_session(arguments) if needs_fresh else _DO) + also
    if not needs_fresh:
        room = max(limits.SMALLEST_PAGE_BYTES, limits.REPLY_BYTES - wire_size(reply) - len(_MORE))
        task["prompt"], rest = page_of_text(taken["prompt"], 0, room if call.paged else None)
        if rest is not None:
            task["nextOffset"] = rest
            action["instructions"] += _MORE


def _await_engine(call: CoreCall, project: str, context: str) -> tuple[NextAction, bool]:
    """The next action once the engine is idle or time is up, and whether its first task needs a fresh session."""
    deadline = time.monotonic() + limits.WAIT_SECONDS
    while True:
        with call.run(project, context) as scope:
            run, action, head = scope.run, onward(scope, hands_over=True), scope.tx.head
            if action["tasks"] or not (run.effects and run.is_open) or run.is_held or not call.may_wait(deadline):
                return action, any(run.definition.roles[task["role"]].fresh for task in action["tasks"][:1])
        call.wait_for_commit(scope.tx.name, head, deadline)
