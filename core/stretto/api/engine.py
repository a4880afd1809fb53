"""The engine, as a host application holds it. It wires the layers together, and hands each call to one of them."""

from __future__ import annotations

import os
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, cast

from stretto_hookspecs import (
    Caller,
    Event,
    EventRow,
    Operation,
    Reload,
    Reloadable,
    ServeRequest,
    Store,
    StrettoError,
    Work,
    is_url,
    quoted,
    suggest,
)
from stretto_hookspecs.access import withholding

from ..common.files import make_private
from ..hosting.cleanups import clean_up
from ..hosting.host import PluginHost
from ..operations.invoker import Invoker
from ..packs.catalog import Catalog
from ..packs.confirmed import located
from ..registry.projects import check_registered, find_run, stored_name
from ..runs.pack_view import load_pack
from ..runs.views import viewing
from ..store import journals
from ..store.blobs import StoredBlobs
from ..store.ledger import ENGINE, Ledger, Transaction
from ..store.observers import Observers
from ..store.opening import open_store
from ..store.scope import RunScope
from ..work.context import Services
from ..work.manager import RunDriver, WorkManager
from . import builtin
from .reloading import Reloader

if TYPE_CHECKING:
    from stretto_hookspecs import (
        Adapter,
        Backlog,
        Check,
        Command,
        Driver,
        Journal,
        Light,
        LoadedPack,
        ModelApi,
        NamedBlobs,
        Pattern,
        ProjectView,
        Route,
        ToolSource,
        Transport,
    )

    from .project import Project

_AGENT = Caller()


class Engine:
    """Runs workflows. One engine may be used from many threads, and many engines may share a data folder.

    - `data_dir` defaults to STRETTO_DATA_DIR, else the user's data folder.
    - `store` is a URL, by default STRETTO_STORE or the data folder's SQLite file. With "memory:" nothing outlives the
      engine, and its files go in a temporary folder unless `data_dir` is given.
    - `executor` is a URL too, by default STRETTO_EXECUTOR. With one, commands, actions and agents run on workers.
    - `plugins` are modules, objects or paths of Python files. They are added to the `installed` ones, which may be
      all (True), none (False), or those named along with the base plugins that others build on.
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
        plugin_host = PluginHost(builtin, sources, installed)
        is_networked = getattr(plugin_host.providers.of("stores").get(store.partition(":")[0]), "networked", False)
        for url in (store, executor):
            self._cleanup.enter_context(withholding(url))
        self._store_url, self._data_dir = store, folder
        self._catalog = Catalog(plugin_host, folder, self)
        self._ledger = Ledger(self._connect, is_networked, self._catalog, folder, self._on_commit)
        self._observers = Observers(self)
        self._work = WorkManager(Services(self, self._ledger, self._call_from_work), executor, effects)
        self._invoker = Invoker(self._work)
        self._reloader = Reloader(self._ledger)
        clean_up(self, plugin_host)

    def _connect(self) -> Store:
        return open_store(self._catalog.plugins.providers, self._store_url, self._data_dir)

    def _on_commit(self, tx: Transaction, rows: list[EventRow]) -> None:
        self._observers.publish(self._catalog.plugins.providers, tx.project, rows)
        self._work.on_commit(tx)

    def _call_from_work(
        self, operation: str, arguments: Mapping[str, Any], caller: Caller, work: Work | None
    ) -> dict[str, Any]:
        return self._invoker.call(operation, arguments, caller, paged=False, work=work)

    def project(
        self, name: str, folder: str | os.PathLike[str] | None = None, *, workflow: str | None = None
    ) -> Project:
        """A project, which is registered first if `folder`, or a git URL in its place, is given."""
        from .project import Project

        if folder is not None:
            source = str(folder) if is_url(str(folder)) else str(Path(folder).expanduser().absolute())
            self.call("project_init", {"project_name": name, "project_dir": source, "workflow": workflow})
        return Project(self, name)

    def subscribe(self, listener: Callable[[Event], object], *, everywhere: bool = False) -> Callable[[], None]:
        """Receive each event that this engine commits, in order, on a background thread. Call the result to stop.

        With `everywhere`, hear of those of every process that shares the store, about a tenth of a second late.
        """
        return self._observers.follow(self._ledger, listener) if everywhere else self._observers.subscribe(listener)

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
            raise StrettoError("invalid_arguments", f"A plugin's event is named as plugin/what, not {quoted(type)}.")
        with self._ledger.transaction(stored_name(project), caller or ENGINE) as tx:
            check_registered(tx)
            tx.append(context and find_run(tx, context).id, type, journals.plain(type, data), tx.caller)

    def open_store(self, url: str | None = None) -> Store:
        """A new connection to the engine's store, or to another, for copying data whole. The caller closes it."""
        return open_store(self._catalog.plugins.providers, url or self._store_url, self._data_dir, must_be_shared=True)

    def journal(self, name: str, project: str | None = None) -> Journal:
        """A plugin's own append-only log in the store."""
        return journals.StoredJournal(self._ledger, stored_name(project or ""), name)

    def journals(self, project: str | None = None) -> Sequence[str]:
        """The names of the journals that have entries, oldest first."""
        with self._ledger.connection as store:
            return journals.names_in(store, stored_name(project or ""))

    def blobs(self, name: str) -> NamedBlobs:
        """A plugin's contents in the store, which belong to no project."""
        return StoredBlobs(self._ledger, name)

    @contextmanager
    def view(self, project: str, *, at: int | None = None) -> Iterator[ProjectView]:
        """The project with nothing hidden: now, or after the event `at`. It is locked meanwhile, so be quick."""
        with self._ledger.transaction(stored_name(project)) as tx, viewing(tx, at, partial(RunScope, tx)) as view:
            yield view

    @contextmanager
    def backlog(self, project: str) -> Iterator[Backlog]:
        """A transaction on the project's pending work. Inside another on the same project, it joins that one."""
        from ..work.backlog import ProjectBacklog

        with self._ledger.transaction(stored_name(project)) as tx:
            yield ProjectBacklog(self._work.services, tx)

    def asgi_app(self, **settings: Any) -> Callable[[Any, Any, Any], Awaitable[None]]:
        """The HTTP server with all of its routes, to mount in a host's own server."""
        if "http" not in self.transports:
            raise StrettoError("unknown_transport", 'The plugin "http" is not loaded. See `stretto plugin list`.')
        return self.transports["http"].asgi_app(ServeRequest(host=self, settings=settings))

    def on_close(self, callback: Callable[[], object]) -> None:
        """Register a function to call when the engine closes, after the observers have had their last event."""
        self._cleanup.callback(callback)

    def add_pack(self, folder: str | os.PathLike[str]) -> str:
        """Offer the pack in a folder, under the folder's name, which is returned. A faulty one is refused."""
        path = located(Path(folder).expanduser())
        self._catalog.offer(path)
        return self._catalog.load(path.name).definition.source["name"]

    def define_pack(
        self,
        name: str,
        workflow: Mapping[str, Any],
        roles: Mapping[str, str | Mapping[str, Any]],
        schemas: Mapping[str, Any] | None = None,
    ) -> str:
        """Offer a pack that has no files, and return its name. A faulty one is refused.

        A role is its prompt, or its settings with `prompt` among them; it writes no source unless it has `writes`. A
        schema is a JSON Schema or a pydantic model.
        """
        from ..packs.defining import write_pack

        self._catalog.offer(write_pack(self._data_dir, name, workflow, roles, schemas or {}), never_changes=True)
        return self._catalog.load(name).definition.source["name"]

    def pack_folders(self) -> Mapping[str, Path]:
        """The packs that can be used."""
        return self._catalog.folders()

    def load_pack(self, pack: str | Path, *, draft: Any = None, installed_only: bool = False) -> LoadedPack:
        """A pack by its folder or name, as its files are now. It runs its `hooks.py`. `draft` replaces its workflow."""
        return load_pack(self._catalog, pack, draft, installed_only)

    def develop(self, *paths: str | os.PathLike[str]) -> Reloadable:
        """Get ready to reload: offer each pack's folder among `paths`, and load each Python file as a plugin."""
        return self._reloader.develop([located(Path(path)) for path in paths])

    def reload(self, changed: Collection[Path] | None = None) -> Reload:
        """Load the outside plugins and packs again: all, or those of `changed` files. Open runs take fitting edits."""
        return self._reloader.reload(changed)

    def watch(
        self, *paths: str | os.PathLike[str], on_reload: Callable[[Reload], object] | None = None
    ) -> AbstractContextManager[None]:
        """While the block lasts, reload whenever a plugin or a pack is saved. It is for development only.

        Among `paths`, a pack's folder is offered as a pack, and a Python file is loaded as a plugin.
        """
        for watcher in self.providers("watchers").values():
            return cast(AbstractContextManager[None], watcher.watch(self, paths, on_reload))
        raise StrettoError("unknown_plugin", 'Watching files needs the plugin "authoring", which is not loaded.')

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
        return self._invoker.call(operation, arguments, caller or _AGENT, paged)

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
        With `jobs=0`, only the engine's own work on this run is done.
        """
        with self._ledger.transaction(stored_name(project)) as tx:
            run = find_run(tx, context)
            self._work.start_driving(tx, run, agents or {}, jobs, budget)
        return RunDriver(self._work, tx.name, run.id)

    def start_effects(self) -> None:
        """Run effects from now on, in an engine that was opened without. With an executor, queue every project's."""
        self._work.start_effects()

    def worker(self, queues: Sequence[str], *, jobs: int = 4) -> AbstractContextManager[object]:
        """While the block lasts, do the work of those queues, at most `jobs` pieces of each at once."""
        return self._work.worker(queues, jobs)

    @property
    def executor(self) -> str | None:
        return self._work.executor

    @property
    def data_dir(self) -> Path:
        return self._data_dir

    def providers(self, kind: str) -> Mapping[str, Any]:
        """By name, what the plugins gave for the hook `stretto_<kind>`."""
        return MappingProxyType(self._catalog.plugins.providers.of(kind))

    @property
    def operations(self) -> Mapping[str, Operation]:
        return self.providers("operations")

    @property
    def commands(self) -> Mapping[str, Command]:
        return self.providers("commands")

    @property
    def transports(self) -> Mapping[str, Transport]:
        return self.providers("transports")

    @property
    def adapters(self) -> Mapping[str, Adapter]:
        return self.providers("adapters")

    @property
    def checks(self) -> Mapping[str, Check]:
        return self.providers("checks")

    @property
    def lights(self) -> Mapping[str, Light]:
        return self.providers("lights")

    @property
    def patterns(self) -> Mapping[str, Pattern]:
        return self.providers("patterns")

    @property
    def tools(self) -> Mapping[str, ToolSource]:
        return self.providers("tools")

    @property
    def models(self) -> Mapping[str, ModelApi]:
        return self.providers("models")

    @property
    def routes(self) -> Mapping[str, Route]:
        return self.providers("routes")

    def provided_by(self, plugin: str) -> Mapping[str, Sequence[Any]]:
        """Hook → what one plugin gave for it: its providers, or for a veto or an observer its function."""
        records = {record.name: record for record in self._catalog.plugins.records}
        if plugin not in records:
            raise StrettoError("unknown_plugin", f"There is no plugin {quoted(plugin)}. {suggest(plugin, records)}")
        if records[plugin].plugin is None:
            raise StrettoError(
                "plugin_failed", f'"{plugin}" is not loaded: {records[plugin].error or "it is switched off"}.'
            )
        return MappingProxyType(records[plugin].provided)

    def close(self) -> None:
        """End the processes that this engine started, give up its leases, and close the store."""
        self._work.close()
        self._observers.close()
        self._ledger.close()
        make_private(self._data_dir)  # A plugin may have created the data folder.
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _user_data_dir() -> str:
    from platformdirs import user_data_dir

    return user_data_dir("stretto", appauthor=False)
