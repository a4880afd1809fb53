"""Guesses a project's commands by looking at its files. None of its code is run."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from stretto_hookspecs import ProjectCommand

from . import compiled, node, python
from .sources import TOP, Guess, Sources


def guess_commands(project: Path) -> dict[str, ProjectCommand]:
    """The first suite is `test` and the others `test-NAME`, and likewise the linters. There is one `setup` at most."""
    sources = Sources(project)
    guesses = [*python.guesses(sources), *node.guesses(sources), *compiled.guesses(sources)]
    guesses += _fallbacks(sources, {guess.kind for guess in guesses})
    # uv sets its environment up whenever it runs, so any other setup is needed more.
    guesses.sort(key=lambda guess: (guess.kind == "setup" and guess.label == "uv", len(guess.folder.parts)))
    commands: dict[str, ProjectCommand] = {}
    for kind in ("test", "lint", "setup"):
        found = [guess for guess in guesses if guess.kind == kind]
        for guess in found[:1] if kind == "setup" else found:
            name = next(name for name in _names(guess) if name not in commands)
            commands[name] = ProjectCommand(argv=guess.argv, folder=str(project / guess.folder), path=guess.path)
    return commands


def _names(guess: Guess) -> Iterator[str]:
    def named(*words: str) -> str:
        return re.sub(r"\W+", "-", " ".join([guess.kind, *words])).strip("-")

    yield guess.kind
    if guess.folder != TOP:
        yield named(guess.folder.name)
    yield named(*guess.folder.parts, guess.label)
    yield from (named(*guess.folder.parts, guess.label, str(number)) for number in count(2))


def _fallbacks(sources: Sources, known: set[str]) -> Iterator[Guess]:
    rules = sources.text(TOP, "GNUmakefile", "Makefile", "makefile")
    goals = set(re.findall(r"^(test|check|lint)\s*:(?!=)", rules, re.M))
    if "test" not in known:
        if guess := python.configured_suite(sources):
            yield guess
        elif goal := next((goal for goal in ("test", "check") if goal in goals), None):
            yield Guess("test", TOP, "make", ["make", goal])
    if "lint" not in known and "lint" in goals:
        yield Guess("lint", TOP, "make", ["make", "lint"])
