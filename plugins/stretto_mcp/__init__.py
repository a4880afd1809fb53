"""Serves the engine's operations as MCP tools. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stretto_hookspecs import Command, Host, ServeRequest, Transport, hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


class _Stdio(Transport):
    name = "stdio"

    async def serve(self, request: ServeRequest) -> None:
        from .stdio import serve_stdio

        await serve_stdio(request)


def _configure(parser: ArgumentParser) -> None:
    parser.add_argument("--groups", default="", metavar="A,B", help="also offer these groups of tools, such as admin")
    parser.add_argument("--dispatch", metavar="ID", help="serve the worker of this dispatch only what its task needs")
    parser.add_argument(
        "--project", metavar="NAME", help="the dispatch's project (default: STRETTO_PROJECT, else this folder's)"
    )


def _run(host: Host, args: Namespace) -> int:
    from .streams import claim_streams

    # First, since a plugin's thread may print during the imports.
    claim_streams()
    from .command import serve

    serve(host, [name.strip() for name in args.groups.split(",") if name.strip()], args.dispatch, args.project)
    return 0


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="serve", help="Serve the engine to an assistant over MCP.", run=_run, configure=_configure)]


@hookimpl
def stretto_transports() -> list[Transport]:
    return [_Stdio()]
