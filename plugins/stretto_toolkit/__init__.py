"""Tools for the workspace, documents and knowledge. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from stretto_hookspecs import Operation, ToolSource, hookimpl

from .sources import Knowledge, Toolkit
from .table import ENTRIES, Entry


def _offer(entry: Entry) -> Operation:
    def load() -> tuple[Any, type[Any], Any]:
        return (
            entry.model,
            dict,
            lambda call, args: import_module(f"{__name__}.interfaces").call_tool(entry, call, args),
        )

    return Operation.deferred(
        load,
        name=entry.name,
        description=entry.description,
        access="worker",
        group=entry.server,
        read_only=entry.read_only,
    )


@hookimpl
def stretto_operations() -> list[Operation]:
    showing = Operation.deferred(
        f"{__name__}.interfaces:toolkit_settings",
        name="toolkit_settings",
        description="The settings of the workspace, document and knowledge tools. They hold no secret.",
        access="worker",
        group="admin",
        read_only=True,
    )
    return [*map(_offer, ENTRIES.values()), showing]


@hookimpl
def stretto_tools() -> list[ToolSource]:
    return [Toolkit("workspace"), Toolkit("documents"), Knowledge("knowledge")]
