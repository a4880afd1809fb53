"""The studio: a web app to watch, review and edit workflows. Every engine loads this module, so it stays small."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Command, Host, Operation, Route, RouteRequest, hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


class StudioRoute(Route):
    name = "studio"
    path = "/"
    public = True

    def open(self, request: RouteRequest) -> AbstractAsyncContextManager[Any]:
        from .pages import Pages

        return nullcontext(Pages())


@hookimpl
def stretto_routes() -> list[Route]:
    return [StudioRoute()]


@hookimpl
def stretto_operations() -> list[Operation]:
    # A pack decides what runs as this user, and so does the program that drives a run: both are a person's to choose.
    def operation(module: str, name: str, description: str, read_only: bool = False) -> Operation:
        handler = f"{__name__}.{module}:{name}"
        return Operation.deferred(
            handler,
            name=name,
            description=description,
            access="person",
            group="studio",
            read_only=read_only,
            shared=module != "editing.operations",
        )

    return [
        operation("editing.operations", "pack_open", "A pack's workflow and roles, even if it has faults.", True),
        operation("editing.operations", "pack_create", "Make a pack in the data folder, empty or as a copy."),
        operation("editing.operations", "pack_save", "Write edits into a pack's files, keeping all else as it is."),
        operation("editing.operations", "pack_rename", "Rename a pack in the data folder. Its projects follow."),
        operation(
            "editing.operations", "pack_delete", "Move a pack out of the data folder's packs, unless it is in use."
        ),
        operation("starting", "pack_params", "A workflow's parameters, with a project's values for them.", True),
        operation("driving", "drive_start", "Launch an agent for each ready task, on workers or else here."),
        operation("driving", "drive_stop", "End the agents that drive_start launched. Their tasks stay open."),
        operation("driving", "drive_status", "The runs that are being driven, and the agents on offer.", True),
    ]


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="studio", help="watch, review and edit in the browser", run=_run, configure=_configure)]


def _configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: 7879, or any free one if that is taken")
    parser.add_argument("--no-open", action="store_true", help="only print the address")


def _run(host: Host, args: Namespace) -> int:
    from .command import serve

    return serve(host, args.port, opens_browser=not args.no_open)
