"""Finds a program on Windows, which by itself looks only for an .exe, and on our PATH rather than the child's."""

import errno
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

_BATCH = (".cmd", ".bat")
#: How the batch files end that npm and pnpm install for a package's program.
_SHIM = re.compile(r'"%(?:dp0%|~dp0)\\([^"%]+\.(?:[cm]?js|exe))" +%\*')
_READ_BY_CMD = re.compile(r'["%&<>^|\r\n]')


def command_for(argv: Sequence[str], cwd: Path | str, environment: Mapping[str, str]) -> list[str]:
    """Raises OSError rather than let cmd.exe, which runs batch files, take a part of an argument for a command."""
    program, arguments = _find(argv[0], cwd, environment), argv[1:]
    if not program.lower().endswith(_BATCH):
        return [program, *arguments]
    if shim := _SHIM.search(Path(program).read_text(encoding="utf-8", errors="replace")):
        target = str(Path(program).parent / shim[1])
        return (
            [target, *arguments] if target.endswith(".exe") else [_find("node", cwd, environment), target, *arguments]
        )
    if any(map(_READ_BY_CMD.search, [program, *arguments])):
        raise OSError(errno.EINVAL, 'a batch file cannot be given a line break or any of " % & < > ^ |', program)
    return [program, *arguments]


def _find(name: str, cwd: Path | str, environment: Mapping[str, str]) -> str:
    folders = ["."] if re.search(r"[/\\]", name) else filter(None, environment.get("PATH", "").split(";"))
    suffixes = [""] if name.lower().endswith((".exe", ".com", *_BATCH)) else [".exe", ".com", *_BATCH]
    files = (Path(cwd, folder.strip('"'), name + suffix) for folder in folders for suffix in suffixes)
    if found := next(filter(Path.is_file, files), None):
        return str(found)
    raise FileNotFoundError(errno.ENOENT, "No such file or directory", name)
