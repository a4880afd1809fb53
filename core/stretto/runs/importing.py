"""Gives a new project a history by playing it on the machine, so that whatever its source said, the state is legal."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import Any

from stretto_hookspecs import Caller, PackView, StrettoError, quoted
from stretto_hookspecs import event_types as events

from .. import artifacts
from ..artifacts import copies, validation
from ..machine.playing import Player
from ..packs.references import MissingValue
from ..registry import overrides
from ..registry.projects import check_name, register_project, source_folder
from ..registry.runs import Outset, start_run
from ..store.ledger import Ledger, Transaction
from ..store.scope import RunScope
from . import conditions, dispatches, evaluator
from .pack_view import ReadOnlyPack
from .reading import InvalidEdit


@contextmanager
def importing(
    ledger: Ledger,
    caller: Caller,
    given_name: str,
    folder: str,
    workflow: str,
    origin: str,
    settings: Mapping[str, Any],
    dry_run: bool,
) -> Iterator["Importer | None"]:
    name = check_name(given_name)
    source = source_folder(folder, ledger.data_dir / name)
    is_new_folder = not (ledger.data_dir / name).exists()
    try:
        # The transaction is nested in another, so that a refusal rolls back every event before it.
        with suppress(_DryRun), ledger.transaction(name, caller, registry=True) as tx, ledger.transaction(name):
            if tx.project.registered and tx.project.origin == origin:
                yield None
                return
            _check_unused(tx)
            register_project(tx, source, workflow, makes_folders=False)
            tx.emit(None, events.ProjectImported, origin=origin)
            overrides.confirm(tx, overrides.parse(tx, dict(settings), "The overrides"))
            yield Importer(tx)
            if dry_run:
                raise _DryRun
            tx.folder.mkdir(parents=True, exist_ok=True)
            if settings or overrides.path_of(tx).exists():
                overrides.write_file(tx, settings)
    except (StrettoError, OSError) as error:  # An interrupt may come after the commit, so it is not caught.
        if is_new_folder:
            shutil.rmtree(ledger.data_dir / name, ignore_errors=True)
        if isinstance(error, OSError):
            raise StrettoError("os_error", f"A file could not be copied ({error}). Mend that and try again.") from None
        raise


class _DryRun(Exception):
    """Ends a transaction without a commit."""


def _check_unused(tx: Transaction) -> None:
    if tx.seq:
        way = "Unregister it" if tx.project.registered else "Its data was kept. Register it again, and unregister it"
        raise StrettoError(
            "name_taken", f'There is a project "{tx.name}" here already. {way} to import this one in its place.'
        )


class Importer:
    def __init__(self, tx: Transaction) -> None:
        self._tx, self.folder = tx, tx.folder

    def add_issue(
        self, number: int, fields: Mapping[str, Any], created_at: int | None, closing: Mapping[str, Any] | None
    ) -> None:
        tx, id = self._tx, f"issue-{number}"
        if id in tx.project.issues:
            raise StrettoError("invalid_arguments", f"Two issues have the id {quoted(id)}. Give each its own.")
        tx.emit(None, events.IssueCreated, issue=id, at=created_at, **fields)
        if closing is not None:
            tx.emit(None, events.IssueUpdated, issue=id, status="closed", **closing)

    def add_run(
        self, pack: PackView, kind: str, number: int, *, request: str, issue: str | None, status: str
    ) -> "RecordedPlayer":
        assert isinstance(pack, ReadOnlyPack)
        tx, latest = self._tx, self._tx.project.latest(kind)
        if latest and (number <= latest.number or (kind == "iteration" and latest.is_open)):
            cause = "comes before it" if number <= latest.number else "is still open"
            raise StrettoError("invalid_arguments", f"{kind} {number} cannot follow {latest.id}, which {cause}.")
        run = start_run(
            tx,
            pack.pack,
            kind,
            number,
            request,
            tx.project.settings,
            issue if issue in tx.project.issues else None,
            Outset(),
        )
        tx.emit(run.id, events.RunImported, status=status)
        return RecordedPlayer(RunScope(tx, run))


class RecordedPlayer(Player):
    def __init__(self, scope: RunScope) -> None:
        super().__init__(scope.machine, scope.emit_as_engine)
        self._scope, self.context = scope, scope.run.id

    def add_artifact(
        self, id: str, content: str | None, steps: Mapping[str, str], verdict: str | None, comment: str | None
    ) -> str | None:
        scope, tx, run = self._scope, self._scope.tx, self._run
        spec = run.spec_of(id)
        # An import writes nothing into the source folder.
        has_copies = spec.output.startswith("{global}")
        for position, step in enumerate(takewhile(lambda step: step.id in steps, spec.steps)):
            text = validation.prepare(id, steps[step.id])
            scope.emit(
                events.ArtifactStepWritten, artifact=id, step=step.id, position=position, sha256=tx.put_blob(text)
            )
            if has_copies:
                copies.write_step(tx, run, id, step, text)
        if content is None:
            return None
        text = validation.prepare(id, content)
        scope.emit(
            events.ArtifactWritten,
            artifact=id,
            revision=1,
            sha256=tx.put_blob(text),
            size=len(text),
            amendment=False,
            replaced=None,
            imported=True,
        )
        if verdict:
            scope.emit(
                events.ArtifactJudged,
                artifact=id,
                revision=1,
                verdict="approved" if verdict == "approved" else "rejected",
                comment=comment,
                by=None,
                channel="imported",
                kept=False,
            )
        # Leave the artifact's file to the run's first call: no file is written or read in before the commit.
        scope.refreshed.add(id)
        if has_copies:
            artifacts.write_copy(scope, run.artifacts[id], text)
        faults = validation.violations(run, id, spec.format, text)
        return validation.summary(faults) if faults else None

    def mark(self, node: str, *, taken: bool, retries: int, round: int | None = None, last: bool = False) -> None:
        self._emit(
            events.NodeImported,
            node=self._active(node).id,
            retries=retries,
            taken=taken,
            round=round,
            last=last or None,
        )

    def evaluate(self, gate: str) -> tuple[Mapping[str, bool] | None, Sequence[str]]:
        try:
            outcome = conditions.judge_all(self._scope, self._active(gate))
        except (InvalidEdit, MissingValue):
            return {}, []
        return outcome.relies if outcome.state == "met" else None, outcome.reasons

    def settle(self) -> None:
        # A run that ends during an import leaves its issue and the settings as they were imported.
        self._scope.was_open = False
        evaluator.settle(self._scope)

    def end(self, status: str, error: str) -> None:
        if status == "completed" and self._run.root.phase == "closing":
            self._machine.close()
        elif status == "failed":
            self._machine.give_up(error)
        else:
            self._machine.abort()
        self._machine.drain()

    def open_dispatch(self, node: str, role: str, brief: str, running: bool) -> str | None:
        if node not in self._run.ready.get(role, ()) or self._run.is_role_busy(role):
            return None
        dispatch = dispatches.open_dispatch(self._scope, self._run.nodes[node], brief)
        if running:
            self._scope.emit(events.DispatchRunning, dispatch=dispatch.id)
        return dispatch.id

    def add_dispatch(
        self, *, node: str | None, role: str, brief: str, status: str, note: str | None, was: str, at: int | None
    ) -> str:
        id, known = dispatches.next_dispatch_id(self._scope.tx.project), node if node in self._run.nodes else None
        self._scope.emit(
            events.DispatchImported,
            dispatch=id,
            node=known,
            role=role,
            brief=brief,
            status=status,
            note=note,
            was=was,
            at=at,
        )
        return id

    def link_session(self, dispatch: str, agent_session_id: str, agent_type: str | None, label: str | None) -> None:
        found = dispatches.find_dispatch(self._scope.tx.project, dispatch)
        dispatches.link_session(self._scope, found, agent_session_id, agent_type, label)
