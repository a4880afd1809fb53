"""Reads the findings from a linter's output, and tells new ones from old ones wherever their lines have moved."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .collecting import COLOUR

#: The end of a longer log is all that is kept.
_WHOLE_LOG = 10**6
_PATH = re.compile(r"(?:[A-Za-z]:[\\/])?[^\s:()\[\]\"'`,]+")
_POSITION = re.compile(r"\W{1,3}(line )?\d")
#: ESLint and its like name a file once, and list its findings below.
_BELOW = re.compile(r"\s+\d+:\d+\s")
#: Ruff, Clippy and Oxlint give the message, point at its place, and quote the code up to a blank line.
_POINTER = re.compile(r"\s*(--> |(,-|╭─)\[)")
#: npm's echo of the command and quoted code may name files. A note explains a finding, often only the first of a kind.
_NO_FINDING = re.compile(r"[>$] |\s*(\d+\s*)?[|│]|(\S+: )?(note|help): ")
#: With `pretty`, mypy wraps a message at a place that depends on its line's number, and quotes the code.
_WRAPPED = re.compile(r"^(\S+: error:.*(?:\n(?!\S+: error:)\S.*){0,30})\n {4}.*\n +\^~*\r?$", re.MULTILINE)
#: Lines, lengths and counts, but not the digits of `E501` or `x2`.
_NUMBER = re.compile(r"\b\d+")
#: Padding, whose length depends on the rest.
_REPEATED = re.compile(r"(\W)\1+")


class Finding(NamedTuple):
    #: A hash of its rule and message, without files and numbers.
    kind: str
    #: As the linter put it.
    report: str


def findings(log: str, cwd: Path, root: Path) -> dict[str, list[Finding]]:
    """By file. Empty if the log names no file, or is not whole."""

    @cache
    def file_of(word: str) -> str | None:
        for path in (cwd / word, root / word) if "." in word or "/" in word else ():
            if os.path.isfile(path) and (path := path.resolve()).is_relative_to(root):  # noqa: PTH113
                return path.relative_to(root).as_posix()
        return None

    def kind_of(message: str) -> str:
        text = _PATH.sub(lambda word: "" if file_of(word[0]) else word[0], message).replace(str(root), "")
        text = _REPEATED.sub(r"\1", " ".join(_NUMBER.sub("", text).split()))
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]

    found: dict[str, list[Finding]] = {}
    heading, is_counted, is_quoting = None, False, False
    log = COLOUR.sub("", log) if len(log) < _WHOLE_LOG else ""
    lines = _WRAPPED.sub(lambda match: " ".join(match[1].splitlines()), log).splitlines()
    for above, line in zip(["", *lines], lines, strict=False):
        text, pointer = line.strip(), _POINTER.match(line)
        is_quoting = bool(pointer or (is_quoting and text))
        if heading and _BELOW.match(line):
            if is_counted:
                found[heading].pop()
            found[heading].append(Finding(kind_of(text), f"{heading} {text}"))
            is_counted = False
        elif not (_NO_FINDING.match(above) if pointer else is_quoting or _NO_FINDING.match(line)):
            rest = line[pointer.end() :] if pointer else text
            for word in (rest, rest.partition(":")[0].strip(), *_PATH.findall(rest)):
                if file := file_of(word):
                    before, _, after = rest.partition(word)
                    # A line that only mentions the file, as make's echo does, is no message about it.
                    message = above if pointer else before + after if not before or _POSITION.match(after) else ""
                    report = f"{rest} {above.strip()}" if pointer else text
                    found.setdefault(file, []).append(Finding(kind_of(message), report))
                    heading, is_counted = (file, True) if word == text else (None, False)
                    break
    return found


def added(
    before: Mapping[str, Sequence[str]], now: Mapping[str, Sequence[str]], comes_from: Callable[[str, str], bool]
) -> dict[str, Counter[str]]:
    """By file, the kinds that it has more of. `comes_from(new, old)` says whether a file took over another's code."""
    gone = {file: left for file, kinds in before.items() if (left := Counter(kinds) - Counter(now.get(file, ())))}
    more = {file: extra for file, kinds in now.items() if (extra := Counter(kinds) - Counter(before.get(file, ())))}
    for file, extra in more.items():
        for old, left in gone.items():
            if (moved := left & extra) and comes_from(file, old):
                left -= moved
                extra -= moved
    return {file: extra for file, extra in more.items() if extra}
