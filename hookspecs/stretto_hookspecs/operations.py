"""Operations, and the interfaces that offer them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_type_hints

from .errors import StrettoError
from .events import Caller, Event
from .records import record

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from pydantic import BaseModel

    from .assistants import Check
    from .journals import Journal, NamedBlobs
    from .lights import Light
    from .models import ModelApi
    from .packs import LoadedPack, ProjectImport
    from .patterns import Pattern
    from .pending import Backlog
    from .routes import Route
    from .stores import Store
    from .tools import ToolSource
    from .views import ProjectView
    from .work import Adapter, Work


class Call(Protocol):
    """One call of an operation, as its handler sees it."""

    @property
    def caller(self) -> Caller: ...

    @property
    def data_dir(self) -> Path: ...

    @property
    def host(self) -> Host: ...

    @property
    def work(self) -> Work:
        """The `Work` of the calling action or agent, or else one that lasts until the engine closes."""

    @property
    def paged(self) -> bool:
        """Whether the result must stay under 10 KB."""

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call another operation as the same caller."""

    def view(self, project: str, *, at: int | None = None) -> AbstractContextManager[ProjectView]:
        """The project as this caller may see it: now, or as it was after the event with the seq `at`."""

    def import_project(
        self, name: str, folder: str, workflow: str, *, origin: str, overrides: Mapping[str, Any], dry_run: bool = False
    ) -> AbstractContextManager[ProjectImport | None]:
        """For a person: make a project, which the block gives a history. All of it is committed, or none.

        It gives None if the project has come from that origin before.
        """


@record
class Operation:
    """Something that can be asked of the engine, written once for every interface."""

    name: str
    description: str
    input: type[BaseModel]
    #: A pydantic model or a TypedDict; `handler(call, arguments)` returns one.
    result: type[Any]
    handler: Callable[[Any, Any], Any]
    #: "worker" admits everyone, "agent" all but workers bound to a dispatch, "person" only people.
    access: Literal["worker", "agent", "person"] = "agent"
    #: An operation in a group is offered as a tool only where that group is asked for.
    group: str | None = None
    read_only: bool = False
    #: A team's server offers it. It must then run no program, touch no path that the caller names, and tell nothing of
    #: a project that the caller does not reach; the engine checks only `project_name`.
    shared: bool = False

    @staticmethod
    def deferred(
        load: str | Callable[[], tuple[type[BaseModel], type[Any], Callable[[Any, Any], Any]]],
        *,
        name: str,
        description: str,
        access: Literal["worker", "agent", "person"] = "agent",
        group: str | None = None,
        read_only: bool = False,
        shared: bool = False,
    ) -> Operation:
        """An operation that is imported on first use. `load` then gives its input, result and handler.

        As "module:function" it names the handler, whose annotations of `args` and of its result are the two types.
        """
        operation = object.__new__(_Deferred)
        facts = {"name": name, "description": description, "access": access, "group": group, "read_only": read_only}
        vars(operation).update(facts, shared=shared, _load=load)
        return operation


class _Deferred(Operation):
    def __getattr__(self, name: str) -> Any:
        if name not in ("input", "result", "handler"):
            raise AttributeError(name)
        from pkgutil import resolve_name

        if isinstance(load := vars(self)["_load"], str):
            types = get_type_hints(handler := resolve_name(load))
            loaded = types["args"], types["return"], handler
        else:
            loaded = load()
        vars(self).update(zip(("input", "result", "handler"), loaded, strict=True))
        return vars(self)[name]


@dataclass(frozen=True, slots=True)
class OperationRequest:
    """A call that is about to run, as a veto sees it. The arguments have been validated."""

    operation: str
    arguments: Mapping[str, Any]
    caller: Caller


class Driver(Protocol):
    """A run whose ready tasks are being handed to agents in the background."""

    @property
    def problems(self) -> Sequence[str]:
        """Why tasks could not be handed over: a role without an agent, a program that cannot start."""

    def wait(self, timeout: float | None = None) -> bool:
        """Return True once nothing is running and nothing more can be started, or False after `timeout` seconds."""


@record
class Reload:
    """The result of a reload."""

    #: The plugins and packs whose new versions are live.
    plugins: Sequence[str] = ()
    packs: Sequence[str] = ()
    #: For each open run of those packs: that it has taken the edit, or why it cannot.
    runs: Sequence[str] = ()
    #: What does not load. Its last good version, if there is one, goes on serving.
    errors: Sequence[str] = ()


@record
class Reloadable:
    """Where the files lie that a reload reads."""

    #: The packs' folders, and the folder that new ones go in.
    packs: Sequence[Path]
    #: The outside plugins' package folders and files.
    plugins: Sequence[Path]


class Host(Protocol):
    """The engine, as commands and transports see it."""

    @property
    def data_dir(self) -> Path: ...

    @property
    def operations(self) -> Mapping[str, Operation]: ...

    @property
    def commands(self) -> Mapping[str, Command]: ...

    @property
    def transports(self) -> Mapping[str, Transport]: ...

    @property
    def adapters(self) -> Mapping[str, Adapter]: ...

    @property
    def checks(self) -> Mapping[str, Check]: ...

    @property
    def lights(self) -> Mapping[str, Light]: ...

    @property
    def patterns(self) -> Mapping[str, Pattern]: ...

    @property
    def tools(self) -> Mapping[str, ToolSource]: ...

    @property
    def models(self) -> Mapping[str, ModelApi]: ...

    @property
    def routes(self) -> Mapping[str, Route]: ...

    def providers(self, kind: str) -> Mapping[str, Any]:
        """By name, what the plugins gave for the hook `stretto_<kind>`."""

    def view(self, project: str, *, at: int | None = None) -> AbstractContextManager[ProjectView]:
        """The project with nothing hidden: now, or after the event `at`. It is locked meanwhile, so be quick."""

    def backlog(self, project: str) -> AbstractContextManager[Backlog]:
        """A transaction on the project's pending work. Inside another on the same project, it joins that one."""

    def add_pack(self, folder: str | PathLike[str]) -> str:
        """Offer the pack in a folder, under the folder's name, which is returned. A faulty one is refused."""

    def define_pack(
        self,
        name: str,
        workflow: Mapping[str, Any],
        roles: Mapping[str, str | Mapping[str, Any]],
        schemas: Mapping[str, Any] | None = None,
    ) -> str:
        """Offer a pack that has no files. A role is its prompt, or its settings with `prompt` among them."""

    def pack_folders(self) -> Mapping[str, Path]:
        """The packs that can be used."""

    def load_pack(self, pack: str | Path, *, draft: Any = None, installed_only: bool = False) -> LoadedPack:
        """A pack by its folder or name, as its files are now. It runs its `hooks.py`. `draft` replaces its workflow."""

    def blobs(self, name: str) -> NamedBlobs:
        """A plugin's contents in the store, which belong to no project."""

    def provided_by(self, plugin: str) -> Mapping[str, Sequence[Any]]:
        """Hook → what one plugin gave for it: its providers, or for a veto or an observer its function."""

    def subscribe(self, listener: Callable[[Event], object], *, everywhere: bool = False) -> Callable[[], None]:
        """Receive this engine's events or, with `everywhere`, every process's. Call the result to stop."""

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

    def open_store(self, url: str | None = None) -> Store:
        """A new connection to the engine's store, or to another, for copying data whole. The caller closes it."""

    def journal(self, name: str, project: str | None = None) -> Journal:
        """The journal of that name, which by convention starts with the plugin's."""

    def journals(self, project: str | None = None) -> Sequence[str]:
        """The names of the journals that have entries, oldest first."""

    def on_close(self, callback: Callable[[], object]) -> None:
        """Register a function to call when the engine closes, after the observers have had their last event."""

    def develop(self, *paths: str | PathLike[str]) -> Reloadable:
        """Get ready to reload: offer each pack's folder among `paths`, and load each Python file as a plugin."""

    def reload(self, changed: Collection[Path] | None = None) -> Reload:
        """Load the outside plugins and the packs again that have a file among `changed`, or else all of them."""

    def watch(
        self, *paths: str | PathLike[str], on_reload: Callable[[Reload], object] | None = None
    ) -> AbstractContextManager[None]: ...

    def call(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        paged: bool = True,
    ) -> dict[str, Any]: ...

    def start_effects(self) -> None:
        """A long-running command, such as a server, calls this. A one-shot command leaves effects to others.

        With an executor, the engine runs nothing itself, and from now on queues the work of every project.
        """

    @property
    def executor(self) -> str | None:
        """The name of the executor that is in use."""

    def worker(self, queues: Sequence[str], *, jobs: int = 4) -> AbstractContextManager[object]:
        """While the block lasts, do the work of those queues, at most `jobs` pieces of each at once."""

    def drive(
        self,
        project: str,
        *,
        context: str | None = None,
        agents: Mapping[str, Mapping[str, Any]] | None = None,
        jobs: int = 8,
        budget: float | None = None,
    ) -> AbstractContextManager[Driver]: ...


@record
class Command:
    """A subcommand of `stretto`. `run` returns the exit status."""

    name: str
    help: str
    run: Callable[[Host, Namespace], int]
    configure: Callable[[ArgumentParser], None] | None = None


@record
class ServeRequest:
    #: An MCP SDK server (`mcp.server.Server`). Only a transport that has `asgi_app` may be given None.
    server: Any = None
    #: Its initialization options.
    options: Any = None
    host: Host | None = None
    #: The transport's own, such as `port`.
    settings: Mapping[str, Any] = field(default_factory=dict)


@record
class ConnectRequest:
    #: The server's name.
    server: str
    #: Its entry in `mcpServers`, with `${ENV}` filled in.
    config: Mapping[str, Any]
    data_dir: Path
    #: Where a program starts, unless the entry says otherwise.
    folder: Path


class Transport:
    """Carries MCP messages. It overrides `serve`, `connect` or both."""

    name: str

    async def serve(self, request: ServeRequest) -> None:
        """Serve until the peer goes away."""
        raise StrettoError("unknown_transport", f'The transport "{self.name}" cannot serve. Choose another.')

    def connect(self, request: ConnectRequest) -> AbstractAsyncContextManager[Any]:
        """Reach a server whose `type` is this transport's name, and give the SDK's pair of message streams."""
        raise StrettoError("unknown_transport", f'The transport "{self.name}" cannot reach a server. Choose another.')

    def asgi_app(self, request: ServeRequest) -> Callable[[Any, Any, Any], Awaitable[None]]:
        """What `serve` would serve, for a host to mount in a server of its own."""
        raise StrettoError("unknown_transport", f'The transport "{self.name}" has no ASGI app.')
