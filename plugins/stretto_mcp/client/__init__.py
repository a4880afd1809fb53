"""The MCP client: the servers of mcp.json as tools. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Action, Check, Command, Operation, ToolSource, Transport, hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Mapping, Sequence
    from contextlib import AbstractAsyncContextManager

    import stretto_hookspecs as specs

    from .client import Client


def _client(host: specs.Host) -> Client:
    from .client import client_of

    return client_of(host)


class _Servers(ToolSource):
    name = "mcp"

    def servers(self, scope: specs.ToolScope) -> Sequence[specs.ToolServer]:
        return _client(scope.host).servers(scope)

    def tools(self, request: specs.ToolListRequest) -> Sequence[specs.Tool]:
        return _client(request.scope.host).tools(request)

    def call(self, request: specs.ToolRequest) -> specs.ToolResult:
        return _client(request.scope.host).call(request)

    def secrets(self, scope: specs.ToolScope) -> Sequence[str]:
        return _client(scope.host).secrets(scope)


class _StreamableHttp(Transport):
    name = "streamable-http"

    def connect(self, request: specs.ConnectRequest) -> AbstractAsyncContextManager[Any]:
        from .remote import connect_streamable_http

        return connect_streamable_http(request)


class _Sse(Transport):
    name = "sse"

    def connect(self, request: specs.ConnectRequest) -> AbstractAsyncContextManager[Any]:
        from .remote import connect_sse

        return connect_sse(request)


class _CallTool(Action):
    name = "mcp.call"
    keys = ("tool", "arguments", "timeout", "repeatable")

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        def is_open(key: str) -> bool:
            return isinstance(params[key], str) and "${" in params[key]

        rules = {
            "tool": (isinstance(tool := params.get("tool"), str) and "." in tool, 'a name such as "server.tool"'),
            "arguments": (isinstance(params.get("arguments", {}), dict), "an object"),
            "timeout": (type(seconds := params.get("timeout", 1)) in (int, float) and seconds > 0, "some seconds"),
            "repeatable": (isinstance(params.get("repeatable", False), bool), "true or false"),
        }
        wrong = [key for key, (holds, _) in rules.items() if not (holds or (key in params and is_open(key)))]
        return [f'"{key}" must be {rules[key][1]}.' for key in wrong]

    def run(self, request: specs.ActionRequest) -> specs.ActionResult:
        from .action import run

        return run(request)

    def recover(self, request: specs.ActionRequest) -> specs.ActionResult:
        from .action import recover

        return recover(request)


class _Files(Check):
    name = "mcp"

    def run(self, host: specs.Host) -> Sequence[specs.Finding]:
        from .doctor import findings

        return findings(host)


def _configure(parser: ArgumentParser) -> None:
    parser.add_argument("subcommand", choices=["login", "logout"], help="get OAuth tokens in a browser, or delete them")
    parser.add_argument("server", metavar="SERVER", help="its name in mcp.json")
    parser.add_argument("--project", metavar="NAME", help="default: the working folder's, if it has one")


def _run(host: specs.Host, args: Namespace) -> int:
    from .logins import run_command

    return run_command(host, args)


@hookimpl
def stretto_tools() -> list[ToolSource]:
    return [_Servers()]


@hookimpl
def stretto_transports() -> list[Transport]:
    return [_StreamableHttp(), _Sse()]


@hookimpl
def stretto_actions() -> list[Action]:
    return [_CallTool()]


@hookimpl
def stretto_checks() -> list[Check]:
    return [_Files()]


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="mcp", help="log in to an MCP server, or out", run=_run, configure=_configure)]


@hookimpl
def stretto_operations() -> list[Operation]:
    described = {
        "settings:mcp_config_get": "The MCP servers of one mcp.json, with secrets masked.",
        "settings:mcp_config_set": "Add, replace or remove one MCP server.",
        "logins:mcp_login": "Begin an OAuth login, which the person finishes in a browser.",
        "logins:mcp_logout": "Delete a server's OAuth tokens.",
    }
    return [
        Operation.deferred(
            f"{__name__}.{handler}",
            name=handler.partition(":")[2],
            description=description,
            access="person",
            group="tools",
            read_only=handler.endswith("_get"),
        )
        for handler, description in described.items()
    ]
