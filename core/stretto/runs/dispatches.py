"""Dispatches: the only way to take up a task, and the only way to finish it."""

import heapq
import json
from collections.abc import Collection, Sequence
from typing import Any, Literal

from stretto_hookspecs import Landing, StrettoError, fit, listing, quoted, suggest
from stretto_hookspecs import event_types as events

from .. import artifacts
from ..common.hashing import canonical
from ..machine.nodes import Node
from ..machine.project import Project
from ..machine.records import Dispatch
from ..machine.run import Run
from ..packs import format as fmt
from ..registry import requests
from ..registry.workspaces import workspace_of
from ..store.scope import RunScope
from . import evaluator, folders
from .reading import InvalidEdit, Reader


def task_of(node: Node) -> fmt.Task:
    assert node.spec.type == "task"
    return node.spec


def find_task(run: Run, role: str, node_id: str | None, resuming: bool = False) -> Node:
    """The task that a dispatch is asked for: one that is ready, or that has an open dispatch."""
    if role not in run.definition.roles:
        raise StrettoError("unknown_role", f"There is no role {quoted(role)}. {suggest(role, run.definition.roles)}")
    if node_id is None:
        ready = run.ready.get(role)
        if ready and not resuming and not run.is_role_busy(role):
            return next(iter(ready.values()))
        for dispatch in reversed(run.running.values()) if resuming else run.running.values():
            if dispatch.role == role:
                return dispatch.node
        raise StrettoError("not_ready", f'The role "{role}" has no task that is ready.', then="project_status")
    node = find_node(run, node_id)
    if node.spec.type != "task" or node.spec.role is None:
        what = f"a {node.spec.type}" if node.spec.type != "task" else "done by the engine"
        raise StrettoError("not_a_task", f'"{node.id}" is {what}, so it cannot be dispatched.', then="project_status")
    if node.spec.role != role:
        raise StrettoError("wrong_role", f'"{node.id}" belongs to the role "{node.spec.role}". Dispatch it as that.')
    if node.dispatch is None and (resuming or node.id not in run.ready.get(role, ())):
        state = "waiting" if node.status == "active" else node.status
        raise StrettoError(
            "not_ready", f'"{node.id}" is {state}, and only a ready task can be dispatched.', then="project_status"
        )
    return node


def find_node(run: Run, node_id: str) -> Node:
    if node_id not in run.nodes:
        active = [id for id, node in run.nodes.items() if node.status == "active" or len(run.nodes) < 500]
        raise StrettoError("unknown_node", f"{run.id} has no node {quoted(node_id)}. {suggest(node_id, active[:500])}")
    return run.nodes[node_id]


def next_dispatch_id(project: Project) -> str:
    return f"dispatch-{len(project.dispatches) + 1:03}"


def choose_place(scope: RunScope, node: Node, wish: Literal["shared", "any", "own"]) -> Any:
    """The workspace's value for the place of the task's next dispatch, as it will be read back from the log."""
    run, earlier = scope.run, scope.run.places.get(node.id)
    if earlier is None and wish != "own" and run.folder is not None:
        return None
    return json.loads(
        canonical(workspace_of(scope.tx, run).choose_place(next_dispatch_id(scope.tx.project), earlier, wish))
    )


def open_dispatch(
    scope: RunScope,
    node: Node,
    brief: str = "",
    extra_inputs: Sequence[str] = (),
    place: Any = None,
    unwatched: bool = False,
) -> Dispatch:
    run, spec, project = scope.run, task_of(node), scope.tx.project
    assert spec.role
    for name in extra_inputs:
        artifacts.instances(run, name)
    names = [*spec.input_artifacts, *extra_inputs]
    inputs, relies = _read_inputs(scope, node, names) if names else (None, None)
    _check_may_start(scope, node, spec.role, place)
    role, loop, id = run.definition.roles[spec.role], node.enclosing_loop(), next_dispatch_id(project)
    last = _last_in_folder(project, run) if role.writes is not None else None
    # A session of the same role may hold another member's sealed output, and an assistant keeps its sessions by folder.
    idle = None if run.writes_sealed(node) or place is not None else run.idle_sessions.get(spec.role)
    may_resume = role.session != "none" and not (role.parallel and run.running_roles[spec.role])
    scope.emit(
        events.DispatchOpened,
        dispatch=id,
        node=node.id,
        role=spec.role,
        brief=brief,
        inputs=inputs,
        relies=relies,
        round=loop.round if loop else None,
        session=next(reversed(idle)) if idle and may_resume else None,
        # Giving up and trying again must not turn what the last attempt wrote out of bounds into the starting point.
        after=last.id if last and last.node is node and last.status != "completed" else None,
        worktree=place,
        unwatched=unwatched or None,
    )
    return run.running[id]


def _last_in_folder(project: Project, run: Run) -> Dispatch | None:
    latest = reversed(project.dispatches.values())
    return next((one for one in latest if project.runs[one.context].own_folder == run.own_folder), None)


def _check_may_start(scope: RunScope, node: Node, role: str, place: Any) -> None:
    run = scope.run
    folders.check_not_moved(scope)
    if run.paused:
        raise StrettoError("paused", "The run is paused. Nothing is dispatched until the person resumes it.")
    if run.amendments:
        raise StrettoError(
            "amendment_pending",
            f"{listing(run.amendments)} changed after the run relied on it. Nothing is dispatched until the person "
            "has reviewed that.",
        )
    if run.is_role_busy(role, in_own_place=place is not None):
        cause = (
            "the engine is still setting up the run's folder"
            if run.setting_up
            else "the engine is still taking a baseline of the source"
            if run.taking_baselines
            else f"{listing(run.gives_way_to)} works in the same folder, and must end first"
            if run.gives_way_to
            else "its role takes one task at a time, or another task is writing the same files"
        )
        raise StrettoError("role_busy", f'"{node.id}" must wait: {cause}.', then="project_status")


def _read_inputs(scope: RunScope, node: Node, names: list[str]) -> tuple[list[tuple[str, int]], dict[str, bool]]:
    run, reader = scope.run, Reader(scope, node)
    inputs = {}
    try:
        for key in (key for name in names for key in run.keys_of(name, node) or ()):
            artifacts.check_unsealed(run, key)
            artifact = reader.open(key).artifacts.get(key)
            inputs[key] = artifact.current.number if artifact and artifact.current else 0
    except InvalidEdit as error:
        raise StrettoError("invalid_edit", str(error)) from None
    finally:
        catch_up(scope)
    if node.id not in run.ready.get(task_of(node).role or "", ()):
        raise StrettoError(
            "not_ready", f'An edited input has moved the run on from "{node.id}".', then="project_status"
        )
    return list(inputs.items()), reader.relies


def expire(scope: RunScope) -> None:
    """Fail the dispatches that have timed out."""
    run = scope.run
    while run.deadlines and run.deadlines[0][0] <= scope.tx.now:
        deadline, id = heapq.heappop(run.deadlines)
        dispatch = scope.tx.project.dispatches[id]
        if dispatch.deadline == deadline and dispatch.node.spec.type == "task":
            note = f"It timed out after {dispatch.node.spec.timeout:g} seconds."
            scope.emit_as_engine(events.DispatchEnded, dispatch=id, status="failed", note=note, withdrawn=True)
            scope.machine.fail(dispatch.node, note)
            evaluator.settle(scope)


def catch_up(scope: RunScope) -> None:
    """Settle what was found in the files, and keep it whatever becomes of the call."""
    evaluator.settle(scope)
    scope.tx.keep()


def find_dispatch(project: Project, id: str) -> Dispatch:
    if id not in project.dispatches:
        open_ids = [other for run in project.open_runs.values() for other in list(run.running)[:20]]
        hint = f"Open now: {', '.join(open_ids)}." if open_ids else "Get one from role_dispatch."
        raise StrettoError("unknown_dispatch", f'"{project.name}" has no dispatch {quoted(id)}. {hint}')
    return project.dispatches[id]


def check_open(dispatch: Dispatch) -> None:
    if not dispatch.is_open:
        cause = (dispatch.note or "The run has moved on from it.") if dispatch.withdrawn else ""
        raise StrettoError(
            "dispatch_ended",
            f"{dispatch.id} has already ended as {dispatch.status}, so nothing was changed. {cause} "
            "Stop working on it.",
            then="project_status",
        )


def take_in_edits(scope: RunScope, dispatch: Dispatch, keys: Collection[str]) -> None:
    """An edit of an output's file becomes a revision, so that no write loses it. It may move the run on."""
    if keys:
        for key in keys:
            artifacts.refresh(scope, key)
        catch_up(scope)
        check_open(dispatch)


def check_can_end(scope: RunScope, dispatch: Dispatch, status: str, given: Collection[str] = ()) -> None:
    """`given` are the outputs that come with the report."""
    run, node = scope.run, dispatch.node
    outputs = []
    if status == "completed":
        folders.check_not_moved(scope)
        outputs = [key for key in run.outputs_of(node) if not run.spec_of(key).unmanaged and key not in given]
    take_in_edits(scope, dispatch, outputs)
    if node.request:
        raise StrettoError(
            "question_open",
            f"{dispatch.id} is held by {node.request.id} until the person answers it with "
            f"{requests.how_to_settle(scope.tx.name, node.request)}. Report after that.",
        )
    for key in outputs:
        if key in run.invalid_edits:
            raise StrettoError("invalid_edit", artifacts.edit_refusal(run.artifacts[key]))
    missing = [key for key in outputs if key not in run.artifacts or run.artifacts[key].written < node.started]
    if missing:
        raise StrettoError(
            "outputs_missing",
            f'"{node.id}" is not done: {listing(missing)} must be written since the task started. {dispatch.id} stays '
            "open. Report again with each in `outputs`, or first save it with artifact_write (through its last step).",
            {"missing": fit(missing, 1000)},
        )


def end_dispatch(scope: RunScope, dispatch: Dispatch, status: str, note: str | None, landing: Landing | None) -> None:
    """`landing` is what came of the changes in its own place, if it has one and has completed."""
    node, is_sealed = dispatch.node, status == "completed" and scope.run.writes_sealed(dispatch.node)
    if landing and landing.version:
        scope.emit_as_engine(events.SourceMoved, commit=landing.version, dispatch=dispatch.id)
    scope.emit(events.DispatchEnded, dispatch=dispatch.id, status=status, note=None if is_sealed else note or None)
    if status != "completed":
        scope.machine.fail(node, note or f"The dispatch was reported as {status}.")
    elif landing and landing.conflicts:
        scope.emit_as_engine(events.WorktreeConflicted, node=node.id, dispatch=dispatch.id, files=[*landing.conflicts])
        why = f"Your changes conflict with work that came back first, in {listing(landing.conflicts, 50)}."
        scope.machine.redo(node, node.retries, f"{why} {landing.advice}")
    else:
        if landing:
            scope.emit_as_engine(
                events.WorktreeMerged, node=node.id, dispatch=dispatch.id, setAside=[*landing.set_aside]
            )
        scope.machine.complete(node)


def send_back(scope: RunScope, dispatch: Dispatch, note: str) -> None:
    """The dispatch fails, and the work goes to the earlier task that it finds fault with."""
    scope.emit(events.DispatchEnded, dispatch=dispatch.id, status="failed", note=note)
    scope.machine.send_back(dispatch.node, note)


def hand_back(scope: RunScope, dispatch: Dispatch, note: str, lost: bool = False) -> None:
    """Withdraw it, and make its task ready again at no cost in retries."""
    node = dispatch.node
    scope.emit_as_engine(
        events.DispatchEnded, dispatch=dispatch.id, status="cancelled", note=note, withdrawn=True, lost=lost or None
    )
    scope.machine.redo(node, node.retries, node.why or "")
    evaluator.settle(scope)


def link_session(scope: RunScope, dispatch: Dispatch, agent_id: str, agent: str | None, label: str | None) -> None:
    session = dispatch.session
    known = session and (session.agent_session_id, session.agent_type, session.label)
    if not session or known != (agent_id, agent or session.agent_type, label or session.label):
        scope.emit(events.SessionLinked, dispatch=dispatch.id, agentSessionId=agent_id, agentType=agent, label=label)


def optional_outputs(run: Run, node: Node) -> list[str]:
    """For a task without `outputs`, as in Harmonia's packs: what its role is linked to, and the next gate reads."""
    spec = task_of(node)
    if spec.outputs or spec.role is None or not run.definition.artifacts:
        return []
    names = [capability.artifact for capability in run.definition.roles[spec.role].capabilities]
    for inner in (node, *node.ancestors()):
        parent = inner.parent
        if parent and parent.spec.type == "sequence" and inner.index + 1 < len(parent.children):
            parent = parent.children[inner.index + 1]
        elif not (parent and parent.blueprint.clauses and parent.spec.type == "loop"):
            continue
        names += [getattr(clause.spec, "artifact", None) for clause in parent.blueprint.leaves()]
        break
    return [
        name for name in dict.fromkeys(names) if name in run.definition.artifacts and name not in run.tree.producers
    ]


def writable(run: Run, node: Node) -> list[str]:
    return run.outputs_of(node) or optional_outputs(run, node)


def editable(run: Run, node: Node) -> list[str]:
    """What a task may write, and the living documents that it may edit."""
    living = (key for key, artifact in run.artifacts.items() if artifact.current and run.spec_of(key).living)
    return list(dict.fromkeys([*writable(run, node), *living]))
