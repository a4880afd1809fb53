"""A run's nodes, as a status lists them."""

from collections.abc import Iterator
from typing import Any

from stretto_hookspecs import NodeEntry, clip

from ..machine.nodes import Node
from ..machine.run import Run
from ..packs.format import ArtifactCondition
from ..packs.model import Clause
from .evidence import basis_of


def node_entries(run: Run) -> Iterator[NodeEntry]:
    """Every node, each before those inside it."""
    to_decide = {*run.stuck.values(), *run.undecided()}
    stack = [(top, 0) for top in reversed([run.root, *run.floating])]
    while stack:
        node, depth = stack.pop()
        yield _node_entry(run, node, depth, node in to_decide)
        stack.extend((child, depth + 1) for child in reversed(node.children))


def _asks_for_review(run: Run, node: Node, clauses: list[Clause]) -> bool:
    """Whether one of these conditions is about an artifact that is under review."""
    names = [clause.spec.artifact for clause in clauses if isinstance(clause.spec, ArtifactCondition)]
    return any(key in run.reviews for name in names for key in run.keys_of(name, node) or ()) or any(
        _asks_for_review(run, node, clause.inner) for clause in clauses
    )


def _node_entry(run: Run, node: Node, depth: int, needs_decision: bool) -> NodeEntry:
    spec, note = node.spec, node.block.why if node.block else node.hold or node.error
    if node.effect:
        note = "Running the last checks." if node.phase == "closing" else f'Running "{node.effect.provider}".'
    elif any(child.error == note for child in node.children if child.status == "failed"):
        note = None
    facts: dict[str, Any] = {
        "role": getattr(spec, "role", None),
        "action": getattr(spec, "action", None),
        "floating": node.blueprint.edge == "floatingNodes",
        "retryCount": node.retries,
        "branch": node.branch,
        "dispatchId": node.dispatch and node.dispatch.id,
        "blocked": node.block is not None,
        "needsDecision": needs_decision,
        "waived": node.waived,
        "basis": basis_of(run, node),
        "note": note and clip(note, 240),
        "cause": node.cause and clip(node.cause, 240),
        "awaitsReview": node.hold and not node.effect and _asks_for_review(run, node, node.blueprint.clauses),
    }
    entry: Any = {"id": node.id, "type": spec.type, "status": node.status, "depth": depth}
    entry.update((key, value) for key, value in facts.items() if value)
    if spec.type == "loop":
        entry.update(round=node.round, maxIterations=spec.max_iterations)
    return entry  # type: ignore[no-any-return]
