"""Holds a run to its folder: work that was done anywhere else is never taken for the run's."""

from collections.abc import Callable

from stretto_hookspecs import StrettoError

from ..artifacts import copies
from ..machine.run import Run
from ..registry import requests
from ..registry.workspaces import other_folder, workspace_of
from ..store.ledger import Transaction
from ..store.scope import RunScope


def check_caller(tx: Transaction, run: Run) -> None:
    """From the project's own folder any run can be served, since its prompts name the folder to work in."""
    here = None if tx.caller.dispatch else other_folder(tx, tx.caller.folder)
    if here and here != run.own_folder:
        raise StrettoError(
            "other_worktree",
            f"This call comes from {here}, but the checks of {run.id} run in {run.source} and would not see what is "
            "changed here. Do its work there, in a session started there; or start a run of its own here.",
        )


def notice_move(scope: RunScope) -> bool:
    """Keep a request open for as long as the folder has left the run's position, as when its branch is switched.

    Returns whether that has changed anything.
    """
    run, tx = scope.run, scope.tx
    if run.position is None or not run.is_open:
        return False
    workspace, before = workspace_of(tx, run), run.displaced
    cause = workspace.displacement()
    summary = cause and f"{cause} {run.id} waits until that is undone. Confirm to go on with the code as it is now."
    if run.displaced and run.displaced.summary != summary:
        requests.withdraw(tx, run.displaced)
    if summary and not run.displaced:
        requests.open(tx, "moved", summary, {"position": workspace.position()}, run)
    return run.displaced is not before


def check_not_moved(scope: RunScope) -> None:
    if request := scope.run.displaced:
        way_on = f" The person does that with {requests.how_to_settle(scope.tx.name, request)}."
        raise StrettoError(
            "folder_moved", request.summary + (way_on if request.status == "open" else " They declined.")
        )


def hand_folder_on(scope: RunScope) -> None:
    """A run that gave way to this one, and had changed nothing, starts from what this one has left.

    It is done before the commit, since from then on that run may write, and its work must not become its start.
    """
    tx, run = scope.tx, scope.run
    if not (run.folder and run.definition.works_on_source):
        return
    for other in tx.project.open_in(run.own_folder):
        if not _wrote_since(other, run.started_at):
            waiting = workspace_of(tx, other)
            if (start := waiting.kept("start")) is not None and start == workspace_of(tx, run).kept("start"):
                waiting.snapshot("start")
                copies.complete_snapshot(tx, other, waiting, "start")


def _wrote_since(run: Run, time: int) -> bool:
    """A task that was under way when the other run came does not stop for it."""
    return any(attempt.writes != [] and not 0 < attempt.ended_at <= time for attempt in run.attempts.values())


def after_abort(scope: RunScope) -> Callable[[], None]:
    """The call that gives the run's folder up. It is made after the commit, which may start another run there."""
    run, project, workspace = scope.run, scope.tx.project, workspace_of(scope.tx, scope.run)
    return lambda: None if project.open_in(run.own_folder) else workspace.give_up_folder()
