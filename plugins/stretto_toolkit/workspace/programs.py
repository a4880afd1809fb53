"""Runs an agent's commands and Python code."""

import os
import shutil
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from stretto_hookspecs import ToolScope

from .. import settings
from ..pages import end_of, room, size_of, start_of
from ..places import Workspace
from ..signatures import PathText
from ..sources import Failure
from . import command_lists

Seconds = Annotated[float, Field(gt=0, le=3600, description="Seconds, after which it is ended")]
#: A key can have any name, so a child gets only the variables that are known to hold none.
_PASSED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "LC_*", "XDG_*", "CI"),
    *("TMPDIR", "TEMP", "TMP", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERNAME", "USERPROFILE", "APPDATA"),
    *("LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES*", "PROCESSOR_ARCHITECTURE"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NODE_PATH", "GOPATH", "GOROOT", "*_HOME"),
)


def run_command(
    scope: ToolScope,
    command: Annotated[str, Field(min_length=1, max_length=16_000, description="A line for sh")],
    cwd: PathText = ".",
    timeout: Seconds = 120,
) -> dict[str, Any]:
    if "\0" in command:
        raise Failure("A command cannot hold a NUL character. Correct it.")
    command_lists.check(scope, command)
    return _run(scope, [_sh(), "-c", command], "", cwd, timeout)


def _sh() -> str:
    """The lists of commands are held against sh's grammar, so no other shell will do."""
    if sys.platform != "win32" or shutil.which("sh"):
        return "sh"
    # Git for Windows puts only its cmd folder on the PATH.
    git = shutil.which("git")
    if git and (sh := Path(git).parent.parent / "bin" / "sh.exe").is_file():
        return str(sh)
    raise Failure("Commands need sh. The person must install Git for Windows. Until then, use run_python.")


def run_python(
    scope: ToolScope,
    code: Annotated[str, Field(min_length=1, max_length=16_000)],
    cwd: PathText = ".",
    timeout: Seconds = 120,
) -> dict[str, Any]:
    command_lists.check(scope, "python -c")
    # Unbuffered, so that what it printed is there in order, and even if it is ended.
    return _run(scope, [sys.executable, "-u", "-X", "utf8", "-"], code, cwd, timeout)


def _run(scope: ToolScope, argv: Sequence[str], stdin: str, cwd: str, timeout: float) -> dict[str, Any]:
    folder = Workspace(scope).existing(cwd)
    process = scope.work.run(argv, cwd=folder, env=_environment(scope), stdin=stdin, timeout=timeout)
    code = process.exit_code
    data = {"exitCode": code, "seconds": round(process.seconds, 3), "output": _both_ends(scope, process.stdout)}
    if code is None:
        raise Failure(f"It was ended after {process.seconds:.1f} s. Give it a longer timeout, or less to do.", data)
    if code:
        how = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
        raise Failure(f"It {how}. See its output.", data)
    return data


def _environment(scope: ToolScope) -> dict[str, str | None]:
    """What to lay over the engine's own. The engine adds the mark that keeps a child from a person's commands."""
    passed = (*_PASSED, *settings.load(scope.host.data_dir).pass_env)
    withheld = [name for name in os.environ if not any(fnmatchcase(name, glob) for glob in passed)]
    task = {"STRETTO_PROJECT": scope.project, "STRETTO_DISPATCH": scope.dispatch_id}
    return {**dict.fromkeys(withheld), **task, "STRETTO_DATA_DIR": str(scope.host.data_dir)}


def _both_ends(scope: ToolScope, output: str) -> str:
    size = room(scope)
    if size_of(scope, output) <= size:
        return output
    head, tail = start_of(scope, output, size // 4), end_of(scope, output, size * 2 // 3)
    if (cut := len(output) - len(head) - len(tail)) <= 0:
        return output
    return f"{head}\n[{cut} characters are left out. To see them, send the output to a file.]\n{tail}"
