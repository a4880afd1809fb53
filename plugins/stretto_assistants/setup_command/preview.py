"""Shows a change. Config files hold keys and tokens, so no value of the user's is ever printed."""

import re
from collections.abc import Callable, Iterator

from stretto_hookspecs import FileChange

from .disk import read
from .patches import differences

_KEY_OR_VALUE = re.compile(
    r"""(?P<key>(?:"(?:[^"\\]|\\.)*"|'[^']*')\s*[:=])|"(?:[^"\\]|\\.)*"|'[^']*'|/\*.*?\*/|//.*|#.*|\b\d{4,}\b"""
)


def describe(change: FileChange) -> str:
    action = "remove" if change.content is None else "change" if change.path.exists() else "create"
    return f"{action} {change.path}"


def diff(change: FileChange, *, is_undoing: bool) -> Iterator[str]:
    """The lines that differ, with none around them."""
    if change.content is None:
        return
    old, new = (text.decode(errors="replace").splitlines() for text in (read(change.path) or b"", change.content))
    # A line that only gains or loses a comma is context too.
    bare_old, bare_new = ([line.replace(",", "") for line in lines] for lines in (old, new))
    for first, last, new_first, new_last in differences(bare_old, bare_new):
        removed, added = old[first:last], new[new_first:new_last]
        if change.path.suffix != ".md":
            is_users = (lambda value: True) if is_undoing else "\n".join(removed).__contains__
            added = [_masked(line, is_users) for line in added]
            removed = [_masked(line, lambda value: True) for line in removed]
        yield f"@@ line {first + 1}"
        yield from (f"-{line}" for line in removed)
        yield from (f"+{line}" for line in added)


def _masked(line: str, is_users: Callable[[str], bool]) -> str:
    return _KEY_OR_VALUE.sub(lambda found: "…" if not found["key"] and is_users(found[0]) else found[0], line)
