"""`stretto tools list` and `stretto tools call`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any, TextIO

from stretto_hookspecs import Host, StrettoError, harmless, project_here, shell_caller


def configure(parser: ArgumentParser) -> None:
    subparsers = parser.add_subparsers(dest="subcommand", required=True)
    listing = subparsers.add_parser("list", help="show the servers and their tools")
    listing.add_argument("server", nargs="?", metavar="SERVER", help="only this server's")
    calling = subparsers.add_parser("call", help="call a tool; exit 1 if it fails")
    calling.add_argument("tool", metavar="SERVER.TOOL")
    calling.add_argument("arguments", nargs="?", default="{}", metavar="JSON", help="an object, or - to read stdin")
    calling.add_argument("--timeout", type=float, metavar="SECONDS", help="instead of the server's own limit")
    for subparser in (listing, calling):
        subparser.add_argument("--project", metavar="NAME", help="default: the working folder's, if it has one")
        subparser.add_argument("--json", action="store_true", help="print the whole result as JSON")


def run(host: Host, args: Namespace) -> int:
    caller = shell_caller()
    place = {"project_name": args.project or project_here(host)}
    if args.subcommand == "list":
        listed = host.call("tool_list", {**place, "server": args.server}, caller=caller, paged=False)
        _print(_as_json(listed) if args.json else _as_table(listed))
        return 0
    invocation = {"tool": args.tool, "arguments": _parse(args.arguments), "timeout": args.timeout}
    result = host.call("tool_call", {**place, **invocation}, caller=caller, paged=False)
    data = result if args.json else result["data"]
    if data is not None:
        _print(data if isinstance(data, str) else _as_json(data))
    if not (result["success"] or args.json):
        _print(f"{result['tool']} failed: {result['error']}", sys.stderr)
    return 0 if result["success"] else 1


def _parse(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(sys.stdin.buffer.read() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        fault = f"are not JSON ({error})"
    else:
        if isinstance(arguments, dict):
            return arguments
        fault = "must be an object"
    raise StrettoError("invalid_arguments", f"""The arguments {fault}. Write them as '{{"name": "value"}}'.""")


def _as_table(listed: Mapping[str, Any]) -> str:
    lines = []
    for server in listed["servers"]:
        lines.append(f"{_line(server['name'])} ({server['state']}) {_line(server['detail'])}".rstrip())
        own = [
            tool for tool in listed["tools"] if (tool["server"], tool["source"]) == (server["name"], server["source"])
        ]
        width = max((len(tool["name"]) for tool in own), default=0)
        for tool in own:
            summary = _line(tool["description"]).partition(". ")[0].rstrip(".")[:100]
            asks = " [asks first]" if tool["needsApproval"] else ""
            lines.append(f"  {_line(tool['name']):{width}}  {summary}{asks}".rstrip())
    return "\n".join(lines) or "There are no tools. Declare a server in mcp.json."


def _line(text: str) -> str:
    return " ".join(text.split())


def _as_json(value: Any) -> str:
    return harmless(json.dumps(value, ensure_ascii=False, indent=2), as_json=True)


def _print(text: str, stream: TextIO | None = None) -> None:
    print(harmless(text), file=stream or sys.stdout)
