"""Guesses a project's test command by looking at its files. None of its code is run."""

import json
import os
import re
import shutil
from pathlib import Path

from stretto_hookspecs import ProjectCommand, decode_text

_WINDOWS = os.name == "nt"
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "test/conftest.py")
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile", "requirements*.txt")
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_SAMPLED_TESTS = 20


def guess_test_command(project: Path) -> ProjectCommand | None:
    interpreter = _own_interpreter(project)
    python = _python(project, interpreter)
    others = _node(project) or _compiled(project)
    # A manifest or an environment alone may be there only for a project's tooling.
    argv = (python or others) if _python_tests(project) else (others or python)
    argv = argv or _make(project)
    if argv is None:
        return None
    return ProjectCommand(argv=argv, folder=str(project), path=str(interpreter.parent) if interpreter else "")


def _own_interpreter(project: Path) -> Path | None:
    """Left unresolved: it is through this link that Python finds its environment."""
    environments = [project / ".venv", project / "venv", *sorted(cfg.parent for cfg in project.glob("*/pyvenv.cfg"))]
    candidates = (folder / python for folder in environments for python in ("bin/python", "Scripts/python.exe"))
    return next((path for path in candidates if path.is_file()), None)


def _python_tests(project: Path) -> list[Path]:
    patterns = (
        "tests/**/test*.py",
        "test/**/test*.py",
        "test*.py",
        "*_test.py",
        "tests/**/*_test.py",
        "*/tests/test*.py",
    )
    return [path for pattern in patterns for path in sorted(project.glob(pattern))]


def _python(project: Path, interpreter: Path | None) -> list[str] | None:
    python = str(interpreter or ("python3" if shutil.which("python3") and not _WINDOWS else "python"))
    tests = _python_tests(project)
    sources = [_text(path) for path in tests[:_SAMPLED_TESTS]]
    manifests = [_text(path) for pattern in _PYTHON_MANIFESTS for path in project.glob(pattern)]
    uses_pytest = (
        any((project / name).is_file() for name in _PYTEST_FILES)
        or any(re.search(r"\bpytest\b", text) for text in manifests)
        # unittest would pass over bare test functions without a word.
        or any(re.search(r"^(import pytest|from pytest|(async )?def test|class Test\w*:)", s, re.M) for s in sources)
        or (interpreter and any(interpreter.parent.glob("pytest*")))
    )
    if uses_pytest:
        # Without an environment of the project's own, pytest may well be installed apart from python.
        return ["pytest", "-q"] if not interpreter and shutil.which("pytest") else [python, "-m", "pytest", "-q"]
    if not tests:
        return None
    folder = tests[0].parent
    while folder != project and folder.name not in ("tests", "test"):
        folder = folder.parent
    is_found_from_the_top = folder == project or (folder.parent == project and (folder / "__init__.py").is_file())
    start = [] if is_found_from_the_top else ["-s", folder.relative_to(project).as_posix()]
    return [python, "-m", "unittest", "discover", *start]


def _node(project: Path) -> list[str] | None:
    try:
        package = json.loads(_text(project / "package.json"))
        script = package["scripts"]["test"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    # `npm init` writes a test script that only complains.
    if not isinstance(script, str) or "no test specified" in script:
        return None
    declared = str(package.get("packageManager")).partition("@")[0]
    locked = next((manager for lock, manager in _NODE_LOCKS.items() if (project / lock).is_file()), "npm")
    manager = declared if declared in ("npm", "pnpm", "yarn") else locked
    return [f"{manager}.cmd" if _WINDOWS else manager, "test"]


def _compiled(project: Path) -> list[str] | None:
    if (project / "Cargo.toml").is_file():
        return ["cargo", "test"]
    if (project / "go.mod").is_file():
        return ["go", "test", "./..."]
    if (project / "pom.xml").is_file():
        return [_wrapper(project, "mvnw.cmd" if _WINDOWS else "mvnw") or "mvn", "--batch-mode", "test"]
    if any(project.glob("build.gradle*")) or any(project.glob("settings.gradle*")):
        return [_wrapper(project, "gradlew.bat" if _WINDOWS else "gradlew") or "gradle", "test"]
    return None


def _wrapper(project: Path, name: str) -> str | None:
    return str(project / name) if (project / name).is_file() else None


def _make(project: Path) -> list[str] | None:
    rules = "\n".join(_text(project / name) for name in ("GNUmakefile", "Makefile", "makefile"))
    return next((["make", goal] for goal in ("test", "check") if re.search(rf"^{goal}\s*:(?!=)", rules, re.M)), None)


def _text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), errors="replace") if path.is_file() else ""
    except OSError:
        return ""
