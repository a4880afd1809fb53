"""Starting iterations and patches."""

from typing import Annotated, NotRequired

from pydantic import Field

from stretto_hookspecs import Caller, StrettoError, WorkRequest, WorkspaceRequest, listing, quoted
from stretto_hookspecs import event_types as events

from ..common import limits
from ..common.models import Masked
from ..machine.run import Run
from ..packs.catalog import Pack
from ..registry import overrides
from ..registry.runs import next_run, start_run
from ..registry.workspaces import open_workspace
from ..runs import baselines, evaluator
from ..store.ledger import Transaction
from ..work.context import WorkContext
from .call import CoreCall, InProject, Moved, NeedsPerson, Operations, onward
from .issues import find_issue
from .settings import override_warnings

operations = Operations()

Request = Annotated[str, Field(max_length=limits.REQUEST_CHARACTERS), Masked]


class IterationStart(InProject):
    request: Request = Field("", description="What the user wants, in their words")
    workflow: str | None = None
    force: bool = Field(False, description="Abandon the open one; the person must confirm")


class PatchStart(InProject):
    description: Request = ""
    issue_id: str | None = None
    workflow: str | None = None


class Started(Moved):
    workflow: str
    warnings: NotRequired[list[str]]


@operations.add()
def iteration_start(call: CoreCall, args: IterationStart) -> Started:
    """Start a new iteration of the workflow."""

    def unfinished(tx: Transaction) -> Run | None:
        run = tx.project.latest("iteration")
        if not (run and run.is_open):
            return None
        call.enter(tx, run)
        if not args.force:
            active = listing(
                (node.id for node in run.nodes.values() if node.status == "active" and not node.children), 5
            )
            raise StrettoError(
                "run_open",
                f"{run.id} is not finished (active: {active}). Go on with it, start a patch, or have a person "
                "abandon it with force (`stretto start --force`).",
            )
        if not call.is_person:
            raise NeedsPerson(f"abandon {run.id} and start a new iteration of {args.workflow or tx.project.workflow}")
        return run

    with call.project(args.project_name) as tx:
        call.check_folder(tx)
        abandoned = unfinished(tx)
        workflow, known = args.workflow or tx.project.workflow, baselines.inherited(tx, abandoned)
    pack = call.catalog.load(workflow)
    taken, warnings = _take_baselines(call, tx, pack, "iteration", known)
    with call.project(args.project_name) as tx:
        if abandoned := unfinished(tx):
            scope = call.enter(tx, abandoned)
            scope.emit(events.RunDecided, choice="abort", node=None, comment="A new iteration was forced.")
            scope.machine.abort()
            evaluator.settle(scope)
        return _start(call, tx, pack, "iteration", args.request, taken, warnings)


@operations.add()
def patch_start(call: CoreCall, args: PatchStart) -> Started:
    """Start a short run for a small fix. It closes its issue when it completes."""
    with call.project(args.project_name) as tx:
        call.check_folder(tx)
        base = tx.project.latest("iteration")
        if base is None:
            raise StrettoError("no_run", "A patch mends an iteration, and there is none yet.", then="iteration_start")
        paused = next((run for run in tx.project.open_runs.values() if run.paused), None)
        if paused and not call.is_person:
            call.enter(tx, paused)
            raise StrettoError("paused", f"The person has paused {paused.id}. Nothing starts until they resume it.")
        if (rejected := _rejected(base)) and not call.is_person:
            call.enter(tx, base)
            raise NeedsPerson(
                f"start a patch although {listing(rejected)} of {base.id} was rejected: {quoted(args.description, 300)}"
            )
        issue = find_issue(tx, args.issue_id) if args.issue_id else None
        about = [args.description, f"{issue.id}: {issue.title}\n{issue.description}" if issue else ""]
        known = baselines.inherited(tx, None)
    pack = call.catalog.load(args.workflow or base.definition.source["name"])
    taken, warnings = _take_baselines(call, tx, pack, "patch", known)
    with call.project(args.project_name) as tx:
        return _start(call, tx, pack, "patch", "\n\n".join(filter(None, about)), taken, warnings, args.issue_id or None)


def _rejected(run: Run) -> list[str]:
    """The artifacts whose last verdict was a rejection, other than of an amendment. A patch would get round that."""
    if run.root.status == "completed":
        return []
    verdicts = {
        key: [
            r.verdict
            for r in artifact.revisions
            if r.verdict == "approved" or (r.verdict == "rejected" and not r.amendment)
        ]
        for key, artifact in run.artifacts.items()
    }
    return [key for key, given in verdicts.items() if given[-1:] == ["rejected"]]


def _take_baselines(
    call: CoreCall, ended: Transaction, pack: Pack, kind: str, known: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """The baselines, and any warning about the snapshot. It can be slow, so no transaction is open."""
    project = ended.project
    if project.folder is None:
        _check_needs_no_folder(pack)
        return {}, []  # A worker takes the baselines later, from the code that the run started from.
    context = next_run(ended, kind)[0]
    workspace = open_workspace(call.ledger, WorkspaceRequest(project.source, call.data_dir, project.name, context))
    warning = workspace.snapshot("start") if pack.definition.works_on_source else None
    work = WorkContext(call.services, Caller(), project.name, workspace)
    taken = {
        condition.name: baselines.take(
            condition, WorkRequest(**work.request_fields(context, "", params, project.settings))
        )
        for condition, params in baselines.conditions_of(pack, kind)
        if condition.name not in known and not condition.slow_baseline
    }
    kept = known | {name: baseline for name, baseline in taken.items() if baseline != "null"}
    return kept, [warning] if warning else []


def _check_needs_no_folder(pack: Pack) -> None:
    specs = pack.definition.artifacts.items()
    if in_source := [name for name, spec in specs if spec.unmanaged or spec.output.startswith("{project}")]:
        raise StrettoError(
            "invalid_pack",
            f"A remote project has no one folder, so its artifacts cannot be unmanaged or lie in {{project}}, as "
            f"{listing(in_source)} would. Change that in the pack, or choose another workflow.",
        )


def _start(
    call: CoreCall,
    tx: Transaction,
    pack: Pack,
    kind: str,
    request: str,
    taken: dict[str, str],
    warnings: list[str],
    issue: str | None = None,
) -> Started:
    run = start_run(tx, pack, kind, next_run(tx, kind)[1], request, overrides.for_new_run(tx), taken, issue)
    overrides.notice_edit(tx)
    scope = call.enter(tx, run)
    baselines.request_slow(scope)
    scope.machine.start(scope.run.root)
    result = Started(workflow=pack.definition.source["name"], context=scope.run.id, nextAction=onward(scope))
    if warnings := [*warnings, *override_warnings(tx, pack)]:
        result["warnings"] = warnings
    return result
