"""The HarmonyOS toolchain. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from stretto_hookspecs import (
    Action,
    ActionRequest,
    ActionResult,
    Check,
    Finding,
    Host,
    Operation,
    PackFolder,
    Tool,
    ToolListRequest,
    ToolRequest,
    ToolResult,
    ToolScope,
    ToolServer,
    ToolSource,
    hookimpl,
)

from .table import TOOLS, Entry

_NAME = "harmonyos"


def _load(entry: Entry) -> tuple[Any, Any, Any]:
    from .interfaces import as_operation

    return entry.input(), entry.result(), partial(as_operation, entry)


class _ToolAction(Action):
    def __init__(self, entry: Entry) -> None:
        self.name = entry.name
        self._entry = entry

    @property
    def keys(self) -> Collection[str]:  # type: ignore[override]
        return self._entry.input().spellings()

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        return self._entry.input().faults(params)

    def run(self, request: ActionRequest) -> ActionResult:
        from .interfaces import as_action

        return as_action(self._entry, request)


class _Tools(ToolSource):
    name = _NAME

    def servers(self, scope: ToolScope) -> Sequence[ToolServer]:
        """None for those who do other work, whose agents would pay for the tools' descriptions on every turn."""
        from .presence import is_in_use

        return [ToolServer(name=_NAME)] if is_in_use(scope.folder) else []

    def tools(self, request: ToolListRequest) -> Sequence[Tool]:
        from .interfaces import bridge_tools

        return bridge_tools()

    def call(self, request: ToolRequest) -> ToolResult:
        from .interfaces import as_tool

        return as_tool(request)


class _Doctor(Check):
    name = _NAME

    def run(self, host: Host) -> Sequence[Finding]:
        from .doctor import examine

        return examine()


@hookimpl
def stretto_operations() -> list[Operation]:
    return [
        Operation.deferred(
            partial(_load, entry),
            name=entry.name,
            description=entry.description,
            group=entry.group,
            read_only=entry.read_only,
        )
        for entry in TOOLS.values()
    ]


@hookimpl
def stretto_actions() -> list[Action]:
    return [_ToolAction(entry) for entry in TOOLS.values() if not entry.follows_jobs]


@hookimpl
def stretto_tools() -> list[ToolSource]:
    return [_Tools()]


@hookimpl
def stretto_checks() -> list[Check]:
    return [_Doctor()]


@hookimpl
def stretto_packs() -> list[PackFolder]:
    return [PackFolder(name=_NAME, path=Path(__file__).with_name("pack"))]
