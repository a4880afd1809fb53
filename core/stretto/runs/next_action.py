"""The next legal step, which every reply about a run names."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import clip, wire_size

from ..common import limits
from ..machine.project import Project
from ..machine.records import Dispatch, Request
from ..machine.run import Run
from ..registry.requests import command_line, how_to_settle

Kind = Literal["completed", "failed", "dispatch", "review", "decide", "wait"]


class ReadyTask(TypedDict):
    nodeId: str
    role: str
    #: It needs a fresh session, which calls role_dispatch itself.
    fresh: NotRequired[bool]


class RunningTask(ReadyTask):
    dispatchId: str
    answer: NotRequired[str]


class PendingReview(TypedDict):
    artifactId: str
    revision: int


class OpenRequest(TypedDict):
    id: str
    kind: str
    summary: str


class NextAction(TypedDict):
    type: Kind
    instructions: str
    tasks: list[ReadyTask]
    running: list[RunningTask]
    reviews: list[PendingReview]
    requests: NotRequired[list[OpenRequest]]
    #: Nothing goes on until the engine has done work of its own, such as a check.
    working: NotRequired[bool]


_DISPATCH = "Call role_dispatch for each of tasks, have its prompt carried out, then call dispatch_report."
_FINISH = "Finish the work in running, then call dispatch_report."
_RUNNING = " After a restart, role_dispatch with its node_id gives its prompt again."
_END_TURN = " Tell the person and end your turn. When they are back, call project_status with next: true."
HOW_TO_START = "Call patch_start for a typo or a tweak, or iteration_start for more."


def next_action(project: Project, run: Run, hands_over: bool = False) -> NextAction:
    """`hands_over` says that the reader may be the main thread, which must not do a fresh role's task itself."""
    tasks = [] if run.is_held else _ready_tasks(run)
    running = list(map(_running, islice(run.running.values(), limits.LISTED_TASKS))) if run.running else []
    reviews: list[PendingReview] = []
    if run.reviews and run.root.status in ("active", "completed"):
        pending = islice(run.reviews.values(), limits.LISTED_TASKS)
        reviews = [{"artifactId": a.key, "revision": a.current.number} for a in pending if a.current]
    asked = [r for r in project.open_requests.values() if r.context in (None, run.id)] if project.open_requests else []

    kind, instructions = _instruct(project, run, bool(tasks), reviews, asked)
    if any("fresh" in task for task in tasks):
        instructions += " A task that is marked fresh goes to a new session, which makes those calls itself."
    if hands_over and running and (unclaimed := _unclaimed(run)):
        instructions = _with_hand_over(instructions, project, run, unclaimed)
    elif running and (kind == "dispatch" or _is_busy(run)):
        instructions += _RUNNING
    if len(project.open_runs) > 1 and kind in ("dispatch", "wait"):
        instructions += f' Several runs are open: give the context "{run.id}".'
    action: NextAction = {
        "type": kind,
        "instructions": instructions,
        "tasks": tasks,
        "running": running,
        "reviews": reviews,
    }
    if kind == "wait" and run.effects and not running:
        action["working"] = True
    if asked:
        action["requests"] = [{"id": r.id, "kind": r.kind, "summary": clip(r.summary, 300)} for r in asked[:5]]
    # Two short lines always fit, and measuring them would be a good part of a plain call's time.
    if len(tasks) + len(running) > 2 or len(instructions) > 300 or reviews or asked:
        _trim(action)
    return action


def for_fresh_session(arguments: dict[str, str]) -> str:
    return (
        "This task needs a fresh session, such as a subagent. Tell it only: \"Call Stretto's role_dispatch with "
        f'{json.dumps(arguments, ensure_ascii=False)} and do what its prompt says." '
        "When it has ended, call project_status with next: true."
    )


def _unclaimed(run: Run) -> list[Dispatch]:
    """The fresh roles' dispatches of which nothing has been heard. Fetching a prompt leaves no trace."""
    return [
        dispatch
        for dispatch in run.running.values()
        if run.definition.roles[dispatch.role].fresh
        and dispatch.status == "dispatched"
        and not (run.driven or dispatch.agent or dispatch.node.request)
    ]


def _with_hand_over(instructions: str, project: Project, run: Run, unclaimed: list[Dispatch]) -> str:
    if len(unclaimed) == len(run.running):
        instructions = instructions.removeprefix(_FINISH)
    first = unclaimed[0]
    words = for_fresh_session(
        {"project_name": project.name, "context": run.id, "role": first.role, "node_id": first.node.id}
    )
    return f"{instructions} Unless a session has taken up {first.id}: {words}".lstrip()


def _ready_tasks(run: Run) -> list[ReadyTask]:
    """The tasks that can be dispatched now, longest waiting first."""
    tasks: list[ReadyTask] = []
    for role, queue in run.ready.items():
        if queue and not run.is_role_busy(role):
            is_alone = not tasks
            tasks += [_ready(run, id, role) for id in islice(queue, limits.LISTED_TASKS)]
            if not is_alone:
                tasks = sorted(tasks, key=lambda task: run.nodes[task["nodeId"]].started)[: limits.LISTED_TASKS]
    return _together(run, tasks) if len(tasks) > 1 else tasks


def _ready(run: Run, id: str, role: str) -> ReadyTask:
    if run.definition.roles[role].fresh:
        return {"nodeId": id, "role": role, "fresh": True}
    return {"nodeId": id, "role": role}


def _together(run: Run, tasks: list[ReadyTask]) -> list[ReadyTask]:
    """Leave out the tasks that would have to wait for one listed before them."""
    kept: list[ReadyTask] = []
    waiting: set[str] = set()
    for task in tasks:
        if (role := task["role"]) not in waiting:
            kept.append(task)
            waiting.update(run.definition.rivals[role], [role] if run.definition.roles[role].parallel is False else ())
    return kept


def _running(dispatch: Dispatch) -> RunningTask:
    task: RunningTask = {"nodeId": dispatch.node.id, "role": dispatch.role, "dispatchId": dispatch.id}
    if dispatch.questions and (answer := dispatch.questions[-1].reply):
        task["answer"] = clip(answer, 300)
    return task


def _instruct(
    project: Project, run: Run, has_tasks: bool, reviews: list[PendingReview], asked: list[Request]
) -> tuple[Kind, str]:
    if not run.is_open:
        return _ended(project, run)
    if (has_tasks or run.running) and not (reviews or _may_need_person(run, asked)):
        return ("dispatch", _DISPATCH) if has_tasks else ("wait", _FINISH)
    context = project.context_option(run)
    needs = list(islice(_needs_of_person(project, run, asked, context), 3))
    if reviews:
        key = reviews[0]["artifactId"]
        approve, reject = (command_line(word, project.name, key, *context) for word in ("approve", "reject"))
        what = "an amendment to " if key in run.amendments else ""
        needs.insert(0, f'The person must review {what}"{key}", with {approve} or {reject}. You cannot approve it.')
    text = " ".join(needs)
    if has_tasks:
        return "dispatch", f"{_DISPATCH} Meanwhile, tell the person: {text}" if text else _DISPATCH
    is_busy = _is_busy(run)
    if reviews or _is_waiting_for_person(run, asked):
        ending = " Tell the person, and carry on with running." if is_busy else _END_TURN
        return "review" if reviews else "decide", text + ending
    if is_busy:
        return "wait", f"{_FINISH} {text}".rstrip()
    if run.gives_way_to and not run.effects:
        other = run.gives_way_to[-1]
        return "wait", f'{other} works in the same folder, and must end first. Go on with the context "{other}".'
    work = next((f'on "{effect.node.id}"' for effect in run.effects.values()), "")
    return (
        "wait",
        f"The engine is working {work}. Call project_status with next: true to wait for that. {text}".rstrip(),
    )


def _is_busy(run: Run) -> bool:
    """Whether some open dispatch can be worked on, not being held by a question."""
    return any(dispatch.node.request is None for dispatch in run.running.values())


def _may_need_person(run: Run, asked: list[Request]) -> bool:
    return bool(asked or run.paused or run.displaced or run.blocked or run.stuck or run.invalid_edits)


def _is_waiting_for_person(run: Run, asked: list[Request]) -> bool:
    holding = any(request.node or request.kind in ("operation", "changes", "overwrite") for request in asked)
    return holding or run.paused or bool(run.displaced) or bool(run.stuck) or bool(run.undecided())


def _needs_of_person(project: Project, run: Run, asked: list[Request], context: tuple[str, ...]) -> Iterator[str]:
    name = project.name
    if run.paused:
        yield f"The run is paused until the person runs {command_line('resume', name, *context)}."
    if run.displaced:
        yield run.displaced.summary
    for node in run.undecided():
        assert node.block
        line = command_line("decide", name, "retry", "--node", node.id, *context)
        yield f'"{node.id}" is out of retries ({clip(node.block.why)}). The person decides: {line}, skip or abort.'
    for request in sorted(asked, key=lambda request: request.node is None):
        act = "answer" if request.kind == "question" else "confirm or decline"
        if request.kind != "command":
            yield f"The person must {act} {request.id} with {how_to_settle(name, request)}."
    if ids := [request.id for request in asked if request.kind == "command"]:
        yield f"The person must confirm or decline {', '.join(ids)} with {command_line('confirm', name, *ids)}."
    proposed = {request.data["name"] for request in asked if request.kind == "command"}
    for node in (node for node in run.stuck.values() if node.missing_command not in proposed):
        line = command_line("decide", name, "retry", "--node", node.id, *context)
        yield f'"{node.id}" is held: {clip(node.hold or "", 400)} It tries again on {line}.'
    if not run.stuck:
        for artifact in run.invalid_edits.values():
            yield f"{clip(artifact.invalid_edit or '', 400)}. That file must be mended."


def _ended(project: Project, run: Run) -> tuple[Kind, str]:
    active = project.active_in(run.own_folder)
    onward = "For more work, call patch_start or iteration_start."
    if active and active.is_open and active.own_folder == run.own_folder:
        onward = f"{active.id} is unfinished and active; call project_status to go on with it."
    if run.root.status == "completed":
        if "git/shipped" in run.recorded_since_end():
            return "completed", f"{run.id} is complete, and was shipped. {onward}"
        ship = command_line("ship", project.name, *project.context_option(run))
        hint = f" The person commits the change with {ship}." if run.position and run.change else ""
        return "completed", f"{run.id} is complete.{hint} {onward}"
    if run.root.status == "cancelled":
        return "failed", f"{run.id} was aborted. {onward}"
    line = command_line("decide", project.name, "retry", *project.context_option(run))
    restart = f"The person can restart it with {line}; if an artifact is at fault, write that anew first."
    return "failed", f"{run.id} failed ({clip(run.root.error or '', 400)}). {restart} {onward}"


def _trim(action: NextAction) -> None:
    """Shorten the lists, the tasks last, until it fits its share of a reply."""
    excess = wire_size(action) - limits.NEXT_ACTION_BYTES
    lists: list[list[Any]] = [action.get("requests", []), action["running"], action["reviews"], action["tasks"]]
    for floor in (3, 1):
        for items in lists:
            while excess > 0 and len(items) > floor:
                excess -= wire_size(items.pop()) + 2
    while excess > 0 and len(action["instructions"]) > 100:
        before = action["instructions"]
        action["instructions"] = clip(before, len(before) * 3 // 4)
        excess -= wire_size(before) - wire_size(action["instructions"])
