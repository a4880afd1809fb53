"""Evaluates what the machine cannot know by itself, such as a gate's conditions, until nothing more can move."""

from typing import Any

from stretto_hookspecs import WorkProvider, clip, quoted
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import Relies

from .. import artifacts
from ..common import limits
from ..common.hashing import canonical
from ..machine.nodes import Node
from ..packs import format as fmt
from ..packs.model import Clause
from ..packs.references import MissingValue, as_text, base_id
from ..registry import overrides, requests
from ..registry.workspaces import discard_places, prune_snapshots
from ..store.scope import RunScope
from . import code, conditions, folders
from .conditions import Outcome
from .items import ItemsFault, item_needs, kept_tasks, open_boxes
from .reading import InvalidEdit, Reader

# Two commands that write into the tree would otherwise undo each other's results for ever.
_MOST_RECHECKS = 3


def settle(scope: RunScope) -> None:
    run = scope.run
    scope.machine.drain()
    # Nothing is judged on content that is itself waiting for a verdict; the verdict wakes everything again.
    while run.due and not run.amendments:
        _, node = run.due.popitem(last=False)
        try:
            _judge(scope, node)
        except InvalidEdit as error:
            _hold(scope, node, str(error), stuck=True)
        except (MissingValue, ItemsFault) as error:
            if node.spec.type == "gate":
                scope.machine.fail_gate(node, f'The gate "{node.id}" failed: {error}', str(error))
            else:
                scope.machine.fail(node, str(error))
        scope.machine.drain()
    if run.reviews:
        code.withdraw_if_moot(scope)
    if scope.tx.project.open_requests:
        _withdraw_moot_requests(scope)
    if scope.was_open and not run.is_open:
        _after_run_ended(scope)
    scope.was_open = run.is_open


def _judge(scope: RunScope, node: Node) -> None:
    if node.phase == "closing":
        _close(scope, node)
    elif node.spec.type == "task":
        _prepare_task(scope, node, node.spec)
    elif node.blueprint.each is not None:
        _expand(scope, node, node.blueprint.each)
    elif node.overturned:
        scope.machine.fail_gate(node, node.overturned)
    else:
        _judge_conditions(scope, node)


def _hold(scope: RunScope, node: Node, reason: str | None, stuck: bool = False, command: str | None = None) -> None:
    if (reason, stuck) != (node.hold, node.id in scope.run.stuck):
        scope.emit_as_engine(events.NodeHeld, node=node.id, reason=reason, stuck=stuck, command=command)


def _prepare_task(scope: RunScope, node: Node, spec: fmt.Task) -> None:
    reader = Reader(scope, node)
    if spec.action is None:
        brief = as_text(reader.fill(spec.brief))
        if not scope.run.amendments:
            scope.emit_as_engine(events.TaskBriefed, node=node.id, brief=brief, relies=reader.relies)
    elif node.error:
        _hold(scope, node, node.error, stuck=True)
    elif node.effect is None:
        for key in (key for name in spec.input_artifacts for key in scope.run.keys_of(name, node) or ()):
            reader.open(key)
        params = reader.fill(spec.params)
        if _can_run(scope, node, scope.run.pack.providers.actions.get(spec.action), params):
            id = _new_effect(scope, node)
            scope.emit_as_engine(
                events.EffectRequested,
                node=node.id,
                effect=id,
                kind="action",
                provider=spec.action,
                params=params,
                relies=reader.relies,
            )


def _expand(scope: RunScope, node: Node, reference: str) -> None:
    assert node.spec.type in ("sequence", "parallel")
    reader = Reader(scope, node)
    items = reader.look_up(reference)
    if scope.run.amendments:
        return
    if isinstance(items, str) and base_id(reference) in scope.run.definition.artifacts:
        items = open_boxes(items)
    if not isinstance(items, list):
        raise ItemsFault(f'"{reference}" must be a list, not {quoted(items)}.')
    if not items and not getattr(node.spec, "allow_empty", False):
        raise ItemsFault(f'"{reference}" is an empty list, so there is nothing to do.')
    if len(scope.run.nodes) + len(items) * sum(1 for _ in node.blueprint.inner[0].walk()) > limits.RUN_NODES:
        raise ItemsFault(f'"{reference}" has {len(items):,} items, past the limit of {limits.RUN_NODES:,} nodes a run.')
    needs = item_needs(reference, items) if node.spec.type == "parallel" else []
    kept = kept_tasks(scope.run.built.get(node.id, []), items, node.indexes)
    scope.machine.expand(node, items, needs, reader.relies, list(kept))
    # An item may have moved in the list, and its outputs with it.
    for key, sha256 in (output for outputs in kept.values() for output in outputs.items()):
        artifacts.carry_over(scope, key, sha256)


def _judge_conditions(scope: RunScope, node: Node) -> None:
    machine, outcome = scope.machine, conditions.judge_all(scope, node)
    if scope.run.amendments:
        return
    if outcome.state == "met":
        (machine.pass_gate if node.spec.type == "gate" else machine.satisfy)(node, outcome.relies, outcome.proofs)
    elif outcome.state == "unmet" and node.spec.type == "gate":
        machine.fail_gate(node, conditions.explain(node, outcome), clip("\n".join(outcome.reasons), 500))
    elif outcome.state == "unmet":
        machine.repeat(node, conditions.explain(node, outcome))
    elif outcome.state != "unchecked":
        _wait(scope, node, node, outcome)
    elif node.effect is None:
        assert outcome.clause and isinstance(outcome.clause.spec, fmt.PluginCondition)
        reader = Reader(scope, node)
        params = reader.fill(outcome.clause.spec.params)
        _request_check(scope, node, node, outcome.clause, params, relies=reader.relies)


def _wait(scope: RunScope, node: Node, subject: Node, outcome: Outcome) -> None:
    _hold(scope, node, outcome.reasons[0], stuck=outcome.state in ("blocked", "invalid_edit"))
    if outcome.state == "ask" and outcome.clause:
        detail = subject.checks[outcome.clause.path].log
        if node.request and node.request.data["detail"] != detail:
            requests.withdraw(scope.tx, node.request)
        if node.request is None:
            requests.open(scope.tx, "check", outcome.reasons[0], {"detail": detail}, scope.run, node)


def _request_check(
    scope: RunScope, node: Node, subject: Node, clause: Clause, params: Any, relies: Relies | None = None
) -> None:
    provider = scope.run.pack.providers.conditions.get(clause.spec.type)
    if _can_run(scope, node, provider, params):
        scope.emit_as_engine(
            events.EffectRequested,
            node=node.id,
            effect=_new_effect(scope, node),
            kind="check",
            provider=clause.spec.type,
            params=params,
            subject=subject.id,
            clause=clause.path,
            negated=clause.negated or None,
            momentary=(provider and not provider.must_last(params)) or None,
            relies=relies,
        )


def _can_run(scope: RunScope, node: Node, provider: WorkProvider | None, params: Any) -> bool:
    if scope.run.amendments:
        return False
    unset = next(iter(provider.missing_commands(params, scope.run.settings["commands"])), None) if provider else None
    if unset and provider and provider.can_do_without_commands(params):
        proposed = (request.data["name"] for request in scope.tx.project.asking("command"))
        unset = next((name for name in proposed if name.startswith(unset)), None)
    if unset:
        _hold(scope, node, overrides.unset_command(scope.tx.name, unset), stuck=True, command=unset)
    return unset is None


def _new_effect(scope: RunScope, node: Node) -> str:
    """The node now waits for the engine, and no longer for a person. Returns the id for its effect."""
    _hold(scope, node, None)
    if node.request:
        requests.withdraw(scope.tx, node.request)
    return scope.run.next_effect_id()


def _close(scope: RunScope, root: Node) -> None:
    """All the work is done. The run completes only if what its gates passed on still holds."""
    run = scope.run
    for key in list(run.artifacts):
        artifacts.refresh(scope, key)
    if asked := next((request for request in run.diverted.values() if request.status == "open"), None):
        _hold(scope, root, f"The person has not yet answered {asked.id}.")
    elif not run.is_held and _approvals_hold(scope, root) and root.effect is None and _checks_hold(scope, root):
        scope.machine.close()


def _approvals_hold(scope: RunScope, root: Node) -> bool:
    run = scope.run
    for key, reliers in run.reliers.items():
        artifact = run.artifacts[key]
        if artifact.invalid_edit:
            raise InvalidEdit(artifacts.edit_refusal(artifact))
        gate = next((node for node in reliers.values() if node.relies[key]), None)
        state = run.review_state(artifact)
        if gate and state == "pending":
            _hold(scope, root, f'"{key}" has changed since it was approved, and is waiting for a review.')
            return False
        if gate and state == "rejected" and artifact.current:
            reason = conditions.rejection(key, artifact.current.number, artifact.current.comment)
            scope.machine.overturn(gate, conditions.explain(gate, Outcome("unmet", [reason])))
            return False
    return True


def _checks_hold(scope: RunScope, root: Node) -> bool:
    run = scope.run
    proofs = [
        (node, clause, node.checks[clause.path])
        for node in run.provers.values()
        for clause in node.blueprint.leaves()
        if clause.path in node.proofs
    ]
    for node, clause, check in proofs:
        outcome = conditions.judge_result(scope, clause, check)
        if outcome.state == "unmet":
            outcome.reasons.insert(0, "It had passed, but the code changed afterwards and it was checked again.")
            scope.machine.overturn(node, conditions.explain(node, outcome))
            return False
        if outcome.state in ("ask", "blocked", "review"):
            _wait(scope, root, node, outcome)
            return False
    # Borrowing the last version shows that it has arrived where the workspace keeps the code.
    if (proofs or run.just_landed) and scope.tree is None:
        id = _new_effect(scope, root)
        scope.emit_as_engine(events.EffectRequested, node=root.id, effect=id, kind="survey", provider="", params={})
        return False
    holding = {canonical([check.provider, check.params]) for _, _, check in proofs if check.tree == scope.tree}
    for node, clause, check in proofs:
        if (key := canonical([check.provider, check.params])) in holding:
            continue
        if run.rechecked[key] < _MOST_RECHECKS:
            _request_check(scope, root, node, clause, check.params)
        else:
            cause = f'The check of "{node.id}" ran {_MOST_RECHECKS} more times, and the source changed after each.'
            _hold(scope, root, f"{cause} Two checks may be undoing each other's changes. Mend that.", stuck=True)
        return False
    return True


def _withdraw_moot_requests(scope: RunScope) -> None:
    project = scope.tx.project
    for request in project.asking("changes"):
        if not project.dispatches[request.data["dispatch"]].is_open:
            requests.withdraw(scope.tx, request)


def _after_run_ended(scope: RunScope) -> None:
    run, project = scope.run, scope.tx.project
    for request in [request for request in project.open_requests.values() if request.context == run.id]:
        requests.withdraw(scope.tx, request)
    if run.issue and run.root.status == "completed":
        resolved_by = {"type": run.kind, "number": run.number}
        scope.emit_as_engine(events.IssueUpdated, issue=run.issue, status="closed", resolvedBy=resolved_by)
    if run.root.status == "completed":
        scope.tx.after_commit[run.id, "places"] = discard_places(scope.tx, run)
        folders.hand_folder_on(scope)
    elif run.origin and run.root.status == "cancelled":
        scope.tx.after_commit[run.id, "folder"] = folders.after_abort(scope)
    scope.tx.after_commit[run.id, "snapshots"] = prune_snapshots(scope.tx, run)
    # An edit of the overrides that was made during this run must not slip into the next one unconfirmed.
    overrides.notice_edit(scope.tx, ending=True)
