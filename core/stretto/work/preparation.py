"""What must be done for a dispatch before its prompt is given out: its node hooks, and a first look at the source."""

from pathlib import Path

from stretto_hookspecs import Place, glob_matcher
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import CommandSetting

from ..common.hashing import canonical
from ..machine.records import Dispatch, label_before
from ..machine.run import Run
from ..registry.workspaces import command_folder, place_of, workspace_of
from ..runs import dispatches
from ..runs.dispatches import task_of
from ..runs.prompts import command_entry
from ..store.scope import RunScope
from .context import Services, as_command
from .node_hooks import HookActions
from .source_tree import SourceFiles


def is_needed(run: Run, dispatch: Dispatch) -> bool:
    hook = task_of(dispatch.node).before_dispatch
    return dispatch.injected is None and bool(
        (hook and hook.actions) or dispatch.watch or run.takes_snapshots or _has_own_commands(run, dispatch)
    )


def _has_own_commands(run: Run, dispatch: Dispatch) -> bool:
    """Whether it works in a copy of the folder that the project's commands were confirmed for."""
    return bool(run.settings["commands"] and run.folder and (run.origin or dispatch.place))


class OffLimits:
    """The files of the shared folder that a dispatch's role may not write."""

    def __init__(self, scope: RunScope, dispatch: Dispatch) -> None:
        self._ledger, self._workspace = scope.tx.ledger, workspace_of(scope.tx, scope.run)
        self._may_write = glob_matcher(scope.run.definition.roles[dispatch.role].writes or ())

    def hashes(self) -> dict[str, str]:
        if self._workspace.folder is None:
            return {}
        files = SourceFiles(self._workspace, self._workspace.folder, self._ledger)
        return {path: files[path] for path in files if not self._may_write(path)}


class Preparation:
    """It is made in one transaction, runs outside it, and is recorded in another."""

    def __init__(self, services: Services, scope: RunScope, dispatch: Dispatch, ready: Place | None = None) -> None:
        """`ready` is the place where the task works, if that has been prepared."""
        hook, watch = task_of(dispatch.node).before_dispatch, dispatch.watch
        self.dispatch_id = dispatch.id
        self._hooks = HookActions(services, scope, dispatch.node, hook.actions if hook else [])
        self._off_limits = OffLimits(scope, dispatch) if watch else None
        self._place = place_of(scope.tx, scope.run, dispatch)
        self._place = self._place and (ready or self._place)
        self._workspace, self._ready = workspace_of(scope.tx, scope.run), ready
        self._confirmed_in = scope.run.origin or scope.run.folder
        self._commands = dict(scope.run.settings["commands"]) if _has_own_commands(scope.run, dispatch) else {}
        self._command_list: str | None = None
        self._manifest = scope.tx.blob(watch.manifest) if watch and watch.manifest else None
        self._shared = workspace_of(scope.tx, scope.run) if scope.run.takes_snapshots and not self._place else None
        self._texts: list[str] = []
        self._conflicts: list[str] = []

    def run(self) -> None:
        if self._shared:  # What a person has edited since the last task is not this one's.
            self._shared.snapshot(label_before(self.dispatch_id))
        self._texts = self._hooks.run()
        if self._off_limits and self._manifest is None:
            self._manifest = canonical(self._off_limits.hashes())
        if self._place:
            self._conflicts = list(self._place.update())
        if self._commands and (place := self._ready or self._place or self._workspace.own_place()):
            if not self._ready:
                place.prepare(None)
            self._command_list = "\n".join(self._line(place, *pair) for pair in sorted(self._commands.items()))

    def _line(self, place: Place, name: str, setting: CommandSetting) -> str:
        command = as_command(setting)
        line = place.shell_line(command.argv, command.path)
        if place.doubt:
            return f"- {name}: do not run it here, but tell the person this. {place.doubt}"
        folder = command_folder(self._confirmed_in, place.folder, command.folder)
        return command_entry(name, line, Path(place.translate(str(folder))))

    def record(self, scope: RunScope) -> Dispatch:
        """The hooks' texts are stored, so that every page of the prompt comes from the same text."""
        dispatch = scope.tx.project.dispatches[self.dispatch_id]
        dispatches.check_open(dispatch)
        if dispatch.injected is None:
            manifest = scope.tx.put_blob(self._manifest) if self._manifest else None
            scope.emit_as_engine(
                events.DispatchPrepared,
                dispatch=dispatch.id,
                texts=self._texts,
                manifest=manifest,
                conflicts=self._conflicts,
                commands=self._command_list and scope.tx.put_blob(self._command_list),
            )
        return dispatch
