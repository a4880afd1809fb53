"""Finds the tests that an agent means, however it spells their ids."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from stretto_hookspecs import CaseResult

from .watched import Content

_SEPARATOR = re.compile(r"::|\s[>\u203a]\s|[/\\.#]")


def functions_named(name: str, tests: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    """Each test function that the name fits, with its cases. More than one means that the name is ambiguous."""
    found = [test for test in tests if name in (test.id, test.group)]
    if not found and (parts := _parts(name)):
        found = [test for test in tests if any(_fits(parts, id, test.file) for id in {test.id, test.group or test.id})]
    functions: dict[str, list[CaseResult]] = {}
    for test in found:
        functions.setdefault(test.group or test.id, []).append(test)
    return functions


def tests_within(name: str, tests: Iterable[CaseResult]) -> list[CaseResult]:
    """Those of a file, class or suite."""
    return [test for test in tests if test.file == name or test.id.startswith((f"{name}::", f"{name} > "))]


def nearest(name: str, tests: Iterable[CaseResult]) -> list[str]:
    by_title = {"".join(_parts(test.group or test.id)[-2:]): test.group or test.id for test in tests}
    return [by_title[title] for title in get_close_matches("".join(_parts(name)[-2:]), by_title, 5, 0.3)]


def is_written(name: str, files: Mapping[str, Content]) -> bool:
    """For a test that has not run: whether some test file has its title, or that of the test which it is a case of."""
    titles = _parts(name.rpartition("::")[2].partition("[")[0])
    return any(title in text for text in (_plain(file.text or "") for file in files.values()) for title in titles)


def _fits(parts: list[str], id: str, file: str) -> bool:
    """The name ends as the id does, and may leave out any of what comes before, or join it with spaces."""
    if not parts[-1].endswith(title := _plain(_SEPARATOR.split(id)[-1])):
        return False
    own = _parts(id)
    if any("".join(own[start:]) == "".join(parts) for start in range(len(own))):
        return True
    before = iter([*_parts(file), *own[:-1]])
    return parts[-1] == (title or "".join(own[-1:])) and all(part in before for part in parts[:-1])


def _parts(name: str) -> list[str]:
    return list(filter(None, map(_plain, _SEPARATOR.split(name))))


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()
