"""Sending a run back."""

from collections.abc import Iterator
from typing import NotRequired

from pydantic import Field

from stretto_hookspecs import StrettoError, listing
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import Settings

from .. import artifacts
from ..machine.nodes import Node
from ..machine.run import Run
from ..packs.catalog import Pack
from ..packs.format import CODE_APPROVED, ArtifactCondition
from ..registry import overrides
from ..runs import adoption, dispatches
from ..store.scope import RunScope
from .call import ADMIN, CoreCall, InRun, Moved, Note, Operations, onward

operations = Operations()


class Rewind(InRun):
    node_id: str
    comment: Note | None = Field(None, description="Told to the tasks that are done again")
    reload_pack: bool = Field(False, description="Take the pack's files as they are now")


class Rewound(Moved):
    nodeId: str
    warnings: NotRequired[list[str]]


@operations.add("person", ADMIN)
def run_rewind(call: CoreCall, args: Rewind) -> Rewound:
    """Send a run back to a node that it has reached, with today's agents and models. No history or file is deleted."""
    with call.run(args.project_name, args.context) as scope:
        tx, run, machine = scope.tx, scope.run, scope.machine
        node, roles = _target(scope, args.node_id), overrides.for_new_run(tx)["roles"]
        edited, warnings = _edited_pack(scope, args.reload_pack)
        settings: Settings = {**tx.project.settings, "roles": roles}
        scope.emit(events.RunRewound, node=node.id, comment=args.comment, settings=settings)
        if not run.is_open:
            _reopen(scope)
        why = f"The person sent the run back to here{f', and says: {args.comment}' if args.comment else '.'}"
        # Restarting a failed run may already have reset the node, or the `each` list that it was made from.
        if run.nodes.get(node.id) is node and node.status != "pending":
            machine.redo(node, 0, why)
        for key in _reviewed_at(run, node):
            artifacts.ask_again(scope, key)
        if edited and (obstacle := adoption.adopt(scope, edited)):
            raise StrettoError("invalid_pack", f"The run cannot take the edited pack: {obstacle} Rewind further back.")
        result = Rewound(nodeId=node.id, context=run.id, nextAction=onward(scope))
        if warnings:
            result["warnings"] = warnings
        return result


def _target(scope: RunScope, node_id: str) -> Node:
    run, project = scope.run, scope.tx.project
    node = dispatches.find_node(run, node_id)
    if not run.is_open and project.is_superseded(run):
        raise StrettoError("run_ended", f"A later iteration has taken the place of {run.id}. Rewind that one.")
    if run.amendments:
        raise StrettoError("amendment_pending", f"Review the amendment to {listing(run.amendments)} first.")
    if node in run.floating or node.status == "pending" or (node.status == "skipped" and not node.waived):
        reached = (other.id for other in run.root.walk() if other.status not in ("pending", "skipped"))
        raise StrettoError("not_ready", f'The run did not pass "{node.id}". It has reached: {listing(reached)}.')
    return node


def _reviewed_at(run: Run, node: Node) -> Iterator[str]:
    for clause in node.blueprint.leaves():
        if clause.spec.type == CODE_APPROVED:
            yield run.definition.code
        elif isinstance(clause.spec, ArtifactCondition) and clause.spec.type == "artifact_approved":
            yield from run.keys_of(clause.spec.artifact, node) or ()


def _edited_pack(scope: RunScope, is_wanted: bool) -> tuple[Pack | None, list[str]]:
    """An agent could have edited the pack, so an edit is taken only when the person asks for that."""
    pack, faults = adoption.latest(scope.tx, scope.run)
    if pack is None and is_wanted:
        raise StrettoError("invalid_pack", f"The pack does not load now: {faults[0]} Mend it, or keep the run's own.")
    if pack is None or not adoption.is_edit_of(scope.tx, scope.run, pack):
        return None, []
    return (pack, []) if is_wanted else (None, ["The pack has been edited since. The run keeps it as it was."])


def _reopen(scope: RunScope) -> None:
    run = scope.run
    if run.root.status == "completed":
        scope.emit(events.RunRetried)
        if run.issue:
            scope.emit_as_engine(events.IssueUpdated, issue=run.issue, status="open", resolvedBy=None)
    else:
        scope.machine.retry_run()
        scope.machine.drain()
    scope.was_open = True
