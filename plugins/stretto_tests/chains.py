"""Commands such as `jest && tsc`, in which a failing test keeps the rest from running."""

import json
import re
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import ProjectCommand

_RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|mocha|tox|mvnw?|gradlew?)\b|\b(go|cargo) test\b|--test\b")
_SCRIPT_HOSTS = {"npm", "pnpm", "yarn", "bun"}


def goes_on_after_tests(command: ProjectCommand, folder: Path) -> bool:
    """Whether it may have steps that start only once its tests have passed."""
    scripts: dict[str, str] = {}
    if Path(command.argv[0]).stem in _SCRIPT_HOSTS:
        with suppress(OSError, ValueError, LookupError, TypeError):
            scripts = dict(json.loads((folder / "package.json").read_bytes())["scripts"])
    names = [word for word in command.argv[1:] if word in scripts]
    lines = [*command.argv, *(str(scripts[name]) for name in names)]
    return any(f"post{name}" in scripts for name in names) or any(map(_has_later_step, lines))


def _has_later_step(line: str) -> bool:
    *earlier, last = line.split("&&")
    return bool(earlier) and (not _RUNNER.search(last) or any(map(_RUNNER.search, earlier)))
