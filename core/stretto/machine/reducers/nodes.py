"""Events that move nodes."""

from collections import OrderedDict

from stretto_hookspecs import EventRow
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import Phase

from ...packs.references import base_id
from ..nodes import Block, Node, Status, build
from ..records import BuiltItem
from ..run import Run
from .artifacts import index_artifact
from .registry import keep_if, on_node


def _move(run: Run, node: Node, status: Status, phase: Phase | None = None, waived: bool = False) -> None:
    node.set_status(status, waived)
    if node.spec.type == "task" and (ready := run.ready.get(node.spec.role or "")):
        ready.pop(node.id, None)
    if phase or node.phase:
        _set_phase(run, node, phase)


def _set_phase(run: Run, node: Node, phase: Phase | None) -> None:
    node.phase, node.hold, node.block = phase, None, None
    run.stuck.pop(node.id, None)
    keep_if(run.blocked, node.id, node, phase == "blocked")
    for index in (run.judging, run.due):
        keep_if(index, node.id, node, phase in ("judging", "closing"))


def _make_ready(run: Run, node: Node) -> None:
    if node.spec.type == "task" and node.spec.role:
        if node.spec.role not in run.ready:
            run.ready[node.spec.role] = OrderedDict()
        run.ready[node.spec.role][node.id] = node


def rely(run: Run, node: Node, relies: dict[str, bool]) -> None:
    node.relies.update(relies)
    for key in relies:
        run.reliers.setdefault(key, {})[node.id] = node


def _set_proofs(run: Run, node: Node, proofs: list[str]) -> None:
    node.proofs = tuple(proofs)
    keep_if(run.provers, node.id, node, proofs)


def unstick(run: Run, node: Node) -> None:
    node.error = node.hold = None
    run.stuck.pop(node.id, None)
    for subject in run.provers.values() if node.phase == "closing" else (node,):
        for check in subject.checks.values():
            if check.status == "blocked":
                check.status, check.tree = "expired", None
    run.due[node.id] = node


def _forget_evidence(run: Run, node: Node) -> None:
    for key in node.relies:
        del run.reliers[key][node.id]
        keep_if(run.reliers, key, run.reliers[key], run.reliers[key])
        if run.spec_of(key).living and key in run.artifacts:  # Its later edits were let be only because of the gate.
            index_artifact(run, run.artifacts[key])
    _set_proofs(run, node, [])
    node.relies, node.checks = {}, {}


def _reset(run: Run, top: Node) -> None:
    for node in reversed(top.touched()):
        _move(run, node, "pending")
        _forget_evidence(run, node)
        node.why = node.error = node.branch = node.overturned = node.brief = node.granted = None
        node.retries = node.round = node.began_at = node.ended_at = 0
        node.loop_done = node.timed_out = node.is_kept = False
        node.fresh = True
        if node.expanded:
            for instance in (inner for child in node.children for inner in child.walk()):
                del run.nodes[instance.id]
            node.children, node.queue, node.expanded = [], [], False


@on_node
def node_started(run: Run, node: Node, data: events.NodeStarted, row: EventRow) -> None:
    _move(run, node, "active", data.get("phase"))
    node.started, node.began_at, node.ended_at = row.seq, node.began_at or row.at, 0
    if node.phase is None:
        _make_ready(run, node)


@on_node
def node_waiting(run: Run, node: Node, data: events.NodeWaiting, row: EventRow) -> None:
    _set_phase(run, node, data["phase"])


@on_node
def node_held(run: Run, node: Node, data: events.NodeHeld, row: EventRow) -> None:
    node.hold, node.missing_command = data["reason"], data.get("command")
    keep_if(run.stuck, node.id, node, data["stuck"])


@on_node
def node_unstuck(run: Run, node: Node, data: events.NodeUnstuck, row: EventRow) -> None:
    unstick(run, node)


@on_node
def node_completed(run: Run, node: Node, data: events.NodeCompleted, row: EventRow) -> None:
    _move(run, node, "completed")
    node.ended_at = row.at
    if node.branch != "fail":
        node.last_failure = None
    if run.advice:
        run.advice = [advice for advice in run.advice if advice.until != node.id]


@on_node
def node_failed(run: Run, node: Node, data: events.NodeFailed, row: EventRow) -> None:
    _move(run, node, "failed")
    node.error = node.last_failure = data["error"]
    node.ended_at = row.at


@on_node
def node_cancelled(run: Run, node: Node, data: events.NodeCancelled, row: EventRow) -> None:
    _move(run, node, "cancelled")
    node.ended_at = row.at


@on_node
def node_waived(run: Run, node: Node, data: events.NodeWaived, row: EventRow) -> None:
    _move(run, node, "skipped", waived=True)


@on_node
def node_skipped(run: Run, node: Node, data: events.NodeSkipped, row: EventRow) -> None:
    for inner in node.walk():
        if inner.status == "pending":
            _move(run, inner, "skipped")


@on_node
def node_blocked(run: Run, node: Node, data: events.NodeBlocked, row: EventRow) -> None:
    _move(run, node, "active", "blocked")
    node.block = Block(data["target"], data["floating"], data["why"], data["unmet"])


def _built(run: Run, body: Node) -> BuiltItem:
    tasks = {
        task.spec.id: {
            base_id(key): revision.sha256
            for key in run.outputs_of(task)
            if key in run.artifacts and (revision := run.artifacts[key].current)
        }
        for task in body.walk()
        if task.spec.type == "task" and task.spec.role and task.status == "completed" and task.indexes == body.indexes
    }
    return BuiltItem(body.item, tasks)


@on_node
def node_reset(run: Run, node: Node, data: events.NodeReset, row: EventRow) -> None:
    for each in node.touched() if "amended" in data else ():
        if each.expanded:
            run.built[each.id] = [_built(run, child) for child in each.children if child.status == "completed"]
    _reset(run, node)
    node.retries, node.why, node.overturned = data.get("retries") or 0, data.get("why"), data.get("overturned")
    node.fresh = data.keys().isdisjoint(("retries", "why", "overturned"))


@on_node
def node_reopened(run: Run, node: Node, data: events.NodeReopened, row: EventRow) -> None:
    _move(run, node, "active" if node.status == "active" else "pending")
    node.error = None
    if node.spec.type == "loop":
        _forget_evidence(run, node)


@on_node
def node_imported(run: Run, node: Node, data: events.NodeImported, row: EventRow) -> None:
    node.retries, node.round, node.loop_done = data["retries"], data.get("round") or 0, bool(data.get("last"))
    node.granted = "imported" if data["taken"] else None


@on_node
def node_retries_cleared(run: Run, node: Node, data: events.NodeRetriesCleared, row: EventRow) -> None:
    node.retries = 0


@on_node
def node_expanded(run: Run, node: Node, data: events.NodeExpanded, row: EventRow) -> None:
    body = node.blueprint.inner[0]
    node.children = [
        run.add(build(body, node, index, (*node.indexes, index), item)) for index, item in enumerate(data["items"])
    ]
    node.expanded = True
    run.built.pop(node.id, None)
    for id in data.get("kept") or ():
        run.nodes[id].is_kept = True
    if node.spec.type == "parallel":
        node.link_needs(data["needs"])
    _set_phase(run, node, None)
    rely(run, node, data["relies"])


@on_node
def task_briefed(run: Run, node: Node, data: events.TaskBriefed, row: EventRow) -> None:
    node.brief = data["brief"]
    _set_phase(run, node, None)
    rely(run, node, data["relies"])
    _make_ready(run, node)


@on_node
def gate_judged(run: Run, node: Node, data: events.GateJudged, row: EventRow) -> None:
    _set_phase(run, node, None)
    node.branch = "pass" if data["passed"] else "fail"
    rely(run, node, data.get("relies") or {})
    _set_proofs(run, node, data.get("proofs") or [])
    node.granted = "waived" if "waived" in data else node.granted
    node.last_failure = None if data["passed"] else data.get("why", node.last_failure)
    node.cause = data.get("cause")
    if not data["passed"] and (branch := node.chosen_branch()):
        branch.why, branch.fresh = data["why"], False


@on_node
def loop_repeated(run: Run, node: Node, data: events.LoopRepeated, row: EventRow) -> None:
    _set_phase(run, node, None)
    body = node.children[0]
    node.relied_last_round = tuple(key for inner in body.touched() for key in inner.relies)
    _reset(run, body)
    _forget_evidence(run, node)
    node.round, node.last_failure = data["round"], data["why"]
    body.why, body.fresh = data["why"], False


@on_node
def loop_satisfied(run: Run, node: Node, data: events.LoopSatisfied, row: EventRow) -> None:
    rely(run, node, data["relies"])
    _set_proofs(run, node, data["proofs"])


@on_node
def loop_done(run: Run, node: Node, data: events.LoopDone, row: EventRow) -> None:
    if data["round"] < node.round:
        rely(run, node, dict.fromkeys(node.relied_last_round, False))
    node.loop_done, node.round = True, data["round"]
