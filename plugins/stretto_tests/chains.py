"""Tells a command that is one runner or linter from one such as `make test`, where a failure may hide later steps."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

#: They do all their work, whatever they find.
_TOOL = re.compile(
    r"pytest|unittest|jest|vitest|mocha|ruff|flake8|mypy|pylint|(based)?pyright|pycodestyle|pyflakes|black|isort|bandit"
    r"|codespell|eslint|oxlint|biome|prettier|stylelint|standard|xo|(vue-)?tsc|golangci-lint|staticcheck|shellcheck"
    r"|yamllint|markdownlint(-cli2)?|rubocop|rspec|phpstan|phpunit|ktlint|swiftlint|pre-commit"
)
_WITH_TASK = re.compile(
    r"(go (test|vet)|cargo (test|clippy|check|fmt|nextest)|manage test|(next|ng|deno) lint)\b.*|node( .*)? --test( .*)?"
    r"|(mvn|gradle)w?( -\S+| clean)* test( -\S+)*"
)
#: What may stand before the tool: programs that only start it, their options, and variables.
_LAUNCHER = re.compile(
    r"(python|pypy)[\d.]*|py|uvx?|poetry|pdm|pipenv|coverage|node|npx|bunx|pnpm|yarn|bundle|c8|nyc|(cross-)?env|run|exec"
)
_OPTION = re.compile(r"-.*|\w+=.*")
_SCRIPT_HOSTS = {"npm", "pnpm", "yarn", "bun"}
_MANY_PACKAGES = re.compile(r"-r|--recursive|-w|-ws|--workspaces?|-F|--filter|-C|--dir|--cwd|--prefix")
_SEVERAL = re.compile(r"[;&|\n`]|\$\(")


def is_one_step(argv: Sequence[str], folder: Path) -> bool:
    """False wherever that cannot be shown."""
    scripts: dict[str, str] = {}
    with suppress(OSError, ValueError, LookupError, TypeError):
        scripts = dict(json.loads((folder / "package.json").read_bytes())["scripts"])
    return _is_one_step(argv, scripts)


def _is_one_step(argv: Sequence[str], scripts: Mapping[str, str]) -> bool:
    for n, word in enumerate(argv):
        program, rest = re.sub(r"\.(exe|cmd|bat|py|[cm]?js)$", "", PureWindowsPath(word).name), argv[n + 1 :]
        if program in _SCRIPT_HOSTS:
            name = next((one for one in rest if one not in ("run", "run-script") and not one.startswith("-")), "")
            if any(_MANY_PACKAGES.fullmatch(one.partition("=")[0]) for one in rest):
                return False
            if name in scripts:
                others = {other: line for other, line in scripts.items() if other != name}
                return not {f"pre{name}", f"post{name}"} & others.keys() and _is_one_line(str(scripts[name]), others)
        if program in ("sh", "bash") and len(rest) > 1 and rest[0] == "-c":
            return _is_one_line(rest[1], scripts)
        if _TOOL.fullmatch(program) or _WITH_TASK.fullmatch(" ".join([program, *rest])):
            return True
        is_value = n > 0 and argv[n - 1] in ("--extra", "--group", "--with", "--python")
        if not (_LAUNCHER.fullmatch(program) or _OPTION.fullmatch(word) or is_value):
            break
    return False


def _is_one_line(line: str, scripts: Mapping[str, str]) -> bool:
    with suppress(ValueError):
        return not _SEVERAL.search(line) and _is_one_step(shlex.split(line), scripts)
    return False
