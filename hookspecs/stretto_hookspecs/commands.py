"""What every plugin's command needs, so that all keep the same conventions."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import StrettoError
from .events import Caller
from .marks import shell_owner

if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Sequence

    from .operations import Host

# What moves the cursor, reorders a line or cannot be seen. Joiners stay, since scripts and emoji need them.
_UNSAFE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)


def is_terminal(descriptor: int) -> bool:
    """To `os.isatty` on Windows, NUL is a terminal too, and so a script's input would pass for a person."""
    if sys.platform != "win32" or not os.isatty(descriptor):
        return os.isatty(descriptor)
    import ctypes
    import msvcrt

    handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
    return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))


def shell_caller(is_interactive: bool | None = None) -> Caller:
    """The caller of a command that anybody may use: a task's worker, the person at a terminal, or else an agent."""
    project, dispatch = os.environ.get("STRETTO_PROJECT"), os.environ.get("STRETTO_DISPATCH")
    if project and dispatch:
        return Caller.worker(project, dispatch)
    is_person = (is_terminal(0) if is_interactive is None else is_interactive) and not shell_owner()
    return (Caller.os_user("terminal") if is_person else Caller()).here()


def shell_person(yes: bool = False, is_interactive: bool | None = None) -> Caller:
    """The caller of a person's command. It refuses an assistant's shell, and a script that has not said `--yes`."""
    # An agent may be reading either refusal, so neither names a way round it.
    if owner := shell_owner():
        why = f"this shell belongs to {owner}. Nothing was changed. Ask the person to run the command in a terminal"
        raise StrettoError("needs_person", f"Only a person can do this, and {why} of their own.")
    if not (yes or (is_terminal(0) if is_interactive is None else is_interactive)):
        why = "the input is not a terminal. Nothing was changed. The person can run the command in a terminal"
        raise StrettoError("needs_person", f"Only a person can do this, and {why}.")
    return Caller.os_user("script" if yes else "terminal").here()


def add_yes_option(parser: ArgumentParser) -> None:
    """Add `--yes`, which the help does not show to an assistant."""
    from argparse import SUPPRESS

    help = SUPPRESS if shell_owner() else "do not ask; for a person's own scripts"
    parser.add_argument("--yes", action="store_true", help=help)


def make_sure(question: str) -> None:
    """Ask on the terminal, and refuse unless the answer is yes."""
    sys.stdout.flush()
    print(harmless(question), "[y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise StrettoError("not_confirmed", "That was not a yes, so nothing was changed.")


def project_here(host: Host) -> str | None:
    """A worker's own project, or else the one whose folder or worktree is nearest above the current one."""
    if project := shell_caller().project:
        return project
    known = host.call("project_folders", caller=Caller().here(), paged=False)
    owners = {Path(folder): name for key in ("elsewhere", "projects") for name, folder in known.get(key, {}).items()}
    here = Path.cwd().resolve()
    return next((owners[folder] for folder in (here, *here.parents) if folder in owners), None)


def require_project(host: Host, named: str | None = None) -> str:
    """The project that was named, or else `project_here`. It refuses if there is neither."""
    if project := named or project_here(host):
        return project
    known = ", ".join(list(host.call("project_folders", paged=False)["projects"])[:12])
    choice = f"Name one ({known}), or register" if known else "Register"
    raise StrettoError("unknown_project", f"This folder belongs to no project. {choice} it with `stretto init`.")


def agent_for_all(host: Host, name: str | None, program: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The `agents` of a drive, from a person's choice of an agent, the words of its program, both or neither."""
    if name is None:
        return {"*": {"agent": "command", "with": {"run": [*program]}}} if program else {}
    if name not in host.adapters:
        raise StrettoError("unknown_agent", f'There is no agent "{name}". Choose one of: {", ".join(host.adapters)}.')
    if not program:
        return {"*": {"agent": name}}
    if "program" not in (host.adapters[name].keys or ()):
        return {"*": {"agent": name, "with": {"run": [*program]}}}
    first, *rest = program
    params = {"args": [*program]} if first.startswith("-") else {"program": first, "args": rest}
    return {"*": {"agent": name, "with": params}}


def harmless(text: str, *, as_json: bool = False) -> str:
    """The text with each character that could steer a terminal spelled out, as `\\x1b`, or as JSON escapes it."""
    import json

    def spelled(found: re.Match[str]) -> str:
        return json.dumps(found[0])[1:-1] if as_json else found[0].encode("unicode_escape").decode()

    return re.sub(_UNSAFE, spelled, text.replace("\r\n", "\n"))
