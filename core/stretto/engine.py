"""The engine, as a host application holds it."""

import os
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from stretto_hookspecs import (
    Adapter,
    Caller,
    Check,
    Command,
    Driver,
    Event,
    Journal,
    Light,
    ModelApi,
    Operation,
    Pattern,
    Reload,
    Route,
    ServeRequest,
    Store,
    StrettoError,
    ToolSource,
    Transport,
    WorkerRequest,
)

from .hosting.cleanups import clean_up
from .names import is_remote, name_fault
from .operations.call import check_registered, find_run, stored_name
from .operations.driving import driving, set_budget
from .runtime import Runtime
from .storage import journals
from .storage.ledger import ENGINE
from .text import show, suggest

if TYPE_CHECKING:
    from .embedding.project import Project

_AGENT = Caller()


class Engine:
    """Runs workflows. One engine may be used from many threads, and many engines may share a data folder.

    - `data_dir` defaults to STRETTO_DATA_DIR, else the user's data folder.
    - `store` is a URL, by default STRETTO_STORE or the data folder's SQLite file. With "memory:" nothing outlives the
      engine, and its files go in a temporary folder unless `data_dir` is given.
    - `executor` is a URL too, by default STRETTO_EXECUTOR. With one, commands, actions and agents run on workers.
    - `plugins` are modules, objects or paths of Python files. They are added to the `installed` ones, which may be
      all (True), none (False), or those named.
    - With `effects`, the engine runs the commands and actions of each project that it is called about, in the
      background; without, it leaves them to a server or runner.
    """

    def __init__(
        self,
        data_dir: str | os.PathLike[str] | None = None,
        *,
        store: str | None = None,
        executor: str | None = None,
        plugins: Iterable[object] = (),
        installed: bool | Collection[str] = True,
        effects: bool = True,
    ) -> None:
        self._cleanup = ExitStack()
        store = store or os.environ.get("STRETTO_STORE") or "sqlite:"
        if data_dir is None and store.partition(":")[0] == "memory":
            from tempfile import TemporaryDirectory

            data_dir = self._cleanup.enter_context(TemporaryDirectory(prefix="stretto-", ignore_cleanup_errors=True))
        folder = Path(data_dir or os.environ.get("STRETTO_DATA_DIR") or _user_data_dir()).expanduser().resolve()
        sources = [Path(plugin).resolve() if isinstance(plugin, str | os.PathLike) else plugin for plugin in plugins]
        executor = executor or os.environ.get("STRETTO_EXECUTOR") or None
        self._runtime = Runtime(self, folder, store, executor, sources, installed, effects)
        clean_up(self, self._runtime.plugins)

    def project(
        self, name: str, folder: str | os.PathLike[str] | None = None, *, workflow: str | None = None
    ) -> "Project":
        """A project, which is registered first if `folder`, or a git URL in its place, is given."""
        from .embedding.project import Project

        if folder is not None:
            source = str(folder) if is_remote(str(folder)) else str(Path(folder).expanduser().absolute())
            self.call("project_init", {"project_name": name, "project_dir": source, "workflow": workflow})
        return Project(self, name)

    def subscribe(self, listener: Callable[[Event], object], *, everywhere: bool = False) -> Callable[[], None]:
        """Hear of each event that this engine commits, in order, on a background thread. Call the result to stop.

        With `everywhere`, hear of those of every process that shares the store, about a tenth of a second late.
        """
        observers = self._runtime.observers
        return observers.follow(self._runtime.ledger, listener) if everywhere else observers.subscribe(listener)

    def record(
        self,
        project: str,
        type: str,
        data: Mapping[str, Any],
        *,
        context: str | None = None,
        caller: Caller | None = None,
    ) -> None:
        """Add a plugin's event, whose type is `plugin/what`, to a project's log. It moves no run."""
        if not re.fullmatch(r"[\w.-]{1,50}/[\w.-]{1,50}", type, re.ASCII):
            raise StrettoError("invalid_arguments", f"A plugin's event is named as plugin/what, not {show(type)}.")
        with self._runtime.ledger.transaction(stored_name(project), caller or ENGINE) as tx:
            check_registered(tx)
            tx.emit(context and find_run(tx, context).id, type, journals.plain(type, data))

    def open_store(self, url: str | None = None) -> Store:
        """A new connection to the engine's store, or to another, for copying data whole. The caller closes it."""
        return self._runtime.open_store(url, must_be_shared=True)

    def journal(self, name: str, project: str | None = None) -> Journal:
        """A plugin's own append-only log in the store."""
        return journals.StoredJournal(self._runtime.ledger, stored_name(project or ""), name)

    def journals(self, project: str | None = None) -> Sequence[str]:
        """The names of the journals that have entries, oldest first."""
        with self._runtime.ledger.connection as store:
            return journals.names_in(store, stored_name(project or ""))

    def asgi_app(self, **settings: Any) -> Callable[[Any, Any, Any], Awaitable[None]]:
        """The HTTP door with all of its routes, to mount in a host's own server."""
        if "http" not in self.transports:
            raise StrettoError("unknown_transport", 'The plugin "http" is not loaded. See `stretto plugin list`.')
        return self.transports["http"].asgi_app(ServeRequest(host=self, settings=settings))

    def on_close(self, callback: Callable[[], object]) -> None:
        """Have it called when the engine closes, after the observers have heard their last event."""
        self._cleanup.callback(callback)

    def add_pack(self, folder: str | os.PathLike[str]) -> str:
        """Offer the pack in a folder, under the folder's name, which is returned. A faulty one is refused."""
        path = Path(folder).expanduser().resolve()
        self._runtime.catalog.offer(path)
        return self._runtime.catalog.load(path.name).definition.source["name"]

    def reload(self) -> Reload:
        """Load the outside plugins and the packs from their files again. Open runs take compatible edits."""
        from .hosting.reloading import reload

        return reload(self._runtime, None)

    def watch(
        self, *paths: str | os.PathLike[str], on_reload: Callable[[Reload], object] | None = None
    ) -> AbstractContextManager[None]:
        """While the block lasts, reload whenever a plugin or a pack is saved. It is for development only.

        Among `paths`, a pack's folder is offered as a pack, and a Python file is loaded as a plugin.
        """
        from .hosting.reloading import watching

        return watching(self._runtime, map(Path, paths), on_reload)

    def call(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        paged: bool = True,
    ) -> dict[str, Any]:
        """Call an operation, with an agent's rights unless `caller` says otherwise. A refusal raises StrettoError.

        A paged result stays under 10 KB and gives `nextOffset` where there is more.
        """
        return self._runtime.call(operation, arguments, caller or _AGENT, paged)

    def drive(
        self,
        project: str,
        *,
        context: str | None = None,
        agents: Mapping[str, Mapping[str, Any]] | None = None,
        jobs: int = 8,
        budget: float | None = None,
    ) -> AbstractContextManager[Driver]:
        """While the block lasts, launch an agent for each of the run's tasks, at most `jobs` at once.

        `agents` maps a role, or "*" for any, to `{"agent": adapter, "with": {…}, "model": …}`. Leaving the block ends
        the agents that are still running; their dispatches stay open for whoever comes next. No agent is launched once
        the run's recorded cost has reached `budget` US dollars; the run keeps the last budget that it was given.
        """
        from .effects.driving import Drive

        runtime = self._runtime
        if runtime.executor:
            runtime.queues()
            return driving(runtime, stored_name(project), context, agents or {}, jobs, budget)
        with runtime.ledger.transaction(stored_name(project)) as tx:
            run = find_run(tx, context)
            drive = Drive(runtime.ledger, tx.name, run, agents or {}, jobs)
            set_budget(tx, run, budget)
        return runtime.scheduler().driving(drive)

    def start_effects(self) -> None:
        """Run effects from now on, in an engine that was opened without. With an executor, queue every project's."""
        self._runtime.runs_effects = True
        if self._runtime.executor:
            self._runtime.check_executor()
            self._runtime.relay().watch_all()

    def worker(self, queues: Sequence[str], *, jobs: int = 4) -> AbstractContextManager[object]:
        """While the block lasts, do the work of those queues, at most `jobs` pieces of each at once."""
        from .effects.queued import perform

        names = list(dict.fromkeys([queues] if isinstance(queues, str) else queues))
        for name in names or [""]:
            if fault := name_fault(name, "-_."):
                raise StrettoError("invalid_name", f"{show(name)} cannot be a queue's name: {fault}. Choose another.")
        if jobs < 1:
            raise StrettoError("invalid_arguments", f"A worker does at least 1 job at a time, not {jobs}.")
        request = WorkerRequest(queues=names, jobs=jobs, perform=partial(perform, self._runtime))
        self._runtime.check_executor()
        self._runtime.ledger.registered()  # A store that cannot be reached is found out before any ticket is taken.
        return self._runtime.queues().worker(request)

    @property
    def executor(self) -> str | None:
        return self._runtime.executor

    @property
    def data_dir(self) -> Path:
        return self._runtime.data_dir

    @property
    def operations(self) -> Mapping[str, Operation]:
        return MappingProxyType(self._runtime.plugins.providers.operations)

    @property
    def commands(self) -> Mapping[str, Command]:
        return MappingProxyType(self._runtime.plugins.providers.commands)

    @property
    def transports(self) -> Mapping[str, Transport]:
        return MappingProxyType(self._runtime.plugins.providers.transports)

    @property
    def adapters(self) -> Mapping[str, Adapter]:
        return MappingProxyType(self._runtime.plugins.providers.adapters)

    @property
    def checks(self) -> Mapping[str, Check]:
        return MappingProxyType(self._runtime.plugins.providers.checks)

    @property
    def lights(self) -> Mapping[str, Light]:
        return MappingProxyType(self._runtime.plugins.providers.lights)

    @property
    def patterns(self) -> Mapping[str, Pattern]:
        return MappingProxyType(self._runtime.plugins.providers.patterns)

    @property
    def tools(self) -> Mapping[str, ToolSource]:
        return MappingProxyType(self._runtime.plugins.providers.tools)

    @property
    def models(self) -> Mapping[str, ModelApi]:
        return MappingProxyType(self._runtime.plugins.providers.models)

    @property
    def routes(self) -> Mapping[str, Route]:
        return MappingProxyType(self._runtime.plugins.providers.routes)

    def provided_by(self, plugin: str) -> Mapping[str, Sequence[Any]]:
        """Hook → what one plugin gave for it: its providers, or for a veto or an observer its function."""
        records = {record.name: record for record in self._runtime.plugins.records}
        if plugin not in records:
            raise StrettoError("unknown_plugin", f"There is no plugin {show(plugin)}. {suggest(plugin, records)}")
        if records[plugin].plugin is None:
            raise StrettoError(
                "plugin_failed", f'"{plugin}" is not loaded: {records[plugin].error or "it is switched off"}.'
            )
        return MappingProxyType(records[plugin].provided)

    def close(self) -> None:
        """End the processes that this engine started, give up its leases, and close the store."""
        self._runtime.close()
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _user_data_dir() -> str:
    from platformdirs import user_data_dir

    return user_data_dir("stretto", appauthor=False)
