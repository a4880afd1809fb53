"""The hooks. Those that return providers are called once, when an engine loads or reloads its plugins.

A plugin whose hook raises, returns the wrong type or takes a name that is in use is not loaded at all.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

import pluggy

if TYPE_CHECKING:
    from .assistants import Check, Guard
    from .cleanups import Cleanup
    from .content import PackFolder, Validator
    from .events import Event
    from .executors import Executor
    from .kinds import ProviderKind
    from .lights import Light
    from .models import ModelApi
    from .operations import Command, Host, Operation, OperationRequest, Transport
    from .packs import PackLibrary
    from .patterns import Pattern
    from .pending import SchedulerProvider
    from .routes import Route
    from .runners import Runner
    from .stores import StoreProvider
    from .tools import ToolSource
    from .work import Action, Adapter, Condition
    from .workspaces import WorkspaceProvider

hookspec = pluggy.HookspecMarker("stretto")
hookimpl = pluggy.HookimplMarker("stretto")


class Hooks(Protocol):
    @hookspec
    def stretto_packs(self) -> Iterable[PackFolder]:
        """Workflow packs. One of the same name in `<data>/.workflows/` wins."""

    @hookspec
    def stretto_operations(self) -> Iterable[Operation]:
        """Operations, which appear in every interface."""

    @hookspec
    def stretto_commands(self) -> Iterable[Command]:
        """Commands for the CLI alone."""

    @hookspec
    def stretto_actions(self) -> Iterable[Action]:
        """Work that the engine does itself, for action tasks and node hooks."""

    @hookspec
    def stretto_conditions(self) -> Iterable[Condition]:
        """Gate condition types."""

    @hookspec
    def stretto_runners(self) -> Iterable[Runner]:
        """Ways to get per-test results from a kind of test program."""

    @hookspec
    def stretto_validators(self) -> Iterable[Validator]:
        """Schema dialects."""

    @hookspec
    def stretto_patterns(self) -> Iterable[Pattern]:
        """Node types that expand into the five core ones."""

    @hookspec
    def stretto_transports(self) -> Iterable[Transport]:
        """MCP transports, for the server, for the client or for both."""

    @hookspec
    def stretto_tools(self) -> Iterable[ToolSource]:
        """Sources of tools, which are called through the bridge."""

    @hookspec
    def stretto_models(self) -> Iterable[ModelApi]:
        """Wire formats of model endpoints."""

    @hookspec
    def stretto_routes(self) -> Iterable[Route]:
        """ASGI apps to mount on the HTTP server."""

    @hookspec
    def stretto_adapters(self) -> Iterable[Adapter]:
        """Ways to set up an assistant, and to launch an agent for a role."""

    @hookspec
    def stretto_guards(self) -> Iterable[Guard]:
        """Rules and reminders for assistants' hooks. Those of a pack's `hooks.py` bind only its runs."""

    @hookspec
    def stretto_checks(self) -> Iterable[Check]:
        """Checks for `stretto doctor`."""

    @hookspec
    def stretto_lights(self) -> Iterable[Light]:
        """Drivers of status lights."""

    @hookspec
    def stretto_stores(self) -> Iterable[StoreProvider]:
        """Places where state can live."""

    @hookspec
    def stretto_executors(self) -> Iterable[Executor]:
        """Ways to have commands, actions and agents run by workers on other machines."""

    @hookspec
    def stretto_cleanups(self) -> Iterable[Cleanup]:
        """Ways to finish or undo, when an engine starts, what a killed process left in the data folder."""

    @hookspec
    def stretto_schedulers(self) -> Iterable[SchedulerProvider]:
        """What puts pending work on an executor's queues, and does it on a worker."""

    @hookspec
    def stretto_workspaces(self) -> Iterable[WorkspaceProvider]:
        """Places where a run's code can live, beyond a plain folder."""

    @hookspec
    def stretto_pack_libraries(self) -> Iterable[PackLibrary]:
        """Sources of packs that can change while an engine runs."""

    @hookspec
    def stretto_hooks(self) -> Iterable[ProviderKind]:
        """Hooks of the plugin's own, for other plugins to implement."""

    @hookspec
    def stretto_before_operation(self, request: OperationRequest) -> str | None:
        """Return a reason to refuse the call, or None. Any plugin's refusal or crash refuses it."""

    @hookspec
    def stretto_on_event(self, event: Event, host: Host) -> None:
        """Receive each event that this engine commits, in order, on a background thread. Faults are only logged."""
