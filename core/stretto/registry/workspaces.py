"""Opens the workspace that holds a project's or a run's code."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from stretto_hookspecs import Place, Workspace, WorkspaceRequest
from stretto_hookspecs import event_types as events

from ..machine.records import Dispatch
from ..machine.run import Run
from ..store.ledger import Ledger, Transaction
from .requests import command_line


def open_workspace(ledger: Ledger, request: WorkspaceRequest) -> Workspace:
    """Each plugin may put its own in place of the one before. The first is the core's plain folder."""
    workspace = cast(Workspace, None)
    for provider in ledger.catalog.plugins.providers.of("workspaces").values():
        workspace = provider.open(request, workspace)
    return workspace


def workspace_of(tx: Transaction, run: Run) -> Workspace:
    ledger, project, context = tx.ledger, tx.name, run.id

    def version() -> str | None:
        with ledger.transaction(project) as now:
            return now.project.runs[context].version

    def advance(old: str | None, new: str) -> bool:
        with ledger.transaction(project) as now:
            is_current = now.project.runs[context].version == old
            if is_current and new != old:
                now.emit_as_engine(context, events.SourceMoved, commit=new)
            return is_current

    request = WorkspaceRequest(
        run.source, ledger.data_dir, project, context, run.started_at, version, advance, run.origin, run.position
    )
    return open_workspace(ledger, request)


def folder_gone(project: str, folder: str) -> str:
    steps = command_line("unregister", project, "--keep-data"), command_line("init", project, "DIR")
    return f"{folder} is gone. Put it back, or if it has moved, run {steps[0]} and then {steps[1]}."


def other_folder(tx: Transaction, inside: str | None) -> str | None:
    """The project's folder in another working copy of it, if `inside` lies in one."""
    if inside is None or tx.project.folder in (None, inside):
        return None
    workspace = open_workspace(tx.ledger, WorkspaceRequest(tx.project.source, tx.ledger.data_dir, tx.name))
    found = workspace.other_folder(Path(inside))
    return None if found is None else str(found)


def place_of(tx: Transaction, run: Run, dispatch: Dispatch) -> Place | None:
    return None if dispatch.place is None else workspace_of(tx, run).place(dispatch.place, dispatch.id)


def work_folder(tx: Transaction, run: Run, dispatch: Dispatch) -> Path | None:
    """None if the code is elsewhere, and the dispatch has no place on this machine."""
    place = place_of(tx, run, dispatch)
    return place.folder if place else Path(run.folder) if run.folder else None


def command_folder(shared: str | None, work_folder: Path, folder: str) -> Path:
    """A command's folder, as work in `work_folder` sees it."""
    path = Path(folder)
    if shared is None:
        # An absolute path was confirmed while the project still had a folder, and means nothing here.
        return work_folder if path.anchor else work_folder / path
    return work_folder / path.relative_to(shared) if path.is_relative_to(shared) else path


def discard_places(tx: Transaction, run: Run, move_to: Path | None = None) -> Callable[[], Sequence[Path]]:
    """Return a function that discards the run's places. It may be called after the commit."""
    unlanded = list(run.places.values())
    landed = [one.place for one in run.dispatches if one.place is not None and one.place not in unlanded]
    return partial(workspace_of(tx, run).discard, landed, unlanded, move_to)


def prune_snapshots(tx: Transaction, ended: Run) -> Callable[[], None]:
    """The call that does it, which may be made after the commit."""
    return partial(workspace_of(tx, ended).prune, set(tx.project.open_runs))
