"""A report on a dispatch, whether an assistant makes it or the engine does for an agent that it launched."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from types import MappingProxyType
from typing import NamedTuple

from stretto_hookspecs import ChangedFile, Landing, StrettoError, is_never_source
from stretto_hookspecs import event_types as events

from ..artifacts import copies
from ..machine.records import Dispatch, label_before
from ..machine.run import Run
from ..registry import requests
from ..registry.workspaces import place_of, workspace_of
from ..runs import boundaries, code, dispatches, outputs
from ..runs.dispatches import task_of
from ..store.scope import RunScope
from .context import Services
from .node_hooks import HookActions
from .preparation import OffLimits
from .source_tree import differences


class Report(NamedTuple):
    #: "running", "completed", "failed" or "cancelled".
    status: str
    note: str | None = None
    question: str | None = None
    agent_session_id: str | None = None
    agent_type: str | None = None
    label: str | None = None
    #: Artifact id → content.
    outputs: Mapping[str, str] = MappingProxyType({})
    #: With "failed": the fault is with the task that its `sendBack` names.
    sends_back: bool = False


class Inspection:
    """What a task has changed. It is made in one transaction, runs outside it, and lands in another."""

    def __init__(self, scope: RunScope, dispatch: Dispatch, status: str) -> None:
        self._watch = dispatch.watch if status == "completed" else None
        self._before = self._watch and self._watch.manifest and scope.tx.blob(self._watch.manifest)
        self._shared = workspace_of(scope.tx, scope.run) if _leaves_edits(scope.run, dispatch, status) else None
        self._label = dispatch.id
        self._off_limits = OffLimits(scope, dispatch)
        self._place = place_of(scope.tx, scope.run, dispatch)
        self._title = f"{dispatch.node.id} ({dispatch.role}, {dispatch.id})"
        self._version, self._conflicts = scope.run.version, dispatch.conflicts
        self._in_folder: Mapping[str, str | None] = {}
        self._in_place: Mapping[str, str | None] = {}
        self._changes: Sequence[ChangedFile] | None = None

    def run(self) -> None:
        if self._shared:  # Once the report is committed, the next task may write and a check may read this.
            self._shared.snapshot(self._label)
            self._changes = self._shared.changes("start", self._label)
        if self._before:
            self._in_folder = differences(json.loads(self._before), self._off_limits.hashes())
        if self._place:
            self._in_place = self._place.inspect(self._title, self._version, self._conflicts)

    def is_stale(self, run: Run) -> bool:
        return bool(self._in_place) and run.version != self._version

    def check(self, scope: RunScope, dispatch: Dispatch) -> None:
        in_folder, in_place = (
            {path: id for path, id in found.items() if not is_never_source(path)}
            for found in (self._in_folder, self._in_place)
        )
        if self._watch:
            boundaries.check(scope, dispatch, in_folder, in_place)

    def land(self, scope: RunScope, dispatch: Dispatch) -> Landing | None:
        """Land the task's changes. The transaction's lock keeps two landings from overlapping."""
        if self._shared:
            code.record_change(scope, self._changes)
            copies.complete_snapshot(scope.tx, scope.run, self._shared, dispatch.id)
        if not (self._place and scope.run.takes_snapshots):
            return self._place.land() if self._place else None
        workspace = workspace_of(scope.tx, scope.run)
        workspace.snapshot(label_before(dispatch.id))
        landing = self._place.land()
        workspace.snapshot(dispatch.id)
        copies.complete_snapshot(scope.tx, scope.run, workspace, dispatch.id)
        return landing


@contextmanager
def inspected(
    open_run: Callable[[], AbstractContextManager[RunScope]], dispatch_id: str, report: Report
) -> Iterator[tuple[RunScope, Dispatch, Inspection | None]]:
    """The transaction in which to record a report. The task's changes are kept and looked at before it."""
    inspection = None
    while True:
        with open_run() as scope:
            dispatch = scope.tx.project.dispatches[dispatch_id]
            is_watched = dispatch.watch and report.status == "completed"
            if not (dispatch.is_open and (is_watched or _leaves_edits(scope.run, dispatch, report.status))):
                yield scope, dispatch, None
                return
            if inspection and not inspection.is_stale(scope.run):
                yield scope, dispatch, inspection
                return
            if is_at_a_worker(scope.run, dispatch) and not scope.tx.caller.dispatch:
                raise at_a_worker(dispatch)
            if is_watched:
                given = outputs.resolve(scope.run, dispatch, report.outputs)
                dispatches.check_can_end(scope, dispatch, report.status, [one.key for one in given if one.is_whole])
            inspection = Inspection(scope, dispatch, report.status)
        inspection.run()


def _leaves_edits(run: Run, dispatch: Dispatch, status: str) -> bool:
    """In the shared folder a task that fails does too. A place of its own has its snapshots as it lands."""
    return run.takes_snapshots and dispatch.place is None and status != "running"


def record(scope: RunScope, dispatch: Dispatch, report: Report, inspection: Inspection | None) -> None:
    given = outputs.resolve(scope.run, dispatch, report.outputs)
    is_over = not (dispatch.is_open or dispatch.withdrawn) and report.status == dispatch.status
    if is_over and outputs.are_saved(scope.run, given):
        return  # The same report again.
    dispatches.check_open(dispatch)
    question, asked = (report.question or "").strip(), dispatch.node.request
    if question and report.status != "running":
        raise StrettoError("invalid_arguments", "A question holds its task open. Ask it with the status left out.")
    if question and asked and asked.summary != question:
        raise StrettoError("question_open", f"{asked.id} has not been answered yet. Ask again after that.")
    if report.sends_back and not task_of(dispatch.node).send_back:
        raise StrettoError("invalid_arguments", "This task cannot send work back. Ask a question, or report it failed.")
    if report.sends_back and not (report.note or "").strip():
        raise StrettoError("invalid_arguments", "Say in note what is wrong, and report again.")
    dispatches.take_in_edits(scope, dispatch, [one.key for one in given])
    if report.status != "running":
        dispatches.check_can_end(scope, dispatch, report.status, [one.key for one in given if one.is_whole])
    if inspection:
        inspection.check(scope, dispatch)
    # The checks above commit what they find even if they refuse, so the outputs are saved only now.
    outputs.save(scope, given)
    landing = inspection.land(scope, dispatch) if inspection else None
    if report.agent_session_id:
        dispatches.link_session(scope, dispatch, report.agent_session_id, report.agent_type, report.label)
    if report.sends_back:
        dispatches.send_back(scope, dispatch, report.note or "")
    elif report.status != "running":
        dispatches.end_dispatch(scope, dispatch, report.status, report.note, landing)
    elif dispatch.status == "dispatched":
        scope.emit(events.DispatchRunning, dispatch=dispatch.id, agentType=report.agent_type, note=report.note)
    if question:
        requests.open(scope.tx, "question", question, {}, scope.run, dispatch.node)


def after_complete(services: Services, scope: RunScope, dispatch: Dispatch, status: str) -> Callable[[], list[str]]:
    """To be made before the report is recorded, and called after its commit.

    It records what the run's change has gained with the commit, and gives what the node hook has to say.
    """
    run, hook = scope.run, task_of(dispatch.node).after_complete if status == "completed" else None
    is_shared = dispatch.place is None and status != "running"
    may_change = run.definition.works_on_source and (is_shared or status == "completed")
    if not (dispatch.is_open and (hook or may_change)):
        return list
    project, workspace = scope.tx.name, workspace_of(scope.tx, run)
    actions = HookActions(services, scope, dispatch.node, hook.actions if hook else [])

    def follow_up() -> list[str]:
        is_due = may_change and (copies.reach_source(scope.tx, run) or not _leaves_edits(run, dispatch, status))
        # A place that could not land has left no snapshot.
        if is_due and (changes := workspace.changes("start", dispatch.id if run.folder else "")) is not None:
            with services.ledger.transaction(project) as tx:
                if now := tx.project.runs.get(run.id):
                    code.record_change(RunScope(tx, now), changes)
        return [*(hook.inject if hook else ()), *actions.run()]

    return follow_up


def is_at_a_worker(run: Run, dispatch: Dispatch) -> bool:
    """Where there is no shared folder, a dispatch's place is on its worker's machine, out of anybody else's reach."""
    return run.folder is None and dispatch.place is not None


def at_a_worker(dispatch: Dispatch) -> StrettoError:
    return StrettoError(
        "role_busy", f"A worker has {dispatch.id}. Leave it to that, or have the driving stopped first."
    )
