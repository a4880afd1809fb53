"""Tools for the authors of packs and plugins. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from stretto_hookspecs import Command, Operation, ProviderKind, hookimpl

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from contextlib import AbstractContextManager
    from os import PathLike

    from stretto_hookspecs import Host, Reload


class Watcher:
    """What `Engine.watch` calls."""

    name = "files"

    def watch(
        self, host: Host, paths: Sequence[str | PathLike[str]], on_reload: Callable[[Reload], object] | None
    ) -> AbstractContextManager[None]:
        from .watching import watching

        return watching(host, paths, on_reload)


@hookimpl
def stretto_hooks() -> list[ProviderKind]:
    return [ProviderKind(name="watchers", type=Watcher)]


@hookimpl
def stretto_watchers() -> list[Watcher]:
    return [Watcher()]


@hookimpl
def stretto_operations() -> list[Operation]:
    check = Operation.deferred(
        f"{__name__}.checking:pack_check",
        name="pack_check",
        description="Load a pack and list its faults; if it has none, explore it with the machine.",
        access="person",
        group="admin",
        read_only=True,
        shared=True,
    )
    return [check]


@hookimpl
def stretto_commands() -> list[Command]:
    return [
        _command("pack", "list, start, check, draw or share workflow packs"),
        _command("plugin", "list, start or test plugins"),
    ]


def _command(name: str, help: str) -> Command:
    return Command(
        name=name,
        help=help,
        configure=lambda parser: resolve_name(f"{__name__}.commands.{name}s:configure")(parser),
        run=lambda host, args: args.handler(host, args) or 0,
    )
