"""Sending a run back."""

import shlex
from collections.abc import Callable, Collection, Iterator
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import Replaced, StrettoError, Workspace, listing
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import Settings

from .. import artifacts
from ..machine.nodes import Node
from ..machine.records import label_before
from ..machine.run import Run
from ..packs.catalog import Pack
from ..packs.format import CODE_APPROVED, ArtifactCondition
from ..registry import overrides
from ..registry.runs import check_issue_free
from ..registry.workspaces import workspace_of
from ..runs import adoption, attempts, code, dispatches
from ..store.scope import RunScope
from ..work import leases
from .call import ADMIN, CoreCall, InRun, Moved, Note, Operations, onward

operations = Operations()
_NAMED = 20


class Rewind(InRun):
    node_id: str
    comment: Note | None = Field(None, description="Told to the tasks that are done again")
    reload_pack: bool = Field(False, description="Take the pack's files as they are now")
    code: bool = Field(False, description="Also put the source back as it was before that node")


class BringBack(InRun):
    number: int = Field(description="Of the copy that a rewind kept")


class ReplacedCode(TypedDict):
    """`files` and `spared` name the first of them."""

    total: int
    files: list[str]
    #: They stay, since they were ignored then or are too large to keep.
    spared: list[str]
    #: The number under which what was replaced is kept, and the command that brings it back.
    copy: NotRequired[int]
    bringBack: NotRequired[str]


class Rewound(Moved):
    nodeId: str
    warnings: NotRequired[list[str]]
    code: NotRequired[ReplacedCode]


@operations.add("person", ADMIN)
def run_rewind(call: CoreCall, args: Rewind) -> Rewound:
    """Send a run back to a node that it has reached, with today's agents and models. No history is deleted."""
    with call.run(args.project_name, args.context) as scope:
        tx, run, machine = scope.tx, scope.run, scope.machine
        if args.code and call.caller.scope is not None:
            raise call.not_shared("putting the code back")
        node, roles = _target(scope, args.node_id), overrides.for_new_run(tx)["roles"]
        edited, warnings = _edited_pack(scope, args.reload_pack)
        undone = attempts.reset_with(run, node) if args.code else []
        spans = attempts.spans(run, undone) if args.code else None
        if spans:
            _check_folder_is_free(scope, undone)
        settings: Settings = {**tx.project.settings, "roles": roles}
        scope.emit(events.RunRewound, node=node.id, comment=args.comment, settings=settings)
        if not run.is_open:
            _reopen(scope)
        why = f"The person sent the run back to here{f', and says: {args.comment}' if args.comment else '.'}"
        why += " The code is back as it was before." if spans else ""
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
        if spans:  # Last, so that no refusal can follow the change of the folder.
            result["code"] = _replace_code(scope, undone, lambda workspace: workspace.undo(*spans))
        return result


@operations.add("person", ADMIN, shared=False)
def code_bring_back(call: CoreCall, args: BringBack) -> ReplacedCode:
    """Write the files again that a rewind of the code replaced. What this replaces is kept in turn."""
    with call.run(args.project_name, args.context) as scope:
        _check_folder_is_free(scope, scope.run.attempts)
        return _replace_code(scope, [], lambda workspace: workspace.bring_back(args.number))


def _check_folder_is_free(scope: RunScope, stopped: Collection[str]) -> None:
    """`stopped` are the attempts that must write nothing more."""
    run, tx = scope.run, scope.tx
    if run.folder is None:
        message = "A remote project has no folder to put back. Revert the commits on the run's branch."
        raise StrettoError("no_workspace", message)
    if run.position is not None and (cause := workspace_of(tx, run).displacement()):
        raise StrettoError("folder_moved", f"{cause} Switch back before the code is replaced.")
    if others := [
        other.id for other in tx.project.open_in(run.own_folder) if other is not run and other.takes_snapshots
    ]:
        raise StrettoError("role_busy", f"{listing(others)} works in the same folder. Let it end, or abort it, first.")
    leased = {id for id, lease in leases.read_all(tx).items() if not leases.has_lapsed(lease, tx.now)}
    for id, attempt in run.attempts.items():
        if id in stopped and id in leased and not (attempt.is_alone or attempt.ended_at):
            way_on = "Stop `stretto run`, or pause the run and let that finish; then try again."
            raise StrettoError("role_busy", f"{attempt.node} is being worked on, and may still write files. {way_on}")


def _replace_code(scope: RunScope, undone: list[str], write: Callable[[Workspace], Replaced]) -> ReplacedCode:
    run, tx = scope.run, scope.tx
    workspace, label = workspace_of(tx, run), f"replaced-{tx.seq}"
    workspace.snapshot(label_before(label))
    replaced = write(workspace)
    if run.is_open:  # An ended run's log stays as its receipt has it.
        workspace.snapshot(label)
        scope.emit(events.SourceReplaced, snapshot=label, undone=undone, copy=replaced.copy)
        code.record_change(scope, workspace.changes("start", label))
    files, spared = ([code.printable(path) for path in paths[:_NAMED]] for paths in (replaced.paths, replaced.spared))
    result = ReplacedCode(total=len(replaced.paths), files=files, spared=spared)
    if replaced.copy:
        words = ["stretto", "rewind", tx.name, "--bring-back", str(replaced.copy), "--context", run.id]
        result["copy"], result["bringBack"] = replaced.copy, shlex.join(words)
    return result


def _target(scope: RunScope, node_id: str) -> Node:
    run, project = scope.run, scope.tx.project
    node = dispatches.find_node(run, node_id)
    if not run.is_open and project.is_superseded(run):
        raise StrettoError("run_ended", f"A later iteration has taken the place of {run.id}. Rewind that one.")
    if not run.is_open:
        check_issue_free(project, run.issue)
    if run.amendments:
        raise StrettoError("amendment_pending", f"Review the amendment to {listing(run.amendments)} first.")
    if node in run.floating or node.status == "pending" or (node.status == "skipped" and not node.succeeded):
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
