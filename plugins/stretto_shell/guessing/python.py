"""pytest, unittest and Django, and Python's linters."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator

from .environments import MANIFESTS, Environment
from .sources import TEST_FOLDERS, TOP, Folder, Guess, Sources, below, table, upwards

_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py")
_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml")
_HAS_TESTS = re.compile(r"\bdef test|\bTestCase\b")
# unittest would pass over bare test functions without a word.
_PYTEST_STYLE = re.compile(r"^(import pytest|from pytest|(async )?def test|class Test\w*:)", re.M)
#: A linter's arguments, its own files, and its section in a shared one.
_LINTERS = {
    "ruff": (["check", "--no-fix"], ("ruff.toml", ".ruff.toml"), r"^\[tool\.ruff"),
    "flake8": ([], (".flake8",), r"^\[flake8\]"),
    # Only its settings can say which files it is meant for.
    "mypy": ([], (), r"^\[(tool\.)?mypy\]\n([^\[\n].*\n|\n)*?(files|packages|modules) *="),
}
#: A test file, and whether it is in pytest's style.
_Tests = dict[Folder, bool]


def guesses(sources: Sources) -> Iterator[Guess]:
    roots = list(dict.fromkeys([TOP, *sources.roots(*MANIFESTS, "manage.py", "pytest.ini")]))
    tests: dict[Folder, _Tests] = {root: {} for root in roots}
    for folder in sources.files:
        for name in sources.names(folder, "test*.py", "*_test.py"):
            if _HAS_TESTS.search(text := sources.text(folder, name)):
                root = next(above for above in upwards(folder) if above in tests)
                tests[root][folder / name] = bool(_PYTEST_STYLE.search(text))
    linted: dict[str, set[Folder]] = defaultdict(set)
    for root in roots:
        environment = Environment(sources, root)
        if tests[root]:
            apart = [other for other in below(root, roots) if tests[other]]
            for label, argv in _suites(sources, root, environment, tests[root], apart):
                yield Guess("test", root, label, argv, environment.path)
            if setup := environment.setup():
                yield Guess("setup", environment.home, setup[0], setup)
        settings = sources.text(root, *_SETTINGS, "mypy.ini", ".mypy.ini")
        for tool, (words, files, section) in _LINTERS.items():
            is_used = sources.names(root, *files) or re.search(section, settings, re.M)
            if is_used and linted[tool].isdisjoint(root.parents) and (program := environment.linter(tool)):
                linted[tool].add(root)
                yield Guess("lint", root, tool, [*program, *words], environment.path)


def configured_suite(sources: Sources) -> Guess | None:
    """For a project that has pytest, and no tests yet."""
    environment = Environment(sources, TOP)
    if not _has_pytest(sources, TOP, environment):
        return None
    return Guess("test", TOP, "python", [*environment.pytest(), "-q"], environment.path)


def _has_pytest(sources: Sources, root: Folder, environment: Environment) -> bool:
    has_files = any(sources.names(folder, *_PYTEST_FILES) for folder in (*upwards(root), root / "tests", root / "test"))
    return has_files or environment.declares("pytest") or environment.has("pytest")


def _suites(
    sources: Sources, root: Folder, environment: Environment, tests: _Tests, apart: list[Folder]
) -> Iterator[tuple[str, list[str]]]:
    """`apart` are the folders inside that have commands of their own."""
    if not (environment.manager or environment.interpreter) and (argv := _in_own_environment(sources, root)):
        yield argv[0], argv
    elif sources.names(root, "manage.py") and not (environment.declares("pytest.django") or any(tests.values())):
        yield "django", [*environment.python(), "manage.py", "test", "--noinput"]
    elif any(tests.values()) or _has_pytest(sources, root, environment):
        for label, words in _pytest_suites(sources, root, tests, apart):
            yield label, [*environment.pytest(), "-q", *words]
    else:
        starts = defaultdict(list)
        for test in tests:
            starts[_import_root(sources, root, test).relative_to(root)].append(test.name)
        for start, names in starts.items():
            words = [] if start == TOP else ["-s", str(start)]
            words += [] if all(name.startswith("test") for name in names) else ["-p", "*test*.py"]
            yield _label(start), [*environment.python(), "-m", "unittest", "discover", *words]


def _in_own_environment(sources: Sources, root: Folder) -> list[str] | None:
    """Hatch and tox keep environments out of sight, and know what to run there."""
    environments = table(sources.data(root, "pyproject.toml"), "tool", "hatch", "envs")
    environments = environments or table(sources.data(root, "hatch.toml"), "envs")
    if environments and shutil.which("hatch"):
        if "hatch-test" not in environments and "test" in table(environments, "default", "scripts"):
            return ["hatch", "run", "test"]
        having = [name for name in ("default", "test", "tests") if "pytest" in str(environments.get(name))]
        if having and "hatch-test" not in environments:
            return ["hatch", "run", f"{having[0]}:pytest", "-q"]
        return ["hatch", "test"]
    has_tox = re.search(r"^\[(testenv|tool\.tox)\b", sources.text(root, *_SETTINGS), re.M)
    return ["tox", "-e", "py"] if (has_tox or sources.names(root, "tox.toml")) and shutil.which("tox") else None


def _pytest_suites(
    sources: Sources, root: Folder, tests: _Tests, apart: list[Folder]
) -> Iterator[tuple[str, list[str]]]:
    settings = sources.text(root, *_SETTINGS)
    groups: dict[Folder, list[Folder]] = defaultdict(list)
    modules: dict[str, set[Folder]] = defaultdict(set)
    for test in tests:
        inner, start = test.relative_to(root), _import_root(sources, root, test)
        outermost = next((folder for folder in reversed(inner.parents) if folder.name in TEST_FOLDERS), inner.parent)
        groups[outermost].append(inner)
        modules[test.relative_to(start).parts[0]].add(start)
    has_clash = any(len(starts) > 1 for starts in modules.values()) and "importlib" not in settings
    if has_clash and len(groups) > 1 and "testpaths" not in settings:
        # One process cannot import two modules of one name, such as cart/tests/test_api.py and shop/tests/test_api.py.
        for folder, files in groups.items():
            yield _label(folder), list(map(str, files if folder == TOP else [folder]))
    else:
        yield "python", [f"--ignore={folder.relative_to(root)}" for folder in apart]


def _import_root(sources: Sources, root: Folder, test: Folder) -> Folder:
    return next(folder for folder in test.parents if folder == root or not sources.names(folder, "__init__.py"))


def _label(folder: Folder) -> str:
    return "-".join(part for part in folder.parts if part not in TEST_FOLDERS) or "python"
