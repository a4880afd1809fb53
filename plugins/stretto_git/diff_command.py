"""`stretto diff`."""

import base64
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from stretto_hookspecs import (
    Caller,
    Host,
    harmless,
    is_terminal,
    listing,
    require_project,
    shell_caller,
    shell_owner,
)

_BOLD, _RED, _GREEN, _YELLOW, _CYAN = 1, 31, 32, 33, 36
_LINE_COLOURS = {"+": _GREEN, "-": _RED, "@": _CYAN}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("project", nargs="?", metavar="PROJECT", help="it may be left out inside the project's folder")
    add("--node", metavar="ID", help="only what this task changed, or the tasks in this container")
    add("--stat", action="store_true", help="list the files, with their lines added and removed")
    add("--context", metavar="RUN", help="such as iter-2; by default the active or last run")
    add("--json", action="store_true", help="print the result, or the refusal, as JSON")


def run(host: Host, args: Namespace) -> int:
    caller = shell_caller()
    if not (caller.dispatch or shell_owner()):  # A person's script needs the bytes as they are, too.
        caller = Caller.os_user("script").here()
    query = {"project_name": require_project(host, args.project), "context": args.context, "node_id": args.node}
    query["format"] = "files" if args.stat else "diff" if args.json or is_terminal(1) else "patch"
    result = host.call("code_diff", query, caller=caller, paged=False)
    if args.json:
        print(harmless(json.dumps(result, indent=2), as_json=True))
        return 0
    if query["format"] == "patch":
        sys.stdout.buffer.write(base64.b64decode(result["content"]))
    else:
        lines = _stat(result) if args.stat else _diff(result["content"])
        sys.stdout.buffer.write("".join(lines).encode(sys.stdout.encoding, errors="backslashreplace"))
    sys.stdout.buffer.flush()
    if mixed := result.get("mixed"):
        _remark(f"In {listing(mixed)}, the work of {args.node} cannot be told from that of other tasks.")
    if result.get("masked"):
        _remark("Secrets are masked in this copy, so applying it would not give the same files.")
    if not (args.stat or result["content"]):
        _remark("No file has changed.")
    return 0


def _diff(content: str) -> Iterator[str]:
    in_header = False
    for line in content.split("\n")[:-1]:
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        is_unseen = line.startswith(("# ", "Binary files "))
        yield _drawn(line, _YELLOW if is_unseen else _BOLD if in_header else _LINE_COLOURS.get(line[:1])) + "\n"


def _stat(result: dict[str, Any]) -> Iterator[str]:
    files, total = result["files"], result["total"]
    names = [f"{file['was']} -> {file['path']}" if "was" in file else file["path"] for file in files]
    names = [harmless(name).replace("\n", "\\n").replace("\t", "\\t") for name in names]
    width = min(max(map(len, names), default=0), 60)
    for file, name in zip(files, names, strict=True):
        size = f"{_drawn('+' + str(file['added']), _GREEN)} {_drawn('-' + str(file['removed']), _RED)}"
        if unseen := "not kept: too large or unreadable" if "notKept" in file else "binary" if "binary" in file else "":
            size = _drawn(unseen, _YELLOW)
        yield f"{file['status']:8}  {name:{width}}  {size}\n"
    yield f"{total} file{'' if total == 1 else 's'} changed, +{result['added']} -{result['removed']}\n"


def _drawn(text: str, colour: int | None) -> str:
    return f"\x1b[{colour}m{harmless(text)}\x1b[0m" if colour and _has_colour() else harmless(text)


def _has_colour() -> bool:
    given = os.environ.get
    # Windows's old console would show the codes themselves.
    if sys.platform == "win32" and not (given("WT_SESSION") or given("TERM_PROGRAM")):
        return False
    return is_terminal(1) and not given("NO_COLOR") and given("TERM") != "dumb"


def _remark(text: str) -> None:
    print(harmless(text), file=sys.stderr)
