"""`stretto token`: who may use a team's server."""

import json
import sys
import time
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime
from functools import partial
from typing import Any

from rich.cells import cell_len

from stretto_hookspecs import Host, add_yes_option, harmless, shell_person

Json = dict[str, Any]

_FIRST = (
    "This is the store's first token. Its HTTP servers are now a team's: they take only such tokens, and leave "
    "commands and agents to workers."
)


def configure(parser: ArgumentParser) -> None:
    # These options may stand before or after the action, whose defaults must not replace them.
    common = ArgumentParser(add_help=False, argument_default=SUPPRESS)
    _add_common_options(common)
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    add_action = partial(actions.add_parser, parents=[common], allow_abbrev=False)
    create = add_action("create", help="print a new token, this once")
    create.add_argument("kind", choices=("person", "agent"), type=_kind, help="what its holder is")
    create.add_argument("name", metavar="NAME", help="its holder's")
    reach = create.add_mutually_exclusive_group(required=True)
    reach.add_argument("--projects", metavar="A,B", type=_names, help="those that it reaches, which need not exist yet")
    reach.add_argument("--all-projects", action="store_true", help="it reaches every project; a person's also manages")
    create.add_argument("--days", metavar="N", type=int, help="how long it lasts (default: 90)")
    add_action("list", help="show each token's id, holder, projects and expiry")
    add_action("revoke", help="end a token").add_argument("id", metavar="ID")
    _add_common_options(parser)


def _add_common_options(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result, or the refusal, as JSON")
    add_yes_option(parser)


def _kind(word: str) -> str:
    if word not in ("person", "agent"):
        raise ArgumentTypeError(f'a token is for a person or an agent, not "{harmless(word)}"')
    return word


def _names(text: str) -> list[str]:
    if not (names := [name for name in text.split(",") if name.strip()]):
        raise ArgumentTypeError("name at least one project")
    return names


def run(host: Host, args: Namespace) -> int:
    person = shell_person(args.yes)
    result = host.call(f"token_{args.action}", _arguments(args), caller=person, paged=False)
    if args.json:
        print(json.dumps(result, indent=2))
    elif args.action == "create":
        # Alone on stdout, so that a script can take it.
        print(result["token"])
        what = f"The token {result['id']} is {_holder(result)}, until {result['expiresAt'][:10]}"
        print(harmless(f"{what}. Keep it now: it is not shown again."), file=sys.stderr)
    elif args.action == "revoke":
        print(harmless(f"Revoked {result['id']}, which was {_holder(result)}."))
    else:
        print(_table(result["tokens"]) or "There are none. See `stretto token --help`.")
    if args.action == "create" and len(host.call("token_list", caller=person, paged=False)["tokens"]) == 1:
        print(_FIRST, file=sys.stderr)
    return 0


def _arguments(args: Namespace) -> Json:
    if args.action == "create":
        days = {} if args.days is None else {"days": args.days}
        return {"name": args.name, "kind": args.kind, "projects": args.projects or ["*"], **days}
    # A whole token will do, and is not sent on.
    return {"id": args.id.removeprefix("stretto_").partition("_")[0]} if args.action == "revoke" else {}


def _reach(entry: Json) -> str:
    return "all projects" if entry["projects"] == ["*"] else ", ".join(entry["projects"])


def _holder(entry: Json) -> str:
    return f"for the {entry['kind']} {entry['name']}, on {_reach(entry)}"


def _table(entries: list[Json]) -> str:
    rows = [list(map(harmless, _row(entry))) for entry in entries]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    )


def _row(entry: Json) -> list[str]:
    made = f"made {entry['createdAt'][:10]} by {entry['createdBy']}"
    return [entry["id"], entry["kind"], entry["name"], _reach(entry), made, _end(entry)]


def _end(entry: Json) -> str:
    if entry["revokedAt"]:
        return f"revoked {entry['revokedAt'][:10]}"
    if not (end := entry.get("expiresAt")):
        return ""
    return f"{'expired' if datetime.fromisoformat(end).timestamp() <= time.time() else 'expires'} {end[:10]}"
