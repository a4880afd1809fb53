"""The hooks. Those that return providers are called once, when an engine loads or reloads its plugins.

A plugin whose hook raises, returns the wrong type or takes a name that is in use is set aside whole.
"""

from collections.abc import Iterable
from typing import Protocol

import pluggy

from .assistants import Check, Guard
from .content import PackFolder, Validator
from .events import Event
from .lights import Light
from .operations import Command, Host, Operation, OperationRequest, Transport
from .stores import StoreProvider
from .work import Action, Adapter, Condition

hookspec = pluggy.HookspecMarker("stretto")
hookimpl = pluggy.HookimplMarker("stretto")


class Hooks(Protocol):
    @hookspec
    def stretto_packs(self) -> Iterable[PackFolder]:
        """Workflow packs. One of the same name in `<data>/.workflows/` wins."""

    @hookspec
    def stretto_operations(self) -> Iterable[Operation]:
        """Operations, which appear in every door."""

    @hookspec
    def stretto_commands(self) -> Iterable[Command]:
        """Verbs for the CLI alone."""

    @hookspec
    def stretto_actions(self) -> Iterable[Action]:
        """Work that the engine does itself, for action tasks and node hooks."""

    @hookspec
    def stretto_conditions(self) -> Iterable[Condition]:
        """Gate condition types."""

    @hookspec
    def stretto_validators(self) -> Iterable[Validator]:
        """Schema dialects."""

    @hookspec
    def stretto_transports(self) -> Iterable[Transport]:
        """MCP transports."""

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
    def stretto_before_operation(self, request: OperationRequest) -> str | None:
        """Return a reason to refuse the call, or None. Any plugin's refusal or crash refuses it."""

    @hookspec
    def stretto_on_event(self, event: Event, host: Host) -> None:
        """Hear of each event that this engine commits, in order, on a background thread. Faults are only logged."""
