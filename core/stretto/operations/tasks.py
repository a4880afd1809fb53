"""Taking up a task and reporting on it."""

import time
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired

from pydantic import Field

from stretto_hookspecs import StrettoError

from .. import limits
from ..effects.node_hooks import HookActions
from ..models import Masked
from ..runs import dispatches, prompts, requests
from ..runs.dispatches import task_of
from ..runs.scope import RunScope
from ..state.nodes import Node
from ..state.records import Dispatch
from ..text import clip, fit
from .call import CoreCall, InProject, InRun, Moved, Note, Offset, Operations, check_open, onward

if TYPE_CHECKING:
    from ..effects.workplace import Workplace

operations = Operations()

ShortText = Annotated[str, Field(max_length=200), Masked]
# Hashing the source is quick, and a run that turns out complete should say so in the same reply.
_SURVEY_SECONDS = 2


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
    """Take up a ready task and get its prompt. Asking again gives the same dispatch."""
    with call.run(args.project_name, args.context) as scope:
        if dispatch := call.own_dispatch(scope.tx):
            dispatches.check_open(dispatch)
            if args.role != dispatch.role or args.node_id not in (None, dispatch.node.id):
                raise call.out_of_reach("take up another task")
        else:
            check_open(scope.run)
            node = dispatches.find_task(scope.run, args.role, args.node_id, resuming=args.offset > 0)
            if node.dispatch and node.dispatch.worktree and scope.run.branch:
                _take_from_worker(scope, node.dispatch)
            dispatch = node.dispatch or dispatches.open_dispatch(scope, node, args.task_brief, args.input_artifact_ids)
        hook = task_of(dispatch.node).before_dispatch
        if dispatch.injected is not None or not ((hook and hook.actions) or dispatch.watch):
            return _dispatched(call, scope, dispatch, args.offset)
        actions = HookActions(call.runtime, scope.tx.name, scope.run, dispatch.node, hook.actions if hook else [])
        workplace = _workplace(scope, dispatch)
    # Slow work runs between transactions. The hooks' texts are stored, so that every page comes from one prompt.
    texts = actions.run()
    if workplace:
        workplace.prepare()
    with call.run(args.project_name, None, dispatch.id) as scope:
        dispatch = scope.tx.project.dispatches[dispatch.id]
        dispatches.check_open(dispatch)
        if dispatch.injected is None:
            facts = workplace.facts(scope.tx) if workplace else {}
            scope.note("dispatch.prepared", {"dispatch": dispatch.id, "texts": texts, **facts})
        return _dispatched(call, scope, dispatch, args.offset)


def _workplace(scope: RunScope, dispatch: Dispatch) -> "Workplace | None":
    if dispatch.watch is None:
        return None
    from ..effects.workplace import RemoteWorkplace, Workplace

    return (RemoteWorkplace if scope.run.branch else Workplace)(scope.tx, scope.run, dispatch)


def _take_from_worker(scope: RunScope, dispatch: Dispatch) -> None:
    """Its checkout is on a worker's machine, so anybody else needs a dispatch of their own."""
    from ..effects import leases

    if scope.run.driven or dispatch.id in leases.read_all(scope.tx):
        raise _at_a_worker(dispatch)
    dispatches.hand_back(scope, dispatch, "An assistant has taken its task over.")


def _at_a_worker(dispatch: Dispatch) -> StrettoError:
    return StrettoError(
        "role_busy", f"A worker has {dispatch.id}. Leave it to that, or have the driving stopped first."
    )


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
    call.add_text(result, "prompt", prompts.build(scope.tx, run, dispatch), offset)
    if "nextOffset" in result:
        result["more"] = "The prompt goes on. Before you start, call again with this node_id and nextOffset as offset."
    return result


class DispatchReport(InProject):
    dispatch_id: str
    status: Literal["running", "completed", "failed", "cancelled"] = "running"
    note: Note | None = None
    question: Note | None = Field(None, description="For the person; holds the task until answered")
    agent_session_id: ShortText | None = None
    agent_type: ShortText | None = None
    label: ShortText | None = None


class Reported(Moved):
    dispatchId: str
    status: str
    questionId: NotRequired[str]
    #: What the task's afterComplete hook has to say.
    messages: NotRequired[list[str]]


@operations.add("worker")
def dispatch_report(call: CoreCall, args: DispatchReport) -> Reported:
    """Report on a dispatch. completed is refused until the task's outputs are written."""
    if call.caller.dispatch not in (None, args.dispatch_id):
        raise call.out_of_reach("report on another dispatch")
    taken = _take_report(call, args, None)
    while not isinstance(taken, dict):
        taken.inspect()
        taken = _take_report(call, args, taken)
    return taken


def _take_report(call: CoreCall, args: DispatchReport, inspected: "Workplace | None") -> "Reported | Workplace":
    """Gives the task's workplace instead, if that must be inspected first."""
    texts: list[str] = []
    actions = None
    with call.run(args.project_name, None, args.dispatch_id) as scope:
        dispatch = scope.tx.project.dispatches[args.dispatch_id]
        is_completing = dispatch.is_open and args.status == "completed"
        if is_completing and dispatch.worktree and scope.run.branch and not call.caller.dispatch:
            raise _at_a_worker(dispatch)
        if inspected and inspected.is_outdated(scope.run):
            inspected = None
        workplace = _workplace(scope, dispatch) if is_completing and not inspected else None
        if is_completing and (hook := task_of(dispatch.node).after_complete):
            texts = list(hook.inject)
            actions = HookActions(call.runtime, scope.tx.name, scope.run, dispatch.node, hook.actions)
        if workplace:
            dispatches.check_can_end(scope, dispatch, args.status)
        elif dispatch.withdrawn or args.status != dispatch.status or dispatch.is_open:
            _report(scope, dispatch, args, inspected)
        result = Reported(
            dispatchId=dispatch.id, status=dispatch.status, context=scope.run.id, nextAction=onward(scope)
        )
        if dispatch.is_open and dispatch.node.request:
            result["questionId"] = dispatch.node.request.id
        surveying = _is_surveying(scope)
    if workplace:
        return workplace
    if actions and (said := [clip(text, 800) for text in texts + actions.run()]):
        result["messages"] = fit(said, call.room_beside(result))
    deadline = time.monotonic() + _SURVEY_SECONDS if surveying and call.runtime.runs_effects and not call.is_lent else 0
    while deadline and surveying and time.monotonic() < deadline:
        time.sleep(0.01)
        with call.run(args.project_name, None, args.dispatch_id) as scope:
            result["nextAction"], surveying = onward(scope), _is_surveying(scope)
    return result


def _is_surveying(scope: RunScope) -> bool:
    effect = scope.run.root.effect
    return effect is not None and effect.kind == "survey"


def _report(scope: RunScope, dispatch: Dispatch, args: DispatchReport, inspected: "Workplace | None") -> None:
    dispatches.check_open(dispatch)
    question, asked = (args.question or "").strip(), dispatch.node.request
    if question and args.status != "running":
        raise StrettoError("invalid_arguments", "A question holds its task open. Ask it with the status left out.")
    if question and asked and asked.summary != question:
        raise StrettoError("question_open", f"{asked.id} has not been answered yet. Ask again after that.")
    if args.status != "running":
        dispatches.check_can_end(scope, dispatch, args.status)
    conflict = inspected.hand_in(scope, dispatch) if inspected else None
    if args.agent_session_id:
        dispatches.link_session(scope, dispatch, args.agent_session_id, args.agent_type, args.label)
    if args.status != "running":
        dispatches.end_dispatch(
            scope, dispatch, args.status, args.note, conflict, inspected.set_aside if inspected else []
        )
        return
    if dispatch.status == "dispatched":
        scope.emit("dispatch.running", {"dispatch": dispatch.id, "agentType": args.agent_type, "note": args.note})
    if question:
        requests.open(scope.tx, "question", question, {}, scope.run, dispatch.node)


class LoopDone(InRun):
    node_id: str


class LoopEnding(Moved):
    nodeId: str
    round: int


@operations.add("worker")
def loop_done(call: CoreCall, args: LoopDone) -> LoopEnding:
    """Make the current round of a loop its last. Call it before that round's last report."""
    with call.run(args.project_name, args.context) as scope:
        loop = dispatches.find_node(scope.run, args.node_id)
        if own := call.own_dispatch(scope.tx):
            dispatches.check_open(own)
            if loop not in own.node.ancestors():
                raise call.out_of_reach("end a loop that it is not in")
        if loop.spec.type != "loop":
            raise StrettoError("not_a_loop", f'"{loop.id}" is a {loop.spec.type}, not a loop. Follow nextAction.')
        if loop.spec.until is not None:
            raise StrettoError(
                "loop_has_until", f'"{loop.id}" ends when its conditions hold, and not on request. Go on.'
            )
        if not loop.loop_done:
            if loop.status != "active" or loop.phase:
                state = loop.phase or loop.status
                raise StrettoError("not_ready", f'The loop "{loop.id}" is {state}, not in a round. Follow nextAction.')
            is_late = _answers_a_hook(loop)
            scope.emit("loop.done", {"node": loop.id, "round": loop.round - is_late})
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
