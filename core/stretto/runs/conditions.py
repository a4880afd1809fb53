"""Judges conditions. Besides met and unmet, one can be undecided, which costs a gate no retry."""

from dataclasses import dataclass, field
from typing import Literal

from stretto_hookspecs import clip, quoted

from .. import artifacts
from ..artifacts import copies
from ..machine.nodes import Node
from ..machine.records import CheckResult
from ..machine.run import Run
from ..packs import format as fmt
from ..packs.model import Clause
from ..packs.references import MISSING, base_id, walk
from ..registry.workspaces import workspace_of
from ..store.scope import RunScope
from . import code
from .reading import InvalidEdit, Reader

State = Literal["met", "unmet", "invalid_edit", "review", "blocked", "ask", "unchecked"]


@dataclass(slots=True)
class Outcome:
    state: State
    reasons: list[str]
    #: Where a plugin's condition is undecided: which one.
    clause: Clause | None = None
    #: Artifact key → whether it is the approval that this rests on.
    relies: dict[str, bool] = field(default_factory=dict)
    proofs: list[str] = field(default_factory=list)
    #: It is unmet only because a field cannot be read, so its opposite does not hold either.
    is_unknown: bool = False


def judge_all(scope: RunScope, node: Node) -> Outcome:
    return _combine([_judge(scope, node, clause) for clause in node.blueprint.clauses], decisive="unmet")


def _combine(outcomes: list[Outcome], decisive: State) -> Outcome:
    """One `decisive` outcome settles it: "unmet" for all of several conditions, "met" for any."""
    deciding = [outcome for outcome in outcomes if outcome.state == decisive]
    undecided = [outcome for outcome in outcomes if outcome.state not in ("met", "unmet")]
    if not deciding and undecided:
        # No command starts while a review is open.
        return min(undecided, key=lambda outcome: outcome.clause is not None)
    combined = Outcome(decisive if deciding else "met" if decisive == "unmet" else "unmet", [])
    unknown = [outcome.is_unknown for outcome in deciding or outcomes]
    combined.is_unknown = combined.state == "unmet" and (all(unknown) if deciding else any(unknown))
    for outcome in deciding or outcomes:
        combined.reasons += outcome.reasons
        combined.proofs += outcome.proofs
        for key, approval in outcome.relies.items():
            combined.relies[key] = approval or combined.relies.get(key, False)
    return combined


def _judge(scope: RunScope, node: Node, clause: Clause) -> Outcome:
    spec = clause.spec
    if isinstance(spec, fmt.AnyCondition):
        return _combine([_judge(scope, node, inner) for inner in clause.inner], decisive="met")
    if isinstance(spec, fmt.NotCondition):
        inner = _judge(scope, node, clause.inner[0])
        if inner.state == "met":
            reasons = [f"This must not hold, but does: {reason}" for reason in inner.reasons]
            return Outcome("unmet", reasons, relies=inner.relies)
        return (
            Outcome("met", inner.reasons, relies=inner.relies)
            if inner.state == "unmet" and not inner.is_unknown
            else inner
        )
    if isinstance(spec, fmt.PluginCondition):
        outcome = judge_result(scope, clause, node.checks.get(clause.path))
        if outcome.state == "met" and spec.recheck and not clause.negated:
            provider = scope.run.pack.providers.conditions.get(spec.type)
            outcome.proofs = [clause.path] if provider is None or provider.must_last(spec.params) else []
        return outcome
    keys = scope.run.keys_of(spec.artifact, node)
    if keys is None:
        return Outcome("unmet", [f'"{spec.artifact}" has not been written.'], is_unknown=spec.type == "artifact_field")
    return _combine([_judge_artifact(scope, node, clause, spec, key) for key in keys], decisive="unmet")


def judge_result(scope: RunScope, clause: Clause, check: CheckResult | None) -> Outcome:
    """What a check found, and for `code_approved` what the person then said."""
    outcome = judge_check(scope.run, clause, check)
    if not (check and check.provider == fmt.CODE_APPROVED and outcome.state == "met"):
        return outcome
    revision = code.submit(scope, check)
    if revision is None or revision.verdict == "approved":
        return outcome
    if revision.verdict is None:
        return Outcome("review", ["The code is waiting for a review."])
    lines = code.commented_lines(workspace_of(scope.tx, scope.run), revision)
    return Outcome("unmet", [code.rejection(revision) + lines])


def judge_check(run: Run, clause: Clause, check: CheckResult | None) -> Outcome:
    if check is None or check.status == "expired":
        return Outcome("unchecked", [], clause)
    reason = check.message or f'The condition "{check.provider}" is {check.status}.'
    if check.status == "blocked":
        return Outcome("blocked", [reason], clause)
    if check.status == "ask":
        answer = run.answers.get(check.log or "")
        if answer is None:
            return Outcome("ask", [reason], clause)
        if answer.status == "confirmed":
            return Outcome("met", [reason])
        return Outcome("unmet", [f"{reason}\nThe person declined this. {answer.reply or ''}".strip()])
    if check.status == "unmet" and check.tail:
        reason += f"\nIts log ({check.log_file}) ends:\n{check.tail}"
    return Outcome("met" if check.status == "met" else "unmet", [reason])


def _judge_artifact(
    scope: RunScope, node: Node, clause: Clause, spec: fmt.ArtifactCondition | fmt.FieldCondition, key: str
) -> Outcome:
    run, reader = scope.run, Reader(scope, node)
    try:
        holder = reader.open(key)
    except InvalidEdit as error:
        return Outcome("invalid_edit", [str(error)])
    # A patch's gate never passes on the iteration's copy of something that the patch itself is to produce.
    name = base_id(key)
    if name in run.tree.producers or name not in run.definition.main.producers:
        holder = run
    artifact = holder.artifacts.get(key)
    revision = artifact and artifact.current
    if not (copies.unmanaged_file(scope.tx, run, key) if run.spec_of(key).unmanaged else revision):
        return Outcome("unmet", [f'"{key}" has not been written.'], is_unknown=spec.type == "artifact_field")
    if isinstance(spec, fmt.FieldCondition):
        actual = walk(artifacts.data_of(scope.tx, holder, key), spec.field)
        found = "is missing" if actual is MISSING else f"is {quoted(actual)}"
        reason = f'The field "{spec.field}" of "{key}" {found}; the condition is {spec.operator} {quoted(spec.value)}.'
        is_unknown = actual is MISSING or (
            spec.operator in ("gt", "lt", "gte", "lte") and type(actual) not in (int, float)
        )
        return Outcome(
            "met" if clause.accepts(actual) else "unmet", [reason], relies=reader.relies, is_unknown=is_unknown
        )
    if spec.type == "artifact_exists" or not (artifact and revision):
        return Outcome("met", [f'"{key}" exists.'], relies=reader.relies)
    state = holder.review_state(artifact)
    if state == "pending":
        return Outcome("review" if holder is run else "unmet", [f'"{key}" is waiting for a review.'])
    if state == "rejected":
        return Outcome("unmet", [rejection(key, revision.number, revision.comment)])
    relies = {key: True} if holder is run and not clause.negated else reader.relies
    return Outcome("met", [f'"{key}" is approved.'], relies=relies)


def rejection(key: str, revision: int, comment: str | None) -> str:
    return f'Revision {revision} of "{key}" was rejected' + (f": {comment}" if comment else ".")


def explain(node: Node, outcome: Outcome) -> str:
    lead = f'The gate "{node.id}" failed.' if node.spec.type == "gate" else f'The loop "{node.id}" is not finished.'
    return clip("\n".join([lead, *(f"- {reason}" for reason in outcome.reasons)]), 24_000)
