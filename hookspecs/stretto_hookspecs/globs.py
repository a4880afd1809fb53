"""Globs of source files, written as in .gitignore."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def glob_patterns(globs: Iterable[str]) -> list[tuple[str, bool]]:
    """The globs as (regular expression, verdict). The last one that is found in a relative POSIX path decides."""
    return list(_compile(tuple(globs)))


def glob_matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """A function that says whether the globs match a relative POSIX path."""
    rules = [(re.compile(pattern), verdict) for pattern, verdict in reversed(glob_patterns(globs))]
    return lambda path: next((verdict for pattern, verdict in rules if pattern.search(path)), False)


def ignore_rules(lines: Iterable[str]) -> "GitIgnoreSpec":
    """The lines of a .gitignore, parsed by pathspec. As in git, a line that is no pattern matches nothing."""
    from pathspec import GitIgnoreSpec

    rules: list[Any] = []
    for line in lines:
        with suppress(ValueError, re.error):
            rules += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(rules)


@lru_cache(maxsize=256)
def _compile(globs: tuple[str, ...]) -> list[tuple[str, bool]]:
    compiled = ignore_rules(glob[1:] if glob.startswith("./") else glob for glob in globs)
    return [(p.regex.pattern, bool(p.include)) for p in compiled.patterns if p.regex]
