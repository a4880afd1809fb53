"""Tells whether an edit of a test file only adds tests: every old line stands, and nothing new switches one off."""

import re

from .python_additions import only_adds_python

CODE = re.compile(
    r"\.(py|[cm]?[jt]sx?|go|rs|java|kts?|scala|groovy|cs|fs|rb|php|swift|dart|exs?|c|cc|cpp|h|hpp|ets|lua|sh|bats)$"
)
_SNAPSHOT = re.compile(r"^(?=exports\[|# name: )", re.MULTILINE)
_GO_IMPORTS = re.compile(r"^import (\([^)]*\)|.*)$", re.MULTILINE)
_IMPORT = re.compile(r"(import|use|using)\b|.*\brequire\(")
_LITERAL = re.compile(r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|`(?:\\.|[^`\\])*`|/\*.*?\*/|//.*')
#: The first line of a test or a helper, whose body cannot end another test.
_DEFINITION = re.compile(
    r"(it|test|describe|context|suite|t\.Run)(\.each)?\(|.*\b(func|fn|fun|function|def|void|class|mod)\b"
    r"|(const|let|var)\b.*=>"
)
_SWITCHES_OFF = re.compile(
    r"\b(return|exit|only|[Ss]kip\w*|todo|ignore|Ignore|Disabled|should_panic|cfg|mock)\b|^#if|^=begin"
)


def only_adds_tests(path: str, old: str, new: str) -> bool:
    if path.endswith(".py"):
        return only_adds_python(old, new)
    if path.endswith((".snap", ".ambr")):
        before, after = ({part.strip() for part in _SNAPSHOT.split(text)} for text in (old, new))
        return before <= after
    if path.endswith(".go"):
        old, new = _GO_IMPORTS.sub("", old), _GO_IMPORTS.sub("", new)
    # A line added to data may change what a test expects.
    return CODE.search(path) is not None and _keeps_lines(_lines(old), _lines(new))


def _lines(text: str) -> list[str]:
    """Without what a formatter changes at their ends."""
    return [stripped for line in text.splitlines() if (stripped := line.strip().rstrip(",;"))]


def _keeps_lines(old: list[str], new: list[str]) -> bool:
    kept = at = 0
    while at < len(new):
        if kept < len(old) and _is_same(old[kept], new[at]):
            kept, at = kept + 1, at + 1
            continue
        # What is added must be whole, so that it cannot wrap old lines in a comment or a condition.
        block = _block(new, at)
        if not block or (not _DEFINITION.match(block[0]) and any(map(_SWITCHES_OFF.search, block))):
            return False
        at += len(block)
    return kept == len(old)


def _is_same(old: str, new: str) -> bool:
    """An import may gain names."""
    if old == new:
        return True
    return bool(_IMPORT.match(old)) and set(re.findall(r"[\w./@-]+", old)) <= set(re.findall(r"[\w./@-]+", new))


def _block(lines: list[str], start: int) -> list[str]:
    """The lines from `start` until all that they open is closed, without literals; none if that never happens."""
    block: list[str] = []
    depth, closer = 0, ""
    for index in range(start, len(lines)):
        line = lines[index]
        if closer:
            _, found, line = line.partition(closer)
            closer = "" if found else closer
        line = _LITERAL.sub("", line)
        if opener := re.search(r"/\*|`", line):
            line, closer = line[: opener.start()], "`" if opener[0] == "`" else "*/"
        block.append(line)
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        if depth <= 0 and not closer:
            return block if depth == 0 else []
    return []
