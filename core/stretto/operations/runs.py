"""Starting iterations and patches."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import Field

from stretto_hookspecs import StrettoError, listing, quoted
from stretto_hookspecs import event_types as events

from ..common import limits
from ..common.models import Masked
from ..common.secrets import HOLDS_SECRET
from ..machine.run import Run
from ..packs.catalog import Pack
from ..packs.params import check_complete
from ..registry import overrides, repository
from ..registry.projects import check_run_open, find_run
from ..registry.runs import Outset, base_iteration, check_issue_free, next_run, start_run
from ..registry.workspaces import other_folder
from ..runs import baselines, evaluator
from ..store.ledger import Transaction
from ..work.outset import OutsetPlan
from ..work.turns import Turn, take_turn
from .call import CoreCall, InProject, NeedsPerson, Operations, onward
from .handing import Handed, hand_on
from .issues import find_issue
from .settings import override_warnings

operations = Operations()

Request = Annotated[str, Field(max_length=limits.REQUEST_CHARACTERS), Masked]
_NO_REQUEST = "The run has no request, so its agents are not told what to change. Tell them, or start one that has."


class Start(InProject):
    workflow: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    next: bool = False
    worktree: bool = False
    #: Another working copy of the project, which exists. By default, the one that the caller is in.
    folder: str | None = None


class IterationStart(Start):
    request: Request = Field("", description="In the user's words")
    force: bool = Field(False, description="Ask to abandon the open one")
    replaces: str | None = Field(None, description="An outgrown run")


class PatchStart(Start):
    description: Request = ""
    issue_id: str | None = None


class Started(Handed):
    workflow: str
    #: The folder to work in.
    dir: str
    warnings: NotRequired[list[str]]


@operations.add()
def iteration_start(call: CoreCall, args: IterationStart) -> Started:
    """Start a run. workflow: fix for a bug, dev for a feature."""
    with call.project(args.project_name) as tx:
        ending = f"end {quoted(args.replaces)} and carry its work on" if args.replaces else "abandon the open iteration"
        pack = _load(call, tx, args, None, ending if args.replaces or args.force else None)
    with _turn(call, args, pack, "iteration") as turn:
        with call.project(args.project_name) as tx:
            folder, leaving = _room_for_iteration(call, tx, args, pack)
            plan = OutsetPlan(tx, turn, "iteration", folder, leaving, carries_on=bool(args.replaces))
        outset = plan.carry_out(call.services, pack, args.worktree and not args.replaces)
        with call.project(args.project_name) as tx:
            request, issue = args.request, None
            if leaving := _room_for_iteration(call, tx, args, pack)[1]:
                if args.replaces:
                    request, issue = request or leaving.request, leaving.issue
                _abandon(call, tx, leaving, "A larger run has taken its work over." if args.replaces else None)
            started = _start(call, tx, pack, "iteration", request, outset, issue)
    if args.next:
        hand_on(call, args.project_name, started)
    return started


def _room_for_iteration(
    call: CoreCall, tx: Transaction, args: IterationStart, pack: Pack
) -> tuple[str | None, Run | None]:
    """The folder of its own that exists for it, if any, and the open run that must end for it."""
    smaller = _outgrown(call, tx, args.replaces, pack) if args.replaces else None
    folder = smaller.own_folder if smaller else _folder(tx, args)
    needs_room = (smaller or not args.worktree) and (args.force or pack.definition.may_write_source)
    others = (run for run in reversed(tx.project.open_in(folder) if needs_room else ()) if run is not smaller)
    run = next((r for r in others if r.kind == "iteration" and (args.force or r.definition.may_write_source)), None)
    if run is None:
        return folder, smaller
    call.enter(tx, run)
    if smaller or not args.force:
        active = listing((node.id for node in run.nodes.values() if node.status == "active" and not node.children), 5)
        beside = "" if smaller else "start this one beside it with worktree, "
        raise StrettoError(
            "run_open",
            f"{run.id} is not finished (active: {active}). Go on with it, {beside}start a patch, or have a person "
            "abandon it with force (`stretto start --force`).",
        )
    if not call.is_person:
        raise NeedsPerson(f"abandon {run.id} and start a new iteration of {pack.definition.source['name']}")
    return folder, run


def _outgrown(call: CoreCall, tx: Transaction, context: str, pack: Pack) -> Run:
    """An agent may take work only to a workflow that asks more of it, and never past a person's no."""
    run, name = find_run(tx, context), pack.definition.source["name"]
    call.enter(tx, run)
    check_run_open(run)
    if run.folder is None:
        raise StrettoError("invalid_arguments", f"{run.id} has a branch to itself. Finish it, and then start another.")
    workflow = run.definition.workflow
    for_patch = [run.definition.source["name"], *workflow.patch_moves_up_to] if run.kind == "patch" else []
    # The team's own version of a larger workflow is one too.
    bases = pack.definition.source.get("bases", ()) if name == Path(tx.project.workflow).name else ()
    is_larger = not {name, *(base["name"] for base in bases)}.isdisjoint((*workflow.moves_up_to, *for_patch))
    if not call.is_person and (not is_larger or run.is_held or run.blocked or _rejected(run)):
        raise NeedsPerson(f"end {run.id} and carry its work on in a new iteration of {name}")
    return run


def _abandon(call: CoreCall, tx: Transaction, run: Run, why: str | None) -> None:
    scope = call.enter(tx, run)
    scope.emit(events.RunDecided, choice="abort", node=None, comment=why or "A new iteration was forced.")
    scope.machine.abort()
    evaluator.settle(scope)


@operations.add()
def patch_start(call: CoreCall, args: PatchStart) -> Started:
    """Start a short run for a typo or a tweak."""
    with call.project(args.project_name) as tx:
        folder = _folder(tx, args)
        base = base_iteration(tx, folder)
        paused = next((run for run in tx.project.open_runs.values() if run.paused), None)
        if paused and not call.is_person:
            call.enter(tx, paused)
            raise StrettoError("paused", f"The person has paused {paused.id}. Nothing starts until they resume it.")
        asking = None
        for run in () if call.is_person else filter(None, (*tx.project.open_in(folder), base)):
            if rejected := _rejected(run):
                call.enter(tx, run)
                what = quoted(args.description, 300)
                asking = f"start a patch although {listing(rejected)} of {run.id} was rejected: {what}"
        issue = find_issue(tx, args.issue_id) if args.issue_id else None
        check_issue_free(tx.project, issue.id if issue else None)
        about = [args.description, f"{issue.id}: {issue.title}\n{issue.description}" if issue else ""]
        last = base.definition.source["name"] if base else None
        is_other = last != Path(tx.project.workflow).name and last in call.catalog.folders(repository.packs(tx))
        pack = _load(call, tx, args, last if is_other else None, asking)
        if asking:
            raise NeedsPerson(asking)
    with _turn(call, args, pack, "patch") as turn:
        with call.project(args.project_name) as tx:
            plan = OutsetPlan(tx, turn, "patch", folder, None, carries_on=False)
        outset = plan.carry_out(call.services, pack, args.worktree)
        with call.project(args.project_name) as tx:
            started = _start(call, tx, pack, "patch", "\n\n".join(filter(None, about)), outset, args.issue_id or None)
    if args.next:
        hand_on(call, args.project_name, started)
    return started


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


def _load(call: CoreCall, tx: Transaction, args: Start, default: str | None, also: str | None) -> Pack:
    """A confirmed request is run as the person's own, so it must name all that takes a person, `also` included."""
    if key := overrides.secret_in({"params": args.params}, {}):
        raise StrettoError("invalid_arguments", f"{key} {HOLDS_SECRET}, and start again.")
    repository.notice(tx)
    tx.keep()
    workflow = repository.name_workflow(tx, tx.project.source, args.workflow) if args.workflow else default
    if workflow and not (args.workflow and call.is_person) and _sheds_rules(tx, workflow, isinstance(args, PatchStart)):
        workflow, call.arguments = None, args.model_copy(update={"workflow": None})
    pack = repository.load_pack(tx, workflow, args.params)
    check_complete(source := pack.definition.source, args.params)
    if args.params and not call.is_person:
        # An agent may say what the work is about, but not move a threshold that a gate goes by.
        standing = repository.load_pack(tx, workflow).definition.source["params"]
        moved = {
            name: source["params"][name]
            for name in source["ruling"]
            if standing[name] not in (None, source["params"][name])
        }
        if moved:
            summary = f"start {source['name']} with {quoted(moved, 2000)}"
            raise NeedsPerson(f"{summary}, and {also}" if also else summary)
    return pack


def _sheds_rules(tx: Transaction, workflow: str, is_patch: bool) -> bool:
    """Asking for `dev` must not drop what the project has added to it, nor another pack's patch its own."""
    own, bases = repository.packs(tx), repository.lineage(tx)[1:]
    if tx.ledger.catalog.folders(own).get(workflow) in bases:
        return True
    leaves_team = is_patch and workflow not in own and (bases or tx.project.workflow in own)
    return bool(leaves_team and repository.load_pack(tx).definition.workflow.patch_root)


def _folder(tx: Transaction, args: Start) -> str | None:
    if args.folder is None:
        return None if args.worktree else other_folder(tx, tx.caller.folder)
    if args.worktree or tx.caller.scope is not None or not Path(args.folder).is_absolute():
        raise StrettoError("invalid_path", "Give either worktree, or as folder an absolute path on this machine.")
    folder = other_folder(tx, args.folder)
    if folder is None and Path(args.folder).resolve() != Path(tx.project.source):
        raise StrettoError(
            "invalid_path",
            f"{quoted(args.folder, 300)} is no worktree of {tx.project.source}. Give one, or ask for a new worktree.",
        )
    return folder


def _turn(call: CoreCall, args: Start, pack: Pack, kind: str) -> AbstractContextManager[Turn]:
    return take_turn(call.data_dir, args.project_name, kind, bool(args.worktree or pack.definition.works_on_source))


def _start(
    call: CoreCall, tx: Transaction, pack: Pack, kind: str, request: str, outset: Outset, issue: str | None
) -> Started:
    number = max(outset.number, next_run(tx, kind)[1])
    if number != outset.number and tx.project.folder and pack.definition.works_on_source:
        # Its first snapshot was taken under the id that the other run now has.
        raise StrettoError("store_busy", "Another run began at the same moment. Nothing was started; start again.")
    check_issue_free(tx.project, issue)
    run = start_run(tx, pack, kind, number, request, overrides.for_new_run(tx), issue, outset)
    overrides.notice_edit(tx)
    scope = call.enter(tx, run)
    if outset.needs_setup:
        id = run.next_effect_id()
        scope.emit_as_engine(
            events.EffectRequested, node=run.root.id, effect=id, kind="setup", provider="setup", params={}
        )
    baselines.request_slow(scope)
    scope.machine.start(run.root)
    result = Started(workflow=pack.definition.source["name"], dir=run.source, context=run.id, nextAction=onward(scope))
    is_aimless = not request.strip() and pack.definition.works_on_source
    notes = [repository.notice(tx), _NO_REQUEST if is_aimless else None]
    if warnings := [*outset.warnings, *override_warnings(run), *filter(None, notes)]:
        result["warnings"] = warnings
    return result
