"""What the jobs of effects share: where they work, and how their results are recorded."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stretto_hookspecs import ActionResult, Caller, ChangedFile, ConditionResult, Place, StrettoError
from stretto_hookspecs import event_types as events

from ..machine.records import Effect
from ..runs import code, folders
from ..store.scope import RunScope
from .context import Services, SetupFailed
from .jobs import BaseJob, SavedLog, message_of
from .source_tree import TREE_FORMAT, differences, tree_hash

Result = ActionResult | ConditionResult


class EffectJob(BaseJob):
    #: False if it reads and writes no source.
    _needs_code = True

    def __init__(self, services: Services, scope: RunScope, effect: Effect) -> None:
        super().__init__(services, scope, effect.id, Caller())
        run = scope.run
        self._name, self._providers = effect.provider, run.pack.providers
        self._not_source = self._work.not_source = run.not_source
        self._result: Result = ConditionResult(status="met")
        #: The hash of the source tree and the version of the code that the result speaks for, and a baseline's JSON.
        self._tree: str | None = None
        self._version: str | None = None
        self._baseline_json: str | None = None
        #: The run's last checks keep the code that they speak for.
        self._is_last = effect.node.phase == "closing"
        self._changes: Sequence[ChangedFile] | None = None
        self._touched: dict[str, str | None] = {}
        self._has_watchers = bool(scope.tx.project.watched) or any(
            role.writes is not None for role in run.definition.roles.values()
        )

    @abstractmethod
    def _in_shared_folder(self) -> None: ...

    @abstractmethod
    def _in_borrowed_place(self) -> None: ...

    def _perform(self) -> None:
        folder = self._workspace.folder
        if folder is None and self._needs_code:
            try:
                self._in_borrowed_place()
            except (StrettoError, SetupFailed, OSError) as error:
                self._block(message_of(error), getattr(error, "log", ""))
        elif folder and self._services.host.executor and not folder.is_dir():
            self._block(f"This worker has no folder {folder}. Register the project by its URL.")
        else:
            try:
                self._in_shared_folder()
            except StrettoError as error:  # Such as a source that cannot be hashed.
                if error.is_store_fault:
                    raise
                self._block(error.message)
        if self._is_last and self._tree:
            self._workspace.snapshot("end")
            self._changes = self._workspace.changes("start", "end")

    @contextmanager
    def _borrow(self, at_start: bool = False) -> Iterator[Place]:
        with self._workspace.borrow(at_start=at_start) as place:
            self._work.folder, self._version = place.folder, place.version
            yield place

    @contextmanager
    def _noting_changes(self) -> Iterator[None]:
        """What the engine's own work changes in the shared folder is not held against a task that runs beside it."""
        before = dict(self._work.source_files()) if self._has_watchers and self._workspace.folder else None
        yield
        if before is not None:
            self._touched = differences(before, self._work.source_files())

    def _hash_tree(self) -> None:
        if self._work.folder and not self.cancelled():
            self._tree = tree_hash(self._work.source_ids())

    def _block(self, message: str, log: str = "") -> None:
        self._result = ConditionResult(status="blocked", message=message, log=log)

    def _block_for_plugin(self) -> None:
        self._block(f'No plugin provides "{self._name}" here. Install or mend it.{self._providers.failed_plugins_note}')

    def _supervise(self, scope: RunScope) -> None:
        if self.id not in scope.run.effects or not scope.run.is_open:
            self.cancel()

    def _record(self, scope: RunScope) -> None:
        if self._touched and scope.tx.project.watched:
            scope.emit_as_engine(events.SourceTouched, effect=self.id, files=self._touched)
        folders.notice_move(scope)
        effect = scope.run.effects.get(self.id)
        # A check of another branch says nothing of the run, and is made again. An action has happened.
        if effect and self.cancelled_at is None and not (scope.run.displaced and effect.kind != "action"):
            if self._is_last and self._tree:
                code.record_change(scope, self._changes)
            self._finish(scope, self._result)

    def _finish(self, scope: RunScope, result: Result) -> SavedLog:
        node, request = scope.run.effects[self.id].node, getattr(result, "request", None)
        log = self._save_log(scope, node, result.log or (result.message if result.status == "ask" else ""))
        if not getattr(result, "quote_log", True):
            log["tail"] = ""
        scope.emit_as_engine(
            events.EffectFinished,
            node=node.id,
            effect=self.id,
            status=result.status,
            message=result.message,
            evidence=dict(result.evidence),
            tree=self._tree,
            treeFormat=TREE_FORMAT if self._tree else None,
            request=request if result.status == "blocked" and request in scope.tx.project.requests else None,
            notSource=self._not_source if self._tree and self._not_source else None,
            commit=self._version,
            baseline=self._baseline_json and scope.tx.put_blob(self._baseline_json),
            **log,
        )
        scope.tree = self._tree if node.phase == "closing" else None
        return log
