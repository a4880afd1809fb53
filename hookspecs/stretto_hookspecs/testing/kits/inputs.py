"""Finds the files that a condition judges, by changing them and asking again."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_GARBAGE = b"\xff\xfe{<"
_RELATIVE_FILE = re.compile(r"(\w[\w.-]*/)*[\w-]+(\.[\w-]+)*\.[A-Za-z]\w*")


def named_files(params: Mapping[str, Any], files: Collection[str]) -> list[str]:
    """The values that are among `files` or, where there are none of those, look like a file in the project."""
    values = [item for value in params.values() for item in (value if isinstance(value, list) else [value])]
    is_file = files.__contains__ if files else _RELATIVE_FILE.fullmatch
    return [value for value in values if isinstance(value, str) and is_file(value)]


def depends_on(path: Path, judge: Callable[[], object]) -> bool:
    """Whether the file's content counts, which it does not for a condition that only wants it there, or gone."""
    verdicts = [judge()] if path.exists() else []
    for content in (b"", _GARBAGE):
        with _holding(path, content):
            verdicts.append(judge())
    return any(verdict != verdicts[0] for verdict in verdicts)


@contextmanager
def absent(path: Path) -> Iterator[None]:
    """Its content goes to a file that the same globs match, so that a search of all files has as much to object to."""
    content = path.read_bytes() if path.exists() else None
    with _holding(path, None), _holding(path.with_stem(f"{path.stem}_{path.stem}"), content):
        yield


@contextmanager
def _holding(path: Path, content: bytes | None) -> Iterator[None]:
    def put(content: bytes | None) -> None:
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    before = path.read_bytes() if path.exists() else None
    put(content)
    try:
        yield
    finally:
        put(before)
