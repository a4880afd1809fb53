"""Gets a run's folder, first snapshot and quick baselines ready. That can be slow, so no transaction is open."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from stretto_hookspecs import Caller, StrettoError, WorkRequest, Workspace, WorkspaceRequest, listing

from ..machine.run import Run
from ..packs.catalog import Pack
from ..registry.runs import Outset, context_of, next_run
from ..registry.workspaces import folder_gone, open_workspace, workspace_of
from ..runs import baselines
from ..store.ledger import Transaction
from .context import Services, WorkContext
from .turns import Turn


class OutsetPlan:
    """It is made in one transaction, and carried out after it."""

    def __init__(
        self, tx: Transaction, turn: Turn, kind: str, own_folder: str | None, leaving: Run | None, carries_on: bool
    ) -> None:
        """`leaving` is the open run that will be ended for the new one, which with `carries_on` keeps its work."""
        project = tx.project
        self._kind, self._settings, self._is_remote = kind, project.settings, project.folder is None
        self._free, self._started = next_run(tx, kind)[1], project.runs
        self._turn, self._number = turn, turn.reserve(self._free)
        self._request = WorkspaceRequest(project.source, tx.ledger.data_dir, tx.name, context_of(kind, self._number))
        self._outset = Outset(
            own_folder, baselines=baselines.inherited(tx, own_folder, None if carries_on else leaving)
        )
        if leaving and carries_on:
            self._outset.position, self._outset.replaces = leaving.position, leaving.id
        writers = [run for run in project.open_in(own_folder) if run is not leaving and run.definition.works_on_source]
        #: Each run that has the folder already: its id, its code, and whether a task of it may be writing.
        self._neighbours = [(run.id, workspace_of(tx, run), _is_writing(run)) for run in writers]

    def carry_out(self, services: Services, pack: Pack, wants_own_folder: bool) -> Outset:
        outset, works_on_source = self._outset, pack.definition.works_on_source
        if self._is_remote:  # Each run has a branch anyway, and a worker takes the baselines from its start.
            _check_needs_no_folder(pack)
            return Outset()
        if not os.path.isdir(folder := outset.own_folder or self._request.source):  # noqa: PTH112 (Path can raise)
            of_worktree = f"The worktree {folder} is gone. Put it back, or start a run of its own elsewhere."
            message = of_worktree if outset.own_folder else folder_gone(self._request.project, folder)
            raise StrettoError("invalid_path", message)
        if wants_own_folder:
            outset = self._in_new_folder(services)
        elif works_on_source and not outset.replaces and (busy := self._busy_neighbours()):
            outset.warnings.append(f"It shares its folder with {listing(busy)}, whose unfinished changes are there.")
            with suppress(StrettoError):
                outset = self._in_new_folder(services)
                outset.warnings.append(f"{listing(busy)} has unfinished changes here, so work in {outset.own_folder}.")
        if outset is not self._outset:  # Nobody else has its new folder.
            self._turn.let_next_in()
        workspace = self._workspace(services, outset.own_folder)
        if place := workspace.own_place():
            outset.needs_setup = place.is_slow or "setup" in self._settings["commands"]
            if not outset.needs_setup:
                with suppress(OSError):  # The first command tries again, and says what is wrong.
                    place.prepare(None)
                outset.warnings += filter(None, [place.doubt])
        if outset.replaces:
            workspace.carry_on(outset.replaces)
        elif works_on_source or outset.own_folder:
            outset.position = workspace.position()
            outset.warnings += filter(None, [workspace.snapshot("start")])
        work = WorkContext(services, Caller(), self._request.project, workspace)
        work.origin = self._request.source if outset.own_folder else None
        work.setup = self._settings["commands"].get("setup")
        for condition, params in baselines.conditions_of(pack, self._kind):
            if condition.name not in outset.baselines and not condition.slow_baseline:
                request = WorkRequest(**work.request_fields(self._request.context, "", params, self._settings))
                if (baseline := baselines.take(condition, request)) != "null":
                    outset.baselines[condition.name] = baseline
        self._turn.wait_for_earlier()
        return replace(outset, number=self._number)

    def _in_new_folder(self, services: Services) -> Outset:
        earlier = (context_of(self._kind, number) for number in range(1, self._free))
        never_started = [id for id in earlier if id not in self._started]
        return Outset(str(self._workspace(services, None).make_folder(never_started)))

    def _busy_neighbours(self) -> Sequence[str]:
        return [id for id, code, is_writing in self._neighbours if is_writing or code.changes("start", "")]

    def _workspace(self, services: Services, own_folder: str | None) -> Workspace:
        request = self._request
        return open_workspace(
            services.ledger, replace(request, source=own_folder, origin=request.source) if own_folder else request
        )


def _is_writing(run: Run) -> bool:
    return any(run.definition.roles[role].writes != [] for role in +run.running_roles)


def _check_needs_no_folder(pack: Pack) -> None:
    specs = pack.definition.artifacts.items()
    if in_source := [name for name, spec in specs if spec.unmanaged or spec.is_in_project]:
        raise StrettoError(
            "invalid_pack",
            f"A remote project has no one folder, so its artifacts cannot be unmanaged or lie in the project, as "
            f"{listing(in_source)} would. Change that in the pack, or choose another workflow.",
        )
