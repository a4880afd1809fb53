"""Which files are tests or test settings, which parts of them count, and what a change to one amounts to."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from stretto_hookspecs import listing

from .additions import CODE, only_adds_tests

#: Past this size only a hash is kept, so a change is still noticed but has no diff.
FILE_BYTES = 2**20
_KEPT_CHARACTERS = 4 * 2**20
_DIFF_LINES = 400

GENERATED = re.compile(r"(^|/)(__pycache__|node_modules|site-packages|\.\w+_cache|\.hypothesis|\.tox|\.?venv)/")
TEST_FILE = re.compile(
    r"(^|/)(([^/]*[._])?[Tt]ests?|spec|testdata|__tests__|__snapshots__|__mocks__|androidTest|ohosTest)/"
    r"|(^|/)(tests?_[^/]*|tests?\.\w+|[^/]*[._](tests?|spec)\.[^/]+|[^/]*Tests?\.\w+)$"
)
SETTINGS_FILE = re.compile(
    r"(conftest|noxfile|sitecustomize|pytest|unittest)\.py|\.?pytest\.(ini|toml)|(tox|nextest)\.toml|\.rspec"
    r"|(jest|vitest|playwright|cypress|karma|ava)\.(conf|config|setup|workspace)\..+|\.mocharc.*|phpunit\.xml.*"
    r"|junit-platform\.properties"
)
_FOCUS = re.compile(
    r"^\s*((it|test|specify|describe|context|suite)(\.\w+)*\.only\b|(fit|fdescribe)\(['\"`])", re.MULTILINE
)


class Content(NamedTuple):
    """What matters to the tests in one file."""

    sha256: str
    text: str | None


Files = Mapping[str, Content]


@dataclass(frozen=True)
class Edit:
    """A change for a person to see."""

    path: str
    old: Content | None
    new: Content | None

    def __str__(self) -> str:
        how = "new" if self.old is None else "deleted" if self.new is None else "changed"
        # Of these only a part is watched, which can come or go while the file stays.
        is_part = self.path.rpartition("/")[2] in TEST_PARTS and how != "changed"
        return f"{self.path} ({how}{' test settings' if is_part else ''})"


def watched(root: Path, source: Iterable[str]) -> dict[str, Content]:
    paths = set(filter(is_watchable, source))
    # A runner obeys the settings above its tests even when .gitignore hides them.
    for folder in {parent for path in paths if is_test_file(path) for parent in PurePosixPath(path).parents}:
        paths.update(str(folder / entry.name) for entry in (root / folder).glob("*") if is_settings(entry.name))
    found = ((path, _read(root, path)) for path in sorted(paths))
    return {path.encode(errors="backslashreplace").decode(): content for path, content in found if content}


def edits(before: Files, after: Files) -> list[Edit]:
    found = (edit_of(path, before.get(path), after.get(path)) for path in sorted({*before, *after}))
    return list(filter(None, found))


def edit_of(path: str, old: Content | None, new: Content | None) -> Edit | None:
    """None if the file is the same, or has only gained tests."""
    if new is None:
        is_harmless = old is None
    elif old and old.sha256 == new.sha256:
        is_harmless = True
    elif old is None and not is_settings(path):
        is_harmless = not (path.endswith("__init__.py") and re.search("load_tests|[Ss]kip", new.text or ""))
    elif is_settings(path) and PurePosixPath(path).name != "conftest.py":
        is_harmless = False
    else:
        old_text = old.text if old else ""
        is_harmless = old_text is not None and new.text is not None and only_adds_tests(path, old_text, new.text)
    return None if is_harmless else Edit(path, old, new)


def sha_of(content: Content | None) -> str | None:
    return content.sha256 if content else None


def names_of(found: Iterable[Edit]) -> str:
    return listing(map(str, found))


def diff_of(found: Iterable[Edit]) -> str:
    return "".join(f"{line}\n" for edit in found for line in _diff(edit.path, edit.old, edit.new))


def _diff(path: str, old: Content | None, new: Content | None) -> list[str]:
    """A confirmation holds for this exact text, so whatever it leaves out is stood in for by a hash."""
    head = [f"--- {f'a/{path}' if old else '/dev/null'}", f"+++ {f'b/{path}' if new else '/dev/null'}"]
    now = f"its SHA-256 is now {new.sha256}" if new else "it is gone"
    old_text, new_text = old.text if old else "", new.text if new else ""
    if old_text is None or new_text is None:
        return [*head, f"(binary, too large to show, or kept only as a hash; {now})"]
    lines = list(unified_diff(old_text.splitlines(), new_text.splitlines(), lineterm=""))[2:]
    rest = [f"({len(lines) - _DIFF_LINES} more lines; {now})"] if len(lines) > _DIFF_LINES else []
    return head + lines[:_DIFF_LINES] + rest


def as_json(files: Files) -> dict[str, list[str | None]]:
    kept, room = {}, _KEPT_CHARACTERS
    # Code comes before data, since only its text can show that a change is a mere addition.
    for path, (sha256, text) in sorted(files.items(), key=lambda pair: not CODE.search(pair[0])):
        text = text if text is not None and len(text) <= room else None
        room -= len(text or "")
        kept[path] = [sha256, text]
    return kept


def from_json(kept: Mapping[str, Any]) -> dict[str, Content]:
    return {path: Content(*content) for path, content in kept.items()}


def is_test_file(path: str) -> bool:
    return TEST_FILE.search(path) is not None


def is_focused(path: str, content: Content) -> bool:
    return bool(re.search(r"\.[cm]?[jt]sx?$", path) and _FOCUS.search(content.text or ""))


def is_settings(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in TEST_PARTS or bool(SETTINGS_FILE.fullmatch(name))


def is_watchable(path: str) -> bool:
    """Whether it may hold tests or their settings."""
    return (is_test_file(path) or is_settings(path) or path.endswith(".rs")) and not GENERATED.search(path)


def with_tests_of(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    """A watched file's old source with its new tests."""
    if is_test_file(path) or not path.endswith(".rs"):
        return new
    (code, _, _), (now, mark, tests) = ((text or b"").partition(b"#[cfg(test)]") for text in (old, new))
    if old is None:
        return None if now.strip() else new
    return new if code.strip() == now.strip() else code + mark + tests


def _read(root: Path, path: str) -> Content | None:
    file = root / path
    try:
        if not file.is_file():
            return None
        with file.open("rb") as stream:
            if file.stat().st_size > FILE_BYTES:
                return Content(hashlib.file_digest(stream, "sha256").hexdigest(), None)
            content = content_of(path, stream.read())
    except OSError:
        return Content("unreadable", None)
    # A link may lead out of the project, to something that should not be copied into the run.
    return content._replace(text=None) if content and file.is_symlink() else content


def content_of(path: str, data: bytes | None, *, whole: bool = False) -> Content | None:
    """None if the file is gone, or says nothing about tests."""
    if data is None:
        return None
    if len(data) > FILE_BYTES:
        return Content(hashlib.sha256(data).hexdigest(), None)
    data = data.replace(b"\r\n", b"\n").removesuffix(b"\n")
    text = data.decode("utf-8-sig", errors="replace")
    extract = rust_tests if path.endswith(".rs") else TEST_PARTS.get(path.rpartition("/")[2])
    if extract and not (whole or is_test_file(path)):
        try:
            text = extract(text)
        except (ValueError, AttributeError, TypeError, RecursionError):
            text = f"(cannot be parsed)\n{text}"
        if not text:
            return None
        data = text.encode()
    return Content(hashlib.sha256(data).hexdigest(), None if "\0" in text else text)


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
