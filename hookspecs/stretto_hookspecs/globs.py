"""Globs of source files, written as in .gitignore."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache


def glob_patterns(globs: Iterable[str]) -> list[tuple[str, bool]]:
    """The globs as (regular expression, verdict). The last one that is found in a relative POSIX path decides."""
    return list(_compile(tuple(globs)))


def glob_matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """A function that says whether the globs match a relative POSIX path."""
    rules = [(re.compile(pattern), verdict) for pattern, verdict in reversed(glob_patterns(globs))]
    return lambda path: next((verdict for pattern, verdict in rules if pattern.search(path)), False)


@lru_cache(maxsize=256)
def _compile(globs: tuple[str, ...]) -> list[tuple[str, bool]]:
    from pathspec import GitIgnoreSpec

    compiled = GitIgnoreSpec.from_lines(glob[1:] if glob.startswith("./") else glob for glob in globs)
    return [(p.regex.pattern, bool(p.include)) for p in compiled.patterns if p.regex]
