"""Dispatches: the only way to take up a task, and the only way to finish it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stretto_hookspecs import StrettoError

from ..packs import format as fmt
from ..state.nodes import Node
from ..state.records import Dispatch
from ..state.run import Run
from ..text import fit, listing, show, suggest
from . import artifacts, referee, requests
from .reading import InvalidEdit, Reader
from .scope import RunScope

HOW_TO_RESOLVE = (
    "Resolve the conflict markers so that both changes hold. Where a file is binary or was deleted, your version is "
    "beside it as NAME.yours (empty if you deleted it): settle that, and remove the copy."
)


def task_of(node: Node) -> fmt.Task:
    assert node.spec.type == "task"
    return node.spec


def find_task(run: Run, role: str, node_id: str | None, resuming: bool = False) -> Node:
    """The task that a dispatch is asked for: one that is ready, or that has an open dispatch."""
    if role not in run.definition.roles:
        raise StrettoError("unknown_role", f"There is no role {show(role)}. {suggest(role, run.definition.roles)}")
    if node_id is None:
        ready = run.ready.get(role)
        if ready and not resuming and not run.is_role_busy(role):
            return next(iter(ready.values()))
        for dispatch in reversed(run.running.values()) if resuming else run.running.values():
            if dispatch.role == role:
                return dispatch.node
        raise StrettoError("not_ready", f'The role "{role}" has no task that is ready. Follow nextAction.')
    node = find_node(run, node_id)
    if node.spec.type != "task" or node.spec.role is None:
        what = f"a {node.spec.type}" if node.spec.type != "task" else "done by the engine"
        raise StrettoError("not_a_task", f'"{node.id}" is {what}, so it cannot be dispatched. Follow nextAction.')
    if node.spec.role != role:
        raise StrettoError("wrong_role", f'"{node.id}" belongs to the role "{node.spec.role}". Dispatch it as that.')
    if node.dispatch is None and (resuming or node.id not in run.ready.get(role, ())):
        state = "waiting" if node.status == "active" else node.status
        raise StrettoError(
            "not_ready", f'"{node.id}" is {state}, and only a ready task can be dispatched. Follow nextAction.'
        )
    return node


def find_node(run: Run, node_id: str) -> Node:
    if node_id not in run.nodes:
        active = [id for id, node in run.nodes.items() if node.status == "active" or len(run.nodes) < 500]
        raise StrettoError("unknown_node", f"{run.id} has no node {show(node_id)}. {suggest(node_id, active[:500])}")
    return run.nodes[node_id]


def open_dispatch(
    scope: RunScope, node: Node, brief: str = "", extra_inputs: list[str] | None = None, prefix: str | None = None
) -> Dispatch:
    """With `prefix`, the project's path within its repository, the task is given a worktree."""
    run, spec = scope.run, task_of(node)
    assert spec.role
    for name in extra_inputs or ():
        artifacts.instances(run, name)
    data: dict[str, Any] = {"node": node.id, "role": spec.role, "brief": brief}
    if spec.input_artifacts or extra_inputs:
        data["inputs"], data["relies"] = _read_inputs(scope, node, [*spec.input_artifacts, *(extra_inputs or ())])
    if run.paused:
        raise StrettoError("paused", "The run is paused. Nothing is dispatched until the person resumes it.")
    if run.amendments:
        raise StrettoError(
            "amendment_pending",
            f"{listing(run.amendments)} changed after the run relied on it. Nothing is dispatched until the person "
            "has reviewed that.",
        )
    if run.is_role_busy(spec.role, in_worktree=prefix is not None):
        raise StrettoError(
            "role_busy",
            f'"{node.id}" must wait: its role takes one task at a time, or another task is writing the same files. '
            "Finish what is running first.",
        )
    if loop := node.enclosing_loop():
        data["round"] = loop.round
    role, earlier = run.definition.roles[spec.role], scope.tx.project.dispatches
    data["dispatch"] = f"dispatch-{len(earlier) + 1:03}"
    last = next(reversed(earlier.values())) if role.writes is not None and earlier else None
    if run.branch:
        data |= {} if prefix is None else {"worktree": (data["dispatch"], "")}
    elif prefix is not None or node.id in run.worktrees:
        data["worktree"] = run.worktrees.get(node.id, (data["dispatch"], prefix))
    if last and not run.branch and last.node is node and last.status != "completed":
        # Giving up and trying again must not turn what the last attempt wrote out of bounds into the starting point.
        data["after"] = last.id
    # A session of the same role may hold another member's sealed output.
    idle = None if run.writes_sealed(node) else run.idle_sessions.get(spec.role)
    # An assistant keeps its sessions by folder, so a worktree gets a fresh one.
    if idle and role.session != "none" and not ((role.parallel and run.running_roles[spec.role]) or "worktree" in data):
        data["session"] = next(reversed(idle))
    scope.emit("dispatch.opened", data)
    return run.running[data["dispatch"]]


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
        raise StrettoError("not_ready", f'An edited input has moved the run on from "{node.id}". Follow nextAction.')
    return list(inputs.items()), reader.relies


def catch_up(scope: RunScope) -> None:
    """Settle what was found in the files, and keep it whatever becomes of the call."""
    referee.settle(scope)
    scope.tx.keep()


def check_open(dispatch: Dispatch) -> None:
    if not dispatch.is_open:
        cause = (dispatch.note or "The run has moved on from it.") if dispatch.withdrawn else ""
        raise StrettoError(
            "dispatch_ended",
            f"{dispatch.id} has already ended as {dispatch.status}, so nothing was changed. {cause} "
            "Stop working on it, and follow nextAction.",
        )


def check_can_end(scope: RunScope, dispatch: Dispatch, status: str) -> None:
    run, node = scope.run, dispatch.node
    outputs = [key for key in run.outputs_of(node) if not run.spec_of(key).unmanaged] if status == "completed" else []
    if outputs:
        for key in outputs:
            artifacts.refresh(scope, key)
        catch_up(scope)
        check_open(dispatch)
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
            "open. Save each with artifact_write (through its last step, if it has steps), then report again.",
            {"missing": fit(missing, 1000)},
        )


class Conflict(NamedTuple):
    """Why a task's changes could not be merged."""

    files: list[str]
    advice: str


def end_dispatch(
    scope: RunScope,
    dispatch: Dispatch,
    status: str,
    note: str | None,
    conflict: Conflict | None,
    set_aside: Sequence[str] = (),
) -> None:
    data = {"dispatch": dispatch.id, "status": status}
    is_told = note and not (status == "completed" and scope.run.writes_sealed(dispatch.node))
    scope.emit("dispatch.ended", {**data, "note": note} if is_told else data)
    if conflict:
        scope.note("worktree.conflicted", {"node": dispatch.node.id, "dispatch": dispatch.id, "files": conflict.files})
        why = f"Your changes conflict with work that came back first, in {listing(conflict.files, 50)}."
        scope.machine.redo(dispatch.node, dispatch.node.retries, f"{why} {conflict.advice}")
    elif status == "completed":
        if dispatch.worktree:
            scope.note("worktree.merged", {"node": dispatch.node.id, "dispatch": dispatch.id, "setAside": [*set_aside]})
        scope.machine.complete(dispatch.node)
    else:
        scope.machine.fail(dispatch.node, note or f"The dispatch was reported as {status}.")


def hand_back(scope: RunScope, dispatch: Dispatch, note: str) -> None:
    """Withdraw it, and make its task ready again at no cost in retries."""
    node = dispatch.node
    scope.note("dispatch.ended", {"dispatch": dispatch.id, "status": "cancelled", "note": note, "withdrawn": True})
    scope.machine.redo(node, node.retries, node.why or "")
    referee.settle(scope)


def link_session(scope: RunScope, dispatch: Dispatch, agent_id: str, agent: str | None, label: str | None) -> None:
    session = dispatch.session
    known = session and (session.agent_session_id, session.agent_type, session.label)
    if not session or known != (agent_id, agent or session.agent_type, label or session.label):
        scope.emit(
            "session.linked", {"dispatch": dispatch.id, "agentSessionId": agent_id, "agentType": agent, "label": label}
        )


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
