"""Read-only views of a project and its runs, for plugins."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from stretto_hookspecs import (
    CheckView,
    DispatchView,
    Guard,
    NodeEntry,
    NodeView,
    RevisionView,
    Span,
    StrettoError,
    Workspace,
)

from .. import artifacts
from ..artifacts import copies
from ..machine.nodes import Node
from ..machine.project import Project
from ..machine.records import Artifact, Dispatch, Revision
from ..machine.run import Run
from ..packs.references import MISSING
from ..registry import repository
from ..registry.projects import check_registered, find_run
from ..registry.workspaces import place_of, workspace_of
from ..store.ledger import Transaction
from ..store.scope import RunScope
from . import attempts, dispatches, evaluator, prompts
from .pack_view import ReadOnlyPack
from .summaries import node_entries

#: The prompt that was last read, by its dispatch and seq. An erasure replaces the project, and so drops it.
_last_prompt: WeakKeyDictionary[Project, tuple[tuple[str, int], str]] = WeakKeyDictionary()


@contextmanager
def viewing(tx: Transaction, at: int | None, enter: Callable[[Run], RunScope]) -> Iterator["ReadOnlyProject"]:
    """`enter` is given each run that is looked at as it is now."""
    check_registered(tx)
    view = ReadOnlyProject(tx, at, enter)
    yield view
    for scope in view.scopes:  # An edited file may have been taken in.
        evaluator.settle(scope)


def past_run(tx: Transaction, context: str | None, seq: int) -> tuple[Project, Run]:
    """As they were after an event. Without a context, it is the run of that event."""
    project = _past_project(tx, seq)
    return project, _run_at(tx, project, context, seq)


def _past_project(tx: Transaction, seq: int) -> Project:
    if not 1 <= seq <= tx.seq:
        raise StrettoError("not_found", f'"{tx.name}" has events 1 to {tx.seq}. `stretto log` lists them.')
    return tx.ledger.project_at(tx.name, seq)


def _run_at(tx: Transaction, project: Project, context: str | None, seq: int) -> Run:
    context = context or tx.store.read(tx.name, seq, 1)[0].context
    run = project.runs.get(context) if context else project.active
    if run is None:
        raise StrettoError("no_run", f"{context or 'The first run'} had not started at event {seq}. Give a later one.")
    return run


class ReadOnlyProject:
    def __init__(self, tx: Transaction, at: int | None, enter: Callable[[Run], RunScope]) -> None:
        self._tx, self._at, self._enter = tx, at, enter
        self._project = project = tx.project if at is None else _past_project(tx, at)
        self.scopes: list[RunScope] = []
        self.name, self.source, self.workflow = project.name, project.source, project.workflow
        self.folder = Path(project.folder) if project.folder else None
        self.active = project.active.id if project.active else None
        self.open_runs = {id: Path(run.folder) if run.folder else None for id, run in project.open_runs.items()}

    @property
    def seq(self) -> int:
        return self._at or self._tx.seq

    def run(self, context: str | None = None) -> "ReadOnlyRun":
        tx = self._tx
        if tx.caller.dispatch and context is None:
            context = dispatches.find_dispatch(tx.project, tx.caller.dispatch).context
        if self._at is not None:
            return ReadOnlyRun(tx, self._project, _run_at(tx, self._project, context, self._at), None)
        self.scopes.append(scope := self._enter(find_run(tx, context)))
        return ReadOnlyRun(tx, tx.project, scope.run, scope)

    def load_pack(self, name: str | None = None) -> ReadOnlyPack:
        return ReadOnlyPack(repository.load_named(self._tx, name), self._tx.ledger.catalog)

    def pack_folders(self) -> list[Path]:
        return repository.lineage(self._tx)

    def open_dispatch(self, id: str) -> DispatchView:
        dispatch = dispatches.find_dispatch(self._project, id)
        dispatches.check_open(dispatch)
        return _dispatch_view(self._project.runs[dispatch.context], dispatch)


class ReadOnlyRun:
    def __init__(self, tx: Transaction, project: Project, run: Run, scope: RunScope | None) -> None:
        """A run of the past has no `scope`, since no edit can be taken into it."""
        self._tx, self._project, self._run, self._scope = tx, project, run, scope
        self.context, self.tree, self.source = run.id, run.tree, run.source
        self.folder = Path(run.folder) if run.folder else None
        self.pack = ReadOnlyPack(run.pack, tx.ledger.catalog)

    @property
    def status(self) -> str:
        return self._run.root.status

    @property
    def workspace(self) -> Workspace:
        return workspace_of(self._tx, self._run)

    def _node(self, id: str) -> Node:
        return dispatches.find_node(self._run, id)

    def nodes(self, within: str | None = None) -> Iterator[NodeView]:
        tops = [self._run.root, *self._run.floating] if within is None else [self._node(within)]
        return (_node_view(node) for top in tops for node in top.walk())

    def node(self, id: str) -> NodeView:
        return _node_view(self._node(id))

    def summaries(self) -> Iterator[NodeEntry]:
        return node_entries(self._run)

    def nearest(self, pack_id: str, node: str) -> str:
        return self._run.nearest(pack_id, self._node(node)).id

    def inputs(self, node: str) -> list[str]:
        found = self._node(node)
        names = found.spec.input_artifacts if found.spec.type == "task" else ()
        return [key for name in names for key in self._run.keys_of(name, found) or ()]

    def outputs(self, node: str, *, optional: bool = False) -> list[str]:
        found = self._node(node)
        return (
            dispatches.writable(self._run, found)
            if optional and found.spec.type == "task"
            else self._run.outputs_of(found)
        )

    def checks(self, node: str) -> list[CheckView]:
        return [
            CheckView(
                provider=c.provider,
                params=deepcopy(c.params),
                status=c.status,
                message=c.message,
                evidence=deepcopy(c.evidence),
                tree=c.tree,
            )
            for c in self._node(node).checks.values()
        ]

    def log(self, node: str) -> str | None:
        found = self._node(node)
        is_hidden = self._tx.caller.kind == "agent" and self._run.writes_sealed(found)
        return self._tx.blob(found.last_log) if found.last_log and not is_hidden else None

    def dispatches(self, node: str) -> list[DispatchView]:
        return [_dispatch_view(self._run, dispatch) for dispatch in self._dispatches.get(self._node(node).id, ())]

    @cached_property
    def _dispatches(self) -> dict[str, list[Dispatch]]:
        """By the node's id, since going back makes the nodes of an `each` anew."""
        found: dict[str, list[Dispatch]] = {}
        for dispatch in reversed(self._run.dispatches):
            if dispatch.node.spec.type == "task":
                found.setdefault(dispatch.node.id, []).append(dispatch)
        return found

    def spans(self, node: str) -> tuple[list[Span], list[Span]]:
        return attempts.spans(self._run, attempts.inside(self._run, self._node(node)))

    def last_snapshots(self) -> list[str]:
        return attempts.last_snapshots(self._run)

    def running(self) -> list[DispatchView]:
        return [_dispatch_view(self._run, dispatch) for dispatch in self._run.running.values()]

    def prompt(self, dispatch: str) -> str | None:
        found = dispatches.find_dispatch(self._project, dispatch)
        if not found.prompted:
            return None
        key, last = (dispatch, found.prompted), _last_prompt.get(self._project)
        if last is None or last[0] != key:
            then = _past_project(self._tx, found.prompted)
            last = key, prompts.build(self._tx, then.runs[found.context], then.dispatches[dispatch])
            _last_prompt[self._project] = last
        return last[1]

    def place(self, dispatch: str) -> tuple[Path | None, Sequence[Guard]]:
        place = place_of(self._tx, self._run, dispatches.find_dispatch(self._project, dispatch))
        return (place.folder, place.guards) if place else (self.folder, ())

    def _artifact(self, key: str) -> Artifact | None:
        artifacts.check_declared(self._run, key)
        if self._scope:
            artifacts.refresh(self._scope, key)
        artifact = self._run.holder_of(key).artifacts.get(key)
        if artifact and self._tx.caller.kind == "agent":
            artifacts.check_unsealed(self._run, key)
        return artifact

    def written(self) -> list[str]:
        return [key for key, artifact in self._run.artifacts.items() if artifact.current]

    def revisions(self, artifact: str) -> list[RevisionView]:
        found = self._artifact(artifact)
        return [_revision_view(revision, revision is found.current) for revision in found.revisions] if found else []

    def code_revisions(self) -> list[RevisionView]:
        name = self._run.definition.code
        return self.revisions(name) if name in self._run.artifacts else []

    def value(self, artifact: str, *, inherited: bool = True) -> Any:
        found, holder = self._artifact(artifact), self._run.holder_of(artifact)
        if found is None or found.current is None or not (inherited or holder is self._run):
            return None
        if holder.spec_of(artifact).format != "json":
            return self._tx.blob(found.current.sha256)
        value = artifacts.data_of(self._tx, holder, artifact)
        return None if value is MISSING else deepcopy(value)

    def folder_of(self, artifact: str) -> Path:
        artifacts.check_declared(self._run, artifact)
        return copies.folder_of(self._tx, self._run, artifact)

    def file_of(self, artifact: str) -> Path:
        artifacts.check_declared(self._run, artifact)
        return copies.path_of(self._tx, self._run, artifact)


def _node_view(node: Node) -> NodeView:
    return NodeView(
        id=node.id,
        blueprint=node.blueprint,
        status=node.status,
        parent=node.parent.id if node.parent else None,
        needed_by=[dependant.id for dependant in node.dependants],
        item=deepcopy(node.item),
        why=node.why,
        error=node.error,
        last_failure=node.last_failure,
        waits_for=node.block.why if node.block else node.hold,
        timed_out=node.timed_out,
        started_at=node.began_at or None,
        seconds=node.seconds,
        missing_command=node.missing_command if node.hold else None,
    )


def _dispatch_view(run: Run, dispatch: Dispatch) -> DispatchView:
    attempt = run.attempts.get(dispatch.id)
    return DispatchView(
        id=dispatch.id,
        context=dispatch.context,
        node=dispatch.node.id,
        role=dispatch.role,
        status=dispatch.status,
        note=dispatch.note,
        opened_at=dispatch.opened_at,
        agent=dispatch.agent,
        model=dispatch.model,
        usage=dict(dispatch.usage or {}),
        snapshot_before=(attempt and attempt.before) or "start",
        is_undone=bool(attempt and attempt.is_undone),
    )


def _revision_view(revision: Revision, is_current: bool) -> RevisionView:
    return RevisionView(
        number=revision.number,
        sha256=revision.sha256,
        size=revision.size,
        at=revision.at,
        is_current=is_current,
        amendment=revision.amendment,
        verdict=revision.verdict,
        comment=revision.comment,
        by=revision.judged_by,
        channel=revision.channel,
        snapshot=revision.snapshot,
    )
