"""Starting iterations and patches."""

import sys
from typing import Annotated, NotRequired

from pydantic import Field

from stretto_hookspecs import Caller, Condition, StrettoError, WorkRequest

from .. import limits
from ..hosting.providers import describe
from ..models import Masked
from ..names import is_remote
from ..packs.catalog import Pack
from ..runs import overrides, referee, remotes
from ..state.records import Settings
from ..state.run import Run
from ..storage.ledger import Transaction
from ..text import canonical, listing
from .call import CoreCall, InProject, Moved, NeedsPerson, Operations, onward
from .issues import find_issue
from .projects import override_warnings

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
        abandoned = unfinished(tx)
        workflow = args.workflow or tx.project.workflow
    pack = call.runtime.catalog.load(workflow)
    baselines = _take_baselines(call, tx, pack, "iteration", abandoned)
    with call.project(args.project_name) as tx:
        if abandoned := unfinished(tx):
            scope = call.enter(tx, abandoned)
            scope.emit("run.decided", {"choice": "abort", "node": None, "comment": "A new iteration was forced."})
            scope.machine.abort()
            referee.settle(scope)
        return _start(call, tx, pack, "iteration", args.request, baselines)


@operations.add()
def patch_start(call: CoreCall, args: PatchStart) -> Started:
    """Start a short run for a small fix. It closes its issue when it completes."""
    with call.project(args.project_name) as tx:
        base = tx.project.latest("iteration")
        if base is None:
            raise StrettoError("no_run", "A patch mends an iteration, and there is none yet. Call iteration_start.")
        paused = next((run for run in tx.project.open_runs.values() if run.paused), None)
        if paused and not call.is_person:
            call.enter(tx, paused)
            raise StrettoError("paused", f"The person has paused {paused.id}. Nothing starts until they resume it.")
        issue = find_issue(tx, args.issue_id) if args.issue_id else None
        about = [args.description, f"{issue.id}: {issue.title}\n{issue.description}" if issue else ""]
    pack = call.runtime.catalog.load(args.workflow or base.definition.source["name"])
    baselines = _take_baselines(call, tx, pack, "patch")
    with call.project(args.project_name) as tx:
        return _start(call, tx, pack, "patch", "\n\n".join(filter(None, about)), baselines, args.issue_id or None)


def _next_run(tx: Transaction, kind: str) -> tuple[str, int]:
    number = previous.number + 1 if (previous := tx.project.latest(kind)) else 1
    return _context(kind, number), number


def _context(kind: str, number: int) -> str:
    return f"{'iter' if kind == 'iteration' else 'patch'}-{number}"


def _take_baselines(
    call: CoreCall, ended: Transaction, pack: Pack, kind: str, abandoned: Run | None = None
) -> dict[str, str]:
    """What conditions want kept from the start of the run. It can be slow, so no transaction is open."""
    from ..effects.work import LentWork

    # Starting another run must not turn what an unfinished one has changed into the starting point.
    project = ended.project
    baselines: dict[str, str] = {}
    if is_remote(project.folder):
        remotes.check_pack_fits(pack.definition)
        return baselines  # A worker takes them from the commit that the run started from.
    for run in (project.last_ended, *project.open_runs.values()):
        if run and run is not abandoned and run.root.status in ("active", "failed"):
            baselines.update({name: ended.blob(key) for name, key in run.baselines.items() if name not in baselines})
    for provider, params in pack.work_in(pack.definition.tree_for(kind)):
        if isinstance(provider, Condition) and provider.name not in baselines:
            work = LentWork(call.runtime, ended.name, ended.project.folder, Caller())
            request = WorkRequest(**work.request_fields(_next_run(ended, kind)[0], "", params, ended.project.settings))
            try:
                baselines[provider.name] = canonical(provider.baseline(request))
            except Exception as error:
                message = (
                    f'The condition "{provider.name}" could not prepare: {describe(error)}. Mend that and try again.'
                )
                raise StrettoError("plugin_failed", message) from error
    return {name: baseline for name, baseline in baselines.items() if baseline != "null"}


def _start(
    call: CoreCall,
    tx: Transaction,
    pack: Pack,
    kind: str,
    request: str,
    baselines: dict[str, str],
    issue: str | None = None,
) -> Started:
    run = start_run(tx, pack, kind, _next_run(tx, kind)[1], request, overrides.for_new_run(tx), baselines, issue)
    overrides.notice_edit(tx)
    scope = call.enter(tx, run)
    scope.machine.start(scope.run.root)
    result = Started(workflow=pack.definition.source["name"], context=scope.run.id, nextAction=onward(scope))
    if warnings := override_warnings(tx, pack):
        result["warnings"] = warnings
    return result


def start_run(
    tx: Transaction,
    pack: Pack,
    kind: str,
    number: int,
    request: str,
    settings: Settings,
    baselines: dict[str, str],
    issue: str | None,
) -> Run:
    context, base = _context(kind, number), tx.project.latest("iteration") if kind == "patch" else None
    tx.ledger.catalog.pin(pack)
    started = {
        "kind": kind,
        "number": number,
        "request": request,
        "issue": issue,
        "base": base and base.id,
        "folder": tx.project.folder,
        "workflow": pack.definition.source["name"],
        "settings": settings,
        "pack": tx.put_blob(pack.stored),
        "baselines": {name: tx.put_blob(baseline) for name, baseline in baselines.items()},
    }
    if tx.ledger.is_networked:
        started["python"] = sys.executable
    tx.emit(context, "run.started", started)
    return tx.project.runs[context]
