"""What the two commands share: their actions' parsers, calls to the engine, and printing."""

import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any

from rich.console import Console
from rich.text import Text

from stretto_hookspecs import Caller, Host, harmless, is_terminal, shell_caller

Json = dict[str, Any]
#: Text, or text and its style.
Part = str | tuple[str, str]

_JSON_HELP = "print the result, or the refusal, as JSON"


class Actions:
    """The subcommands of one command. `--json` may stand before or after the action."""

    def __init__(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help=_JSON_HELP)
        self._parsers = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add(self, name: str, handler: Callable[[Host, Namespace], int | None], help: str) -> ArgumentParser:
        parser = self._parsers.add_parser(name, help=help, description=help, allow_abbrev=False)
        parser.add_argument("--json", action="store_true", default=SUPPRESS, help=_JSON_HELP)
        parser.set_defaults(handler=handler, usage_error=parser.error)
        return parser


def call(host: Host, operation: str, caller: Caller | None = None, /, **arguments: Any) -> Json:
    """An argument that is None is left out."""
    given = {key: value for key, value in arguments.items() if value is not None}
    # A pack's hooks.py may print, which must not end up in a result.
    with redirect_stdout(sys.stderr):
        return host.call(operation, given, caller=caller or shell_caller(), paged=False)


def say(*parts: Part) -> None:
    _print(_text(parts))


def say_json(value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=not _encoding().lower().startswith("utf"))
    print(harmless(text, as_json=True), flush=True)


def say_table(rows: Sequence[Sequence[Part]]) -> None:
    """One line for each row, however wide, so that a script can search it."""
    cells = [[_text([cell]) for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        line = Text("  ").join(cell + " " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=True))
        line.rstrip()
        _print(line)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _text(parts: Sequence[Part]) -> Text:
    return Text.assemble(*(harmless(part) if isinstance(part, str) else (harmless(part[0]), part[1]) for part in parts))


def _print(line: Text) -> None:
    has_colour = is_terminal(1) and not os.environ.get("NO_COLOR")
    console = Console(soft_wrap=True, color_system="auto" if has_colour else None)
    with console.capture() as drawn:
        console.print(line)
    print(drawn.get().encode(_encoding(), "backslashreplace").decode(_encoding()), end="", flush=True)


def _encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "utf-8"
