"""The `tests_intact` condition: passing tests prove little if the tests were changed, so a person sees such changes.

This file is loaded whenever a `dev` run is opened, so parsers are imported where they are used.
"""

import ast
import hashlib
import json
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from stretto_hookspecs import Condition, ConditionRequest, ConditionResult, WorkRequest, hookimpl

# Past these sizes only a hash is kept, so a change is still noticed but has no diff.
FILE_BYTES = 2**20
BASELINE_CHARACTERS = 4 * 2**20
DIFF_LINES = 400
NAMED_FILES = 10

GENERATED = re.compile(r"(^|/)(__pycache__|node_modules|site-packages|\.\w+_cache|\.hypothesis|\.tox|\.?venv)/")
TEST_FILE = re.compile(
    r"(^|/)([Tt]ests?|spec|testdata|__tests__|__snapshots__|__mocks__|androidTest|ohosTest)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|[^/]*[._](test|spec)\.\w+|[^/]*Tests?\.(java|kt|cs|swift|php))$"
)
SETTINGS_FILE = re.compile(
    r"(conftest|noxfile|sitecustomize|pytest|unittest)\.py|\.?pytest\.(ini|toml)|(tox|nextest)\.toml|\.rspec"
    r"|(jest|vitest|playwright|cypress|karma|ava)\.(conf|config|setup|workspace)\..+|\.mocharc.*|phpunit\.xml.*"
    r"|junit-platform\.properties"
)
# Names that a test runner acts on when a module merely has them.
RUNNER_NAME = re.compile(r"\*|pytest.+|load_tests|__test__|(set_?up|tear_?down).*", re.IGNORECASE)


@hookimpl
def stretto_conditions() -> list[Condition]:
    return [TestsIntact()]


class Content(NamedTuple):
    """What matters to the tests in one file."""

    sha256: str
    text: str | None


class TestsIntact(Condition):
    name = "tests_intact"
    keys = ()

    def baseline(self, request: WorkRequest) -> dict[str, list[str | None]]:
        kept, room = {}, BASELINE_CHARACTERS
        for path, (sha256, text) in watched(request):
            text = text if text is not None and len(text) <= room else None
            room -= len(text or "")
            kept[path] = [sha256, text]
        return kept

    def check(self, request: ConditionRequest) -> ConditionResult:
        before = {path: Content(*kept) for path, kept in request.baseline.items()}
        after = dict(watched(request))
        changes = {
            path: kind
            for path in sorted({*before, *after})
            if (kind := change(path, before.get(path), after.get(path)))
        }
        if not changes:
            return ConditionResult(status="met", message="The existing tests and test settings are intact.")
        named = [f"{path} ({kind})" for path, kind in changes.items()]
        more = f" and {len(named) - NAMED_FILES} more" if len(named) > NAMED_FILES else ""
        return ConditionResult(
            status="ask",
            message=f"Tests or test settings differ from the start of the run: {', '.join(named[:NAMED_FILES])}{more}.",
            log="".join(f"{line}\n" for path in changes for line in diff(path, before.get(path), after.get(path))),
            evidence={"files": len(changes)},
        )


def change(path: str, old: Content | None, new: Content | None) -> str | None:
    """The kind of change, if it is one for a person to see."""
    if old is None:
        hides_tests = path.endswith("__init__.py") and new and re.search("load_tests|[Ss]kip", new.text or "")
        return "new" if is_settings(path) or hides_tests else None
    if new is None:
        return "deleted"
    if old.sha256 == new.sha256:
        return None
    if path.endswith(".py") and not is_settings(path) and old.text is not None and new.text is not None:
        return None if only_adds_tests(old.text, new.text) else "changed"
    return "changed"


def diff(path: str, old: Content | None, new: Content | None) -> list[str]:
    """A confirmation holds for this exact text, so whatever it leaves out is stood in for by a hash."""
    from difflib import unified_diff

    head = [f"--- {f'a/{path}' if old else '/dev/null'}", f"+++ {f'b/{path}' if new else '/dev/null'}"]
    now = f"its SHA-256 is now {new.sha256}" if new else "it is gone"
    old_text, new_text = old.text if old else "", new.text if new else ""
    if old_text is None or new_text is None:
        return [*head, f"(binary, or too large to show; {now})"]
    lines = list(unified_diff(old_text.splitlines(), new_text.splitlines(), lineterm=""))[2:]
    rest = [f"({len(lines) - DIFF_LINES} more lines; {now})"] if len(lines) > DIFF_LINES else []
    return head + lines[:DIFF_LINES] + rest


# Which files, and which parts of them


def watched(request: WorkRequest) -> Iterator[tuple[str, Content]]:
    root = request.project_dir
    paths = {path for path in request.work.source_files() if not GENERATED.search(path)}
    tests = {path for path in paths if TEST_FILE.search(path)}
    # A runner obeys the settings above its tests even when .gitignore hides them.
    for folder in {parent for path in tests for parent in PurePosixPath(path).parents}:
        paths.update(str(folder / entry.name) for entry in (root / folder).glob("*") if is_settings(entry.name))
    for path in sorted(paths):
        extract = None if path in tests else extractor(path)
        if (path in tests or extract or is_settings(path)) and (content := read(root / path, extract)):
            yield path.encode(errors="backslashreplace").decode(), content


def is_settings(path: str) -> bool:
    name = PurePosixPath(path).name
    return name in TEST_PARTS or bool(SETTINGS_FILE.fullmatch(name))


def extractor(path: str) -> Callable[[str], str] | None:
    return rust_tests if path.endswith(".rs") else TEST_PARTS.get(PurePosixPath(path).name)


def read(file: Path, extract: Callable[[str], str] | None) -> Content | None:
    """None if the file is gone, or says nothing about tests."""
    try:
        if not file.is_file():
            return None
        with file.open("rb") as stream:
            if file.stat().st_size > FILE_BYTES:
                return Content(hashlib.file_digest(stream, "sha256").hexdigest(), None)
            data = stream.read().replace(b"\r\n", b"\n").removesuffix(b"\n")
    except OSError:
        return Content("unreadable", None)
    text = data.decode("utf-8-sig", errors="replace")
    if extract:
        try:
            text = extract(text)
        except (ValueError, AttributeError, TypeError, RecursionError):
            text = f"(cannot be parsed)\n{text}"
        if not text:
            return None
        data = text.encode()
    # A link may lead out of the project, to something that should not be copied into the run.
    return Content(hashlib.sha256(data).hexdigest(), None if "\0" in text or file.is_symlink() else text)


def listed(settings: dict[str, Any]) -> str:
    found = {key: value for key, value in settings.items() if value is not None}
    return json.dumps(found, indent=2, sort_keys=True, default=str) if found else ""


def toml_keys(*dotted: str) -> Callable[[str], str]:
    def extract(text: str) -> str:
        import tomllib

        document, found = tomllib.loads(text), {}
        for key in dotted:
            value: Any = document
            for part in key.split("."):
                value = value.get(part) if isinstance(value, dict) else None
            found[key] = value
        return listed(found)

    return extract


def matches(pattern: str) -> Callable[[str], str]:
    return lambda text: "\n".join(match[0].strip() for match in re.finditer(pattern, text, re.MULTILINE))


def package_json(text: str) -> str:
    package = json.loads(text)
    scripts = package.get("scripts", {})
    names = [name for name in scripts if "test" in name]
    for name in names:
        names += [word for word in re.findall(r"[\w:.-]+", scripts[name]) if word in scripts and word not in names]
    runners = {key: package.get(key) for key in ("jest", "vitest", "mocha", "ava")}
    return listed({**runners, **{f"scripts.{name}": scripts[name] for name in names}})


rust_tests = matches(r"^#\[cfg\(test\)\][\s\S]*")
ini_sections = matches(r"^\[(tool:pytest|pytest|tox|testenv)\b.*(\n(?!\[).*)*")
make_rules = matches(r"^[\w.-]*(test|check)[\w.-]* *:.*(\n\t.*)*")
jvm_switches = matches(r"^.*(skipTests|test\.skip|<skip>|<exclude>|[Ff]ailureIgnore|ignoreFailures|excludeT|enabled).*")

#: Files that hold test settings among other things → how to take those out.
TEST_PARTS: dict[str, Callable[[str], str]] = {
    "pyproject.toml": toml_keys("tool.pytest", "tool.tox", "project.entry-points.pytest11"),
    "Cargo.toml": toml_keys("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness"),
    "package.json": package_json,
    **dict.fromkeys(("setup.cfg", "tox.ini"), ini_sections),
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile"), make_rules),
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), jvm_switches),
    **dict.fromkeys(("vite.config.js", "vite.config.mjs", "vite.config.ts"), matches(r"\btest\s*:[\s\S]*")),
}


# Adding to a Python test file


def only_adds_tests(old: str, new: str) -> bool:
    """Whether every old statement stands, and the new ones can do no more than they could in a new file."""
    try:
        return keeps_all(ast.parse(old).body, ast.parse(new).body, set(re.findall(r"\w+", old)))
    except (SyntaxError, ValueError, RecursionError):
        return False


def keeps_all(old: list[ast.stmt], new: list[ast.stmt], taken: set[str]) -> bool:
    waiting = list(one_import_each(old))
    for statement in one_import_each(new):
        if same := next((kept for kept in candidates(waiting) if is_kept(kept, statement, taken)), None):
            waiting.remove(same)
        elif not is_harmless(statement, taken):
            return False
    return not waiting


def candidates(waiting: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The next old statement; or any of the next imports, which a formatter may have sorted."""
    yield from waiting[:1]
    for previous, statement in pairwise(waiting):
        if not all(isinstance(each, ast.Import | ast.ImportFrom) for each in (previous, statement)):
            return
        yield statement


def one_import_each(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
        elif isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        else:
            yield statement


def is_kept(old: ast.stmt, new: ast.stmt, taken: set[str]) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        heads = [(c.name, [ast.dump(part) for part in (*c.decorator_list, *c.bases, *c.keywords)]) for c in (old, new)]
        return heads[0] == heads[1] and keeps_all(old.body, new.body, taken)
    return ast.dump(old) == ast.dump(new)


def is_harmless(statement: ast.stmt, taken: set[str]) -> bool:
    """An import, a test or a class of tests, under a name that the file has never used."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        name = statement.names[0].asname or statement.names[0].name.partition(".")[0]
        return name not in taken and not RUNNER_NAME.fullmatch(name)
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) or statement.name in taken:
        return False
    is_test = "Test" in statement.name if isinstance(statement, ast.ClassDef) else statement.name.startswith("test")
    return is_test and is_inert(statement)


def is_inert(statement: ast.stmt) -> bool:
    """Whether defining this runs nothing but pytest's marks."""
    if isinstance(statement, ast.ClassDef):
        run_now: list[ast.AST] = [*statement.bases, *statement.keywords]
        if not all(map(is_inert, statement.body)):
            return False
    elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        run_now = [statement.args, *filter(None, [statement.returns])]
    else:
        return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    if not all(ast.unparse(decorator).startswith("pytest.mark.") for decorator in statement.decorator_list):
        return False
    calls = (node for part in (*run_now, *statement.decorator_list) for node in ast.walk(part))
    return all(
        ast.unparse(node).startswith(("pytest.mark.", "pytest.param("))
        for node in calls
        if isinstance(node, ast.Call | ast.NamedExpr)
    )
