"""Operations, and the doors that lead to them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from .events import Caller, Event

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from pydantic import BaseModel

    from .assistants import Check
    from .lights import Light
    from .work import Adapter


class Call(Protocol):
    """One call of an operation, as its handler sees it."""

    @property
    def caller(self) -> Caller: ...

    @property
    def data_dir(self) -> Path: ...

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call another operation as the same caller."""


@dataclass(frozen=True, kw_only=True)
class Operation:
    """Something that can be asked of the engine, written once for every door."""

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


@dataclass(frozen=True, kw_only=True)
class Reload:
    """What came of a save."""

    #: The plugins and packs whose new versions are live.
    plugins: Sequence[str] = ()
    packs: Sequence[str] = ()
    #: For each open run of those packs: that it has taken the edit, or why it cannot.
    runs: Sequence[str] = ()
    #: What does not load. Its last good version, if there is one, goes on serving.
    errors: Sequence[str] = ()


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

    def provided_by(self, plugin: str) -> Mapping[str, Sequence[Any]]:
        """Hook → what one plugin gave for it: its providers, or for a veto or an observer its function."""

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]: ...

    def on_close(self, callback: Callable[[], object]) -> None:
        """Have it called when the engine closes, after the observers have heard their last event."""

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
        """A command that stays, such as a server, calls this. A one-shot verb leaves effects to others."""

    def drive(
        self,
        project: str,
        *,
        context: str | None = None,
        agents: Mapping[str, Mapping[str, Any]] | None = None,
        jobs: int = 8,
        budget: float | None = None,
    ) -> AbstractContextManager[Driver]: ...


@dataclass(frozen=True, kw_only=True)
class Command:
    """A verb of the `stretto` command. `run` returns the exit status."""

    name: str
    help: str
    run: Callable[[Host, Namespace], int]
    configure: Callable[[ArgumentParser], None] | None = None


@dataclass(frozen=True, kw_only=True)
class ServeRequest:
    #: An MCP SDK server (`mcp.server.Server`).
    server: Any
    #: Its initialization options.
    options: Any


class Transport(ABC):
    """Carries MCP messages between clients and the server."""

    name: str

    @abstractmethod
    async def serve(self, request: ServeRequest) -> None:
        """Serve until the peer goes away."""
