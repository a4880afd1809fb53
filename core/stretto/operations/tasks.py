"""Taking up a task and reporting on it."""

import time
from functools import partial
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field

from stretto_hookspecs import StrettoError, clip, fit
from stretto_hookspecs import event_types as events

from ..common import limits
from ..common.documents import as_content
from ..common.models import Masked
from ..machine.nodes import Node
from ..machine.records import Dispatch
from ..machine.run import Run
from ..registry.projects import check_run_open
from ..runs import dispatches, folders, prompts
from ..runs.dispatches import task_of
from ..store.scope import RunScope
from ..work import leases, preparation, reports
from ..work.preparation import Preparation
from ..work.reports import Report
from .call import CoreCall, InProject, InRun, Moved, Note, Offset, Operations, onward
from .handing import Handed, hand_on

operations = Operations()

ShortText = Annotated[str, Field(max_length=200), Masked]
# Hashing the source is quick, and a run that turns out complete should say so in the same reply.
_TREE_HASH_SECONDS = 2


class RoleDispatch(InRun):
    role: str
    task_brief: Annotated[str, Field(max_length=limits.REQUEST_CHARACTERS), Masked] = ""
    node_id: str | None = None
    input_artifact_ids: list[str] | None = None
    offset: Offset = 0


class Dispatched(Moved):
    dispatchId: str
    nodeId: str
    role: str
    prompt: str
    nextOffset: NotRequired[int]
    more: NotRequired[str]
    agent: NotRequired[str]
    model: NotRequired[str]
    session: NotRequired[dict[str, Any]]


@operations.add("worker")
def role_dispatch(call: CoreCall, args: RoleDispatch) -> Dispatched:
    """Take up a ready task and get its prompt."""
    with call.run(args.project_name, args.context) as scope:
        folders.check_caller(scope.tx, scope.run)
        dispatch = _own_dispatch(call, scope, args) or _take_up(scope, args)
        if not preparation.is_needed(scope.run, dispatch):
            return _dispatched(call, scope, dispatch, args.offset)
        preparing = Preparation(call.services, scope, dispatch)
    preparing.run()
    with call.run(args.project_name, None, preparing.dispatch_id) as scope:
        return _dispatched(call, scope, preparing.record(scope), args.offset)


def _own_dispatch(call: CoreCall, scope: RunScope, args: RoleDispatch) -> Dispatch | None:
    if dispatch := call.own_dispatch(scope.tx):
        dispatches.check_open(dispatch)
        if args.role != dispatch.role or args.node_id not in (None, dispatch.node.id):
            raise call.out_of_reach("take up another task")
    return dispatch


def _take_up(scope: RunScope, args: RoleDispatch) -> Dispatch:
    check_run_open(scope.run)
    node = dispatches.find_task(scope.run, args.role, args.node_id, resuming=args.offset > 0)
    if node.dispatch and reports.is_at_a_worker(scope.run, node.dispatch):
        if scope.run.driven or node.dispatch.id in leases.read_all(scope.tx):
            raise reports.at_a_worker(node.dispatch)
        dispatches.hand_back(scope, node.dispatch, "An assistant has taken its task over.")
    if node.dispatch:
        return node.dispatch
    place = dispatches.choose_place(scope, node, "shared")
    return dispatches.open_dispatch(scope, node, args.task_brief, args.input_artifact_ids or (), place)


def _dispatched(call: CoreCall, scope: RunScope, dispatch: Dispatch, offset: int) -> Dispatched:
    run = scope.run
    result = Dispatched(
        dispatchId=dispatch.id,
        nodeId=dispatch.node.id,
        role=dispatch.role,
        prompt="",
        context=scope.run.id,
        nextAction=onward(scope),
    )
    role, override = run.definition.roles[dispatch.role], run.settings["roles"].get(dispatch.role, {})
    if agent := override.get("agent") or role.agent:
        result["agent"] = agent
    if model := override.get("model") or role.model:
        result["model"] = model
    if session := dispatch.session:
        advice = "Resume this session." if role.session == "persistent" else "You may resume this session."
        result["session"] = {"id": session.id, "agentSessionId": session.agent_session_id, "advice": advice}
    elif role.session != "none":
        result["session"] = {"advice": "Use a fresh session, and report its id as agent_session_id."}
    call.add_page(result, "prompt", prompts.build(scope.tx, run, dispatch), offset)
    if "nextOffset" in result:
        result["more"] = "The prompt goes on. Before you start, call again with this node_id and nextOffset as offset."
    return result


class DispatchReport(InProject):
    dispatch_id: str
    status: Literal["running", "completed", "failed", "cancelled", "back"] = "running"
    outputs: dict[str, Any] | None = Field(None, description="Artifact id to content")
    next: bool = Field(False, description="Get the next task")
    note: Note | None = None
    question: Note | None = Field(None, description="For the person")
    agent_session_id: ShortText | None = None
    agent_type: ShortText | None = None
    label: ShortText | None = None


class Reported(Handed):
    dispatchId: str
    status: str
    questionId: NotRequired[str]
    #: What the task's afterComplete hook has to say.
    messages: NotRequired[list[str]]


@operations.add("worker")
def dispatch_report(call: CoreCall, args: DispatchReport) -> Reported:
    """Report on a task."""
    if call.caller.dispatch not in (None, args.dispatch_id):
        raise call.out_of_reach("report on another dispatch")
    outputs = {id: as_content(content) for id, content in (args.outputs or {}).items()}
    status = "failed" if args.status == "back" else args.status
    session = (args.agent_session_id, args.agent_type, args.label)
    report = Report(status, args.note, args.question, *session, outputs, sends_back=args.status == "back")
    open_run = partial(call.run, args.project_name, None, args.dispatch_id)

    with reports.inspected(open_run, args.dispatch_id, report) as (scope, dispatch, inspection):
        folders.check_caller(scope.tx, scope.run)
        for name, content in outputs.items():
            id, _, step = name.partition(".")
            written = {"context": scope.run.id, "artifact_id": id, "content": content, "step": step or None}
            scope.ask_vetoes("artifact_write", written, call.caller)
        run_hook = reports.after_complete(call.services, scope, dispatch, args.status)
        reports.record(scope, dispatch, report, inspection)
        result = Reported(
            dispatchId=dispatch.id, status=dispatch.status, context=scope.run.id, nextAction=onward(scope)
        )
        if dispatch.is_open and dispatch.node.request:
            result["questionId"] = dispatch.node.request.id
        is_hashing = _is_hashing(scope.run) and call.manager.runs_effects and not call.from_work

    if messages := [clip(text, 800) for text in run_hook()]:
        result["messages"] = fit(messages, call.budget)

    if args.next:
        hand_on(call, args.project_name, result)
        return result
    deadline = time.monotonic() + _TREE_HASH_SECONDS
    while is_hashing and time.monotonic() < deadline:
        time.sleep(0.01)
        with open_run() as scope:
            result["nextAction"], is_hashing = onward(scope), _is_hashing(scope.run)
    return result


def _is_hashing(run: Run) -> bool:
    return run.root.effect is not None and run.root.effect.kind == "survey"


class LoopQuery(InRun):
    node_id: str


class LoopEnding(Moved):
    nodeId: str
    round: int


@operations.add("worker")
def loop_done(call: CoreCall, args: LoopQuery) -> LoopEnding:
    """Make this round of a loop its last, before its last report."""
    with call.run(args.project_name, args.context) as scope:
        loop = dispatches.find_node(scope.run, args.node_id)
        if own := call.own_dispatch(scope.tx):
            dispatches.check_open(own)
            if loop not in own.node.ancestors():
                raise call.out_of_reach("end a loop that it is not in")
        if loop.spec.type != "loop":
            raise StrettoError("not_a_loop", f'"{loop.id}" is a {loop.spec.type}, not a loop.', then="project_status")
        if loop.spec.until is not None:
            raise StrettoError(
                "loop_has_until", f'"{loop.id}" ends when its conditions hold, and not on request. Go on.'
            )
        if not loop.loop_done:
            if loop.status != "active" or loop.phase:
                state = loop.phase or loop.status
                raise StrettoError(
                    "not_ready", f'The loop "{loop.id}" is {state}, not in a round.', then="project_status"
                )
            is_late = _answers_a_hook(loop)
            scope.emit(events.LoopDone, node=loop.id, round=loop.round - is_late)
            if is_late:
                scope.machine.end_loop_now(loop)
        return LoopEnding(nodeId=loop.id, round=loop.round, context=scope.run.id, nextAction=onward(scope))


def _answers_a_hook(loop: Node) -> bool:
    """An afterComplete text is read once the next round has begun; acting on it must not cost that round.

    With a gate in the body it does: the new round has wiped out what that gate passed on.
    """
    if any(blueprint.spec.type == "gate" for blueprint in loop.blueprint.walk()):
        return False
    tasks = [node for node in loop.walk() if node.spec.type == "task"]
    untouched = all(n.status in ("pending", "skipped", "active") and not (n.dispatch or n.retries) for n in tasks)
    return loop.round > 0 and untouched and any(task_of(node).after_complete for node in tasks)
