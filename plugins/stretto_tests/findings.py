"""Reads from a linter's output how many findings each file has."""

import os
import re
from collections import Counter
from functools import cache
from pathlib import Path

#: The end of a longer log is all that is kept.
_WHOLE_LOG = 10**6
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PATH = re.compile(r"(?:[A-Za-z]:[\\/])?[^\s:()\[\]\"'`,]+")
#: ESLint and its like name a file once, and list its findings below.
_BELOW = re.compile(r"\s+\d+:\d+\s")


def findings(log: str, cwd: Path, root: Path) -> dict[str, list[str]]:
    """File → the lines that report a finding in it. Empty if the log names no file, or is not whole."""

    @cache
    def file_of(word: str) -> str | None:
        for path in (cwd / word, root / word) if "." in word or "/" in word else ():
            if os.path.isfile(path) and (path := path.resolve()).is_relative_to(root):  # noqa: PTH113
                return path.relative_to(root).as_posix()
        return None

    found: dict[str, list[str]] = {}
    heading, is_counted = None, False
    for line in _COLOUR.sub("", log).splitlines() if len(log) < _WHOLE_LOG else ():
        if heading and _BELOW.match(line):
            if is_counted:
                found[heading].pop()
            found[heading].append(f"{heading} {line.strip()}")
            is_counted = False
        # npm and make echo the command, which may name files.
        elif not line.startswith(("> ", "$ ")):
            words = [line.strip(), line.partition(":")[0].strip(), *_PATH.findall(line)]
            if file := next(filter(None, map(file_of, words)), None):
                found.setdefault(file, []).append(line.strip())
                heading, is_counted = (file, True) if file_of(words[0]) else (None, False)
    return found


def counted(found: dict[str, list[str]]) -> Counter[str]:
    return Counter({file: len(lines) for file, lines in found.items()})
