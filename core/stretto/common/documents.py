"""Reads JSON, YAML and Markdown with front matter into plain JSON values."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stretto_hookspecs import clip, decode_text, quoted

from . import limits

_FRONT_MATTER = re.compile(r"\s*?^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_MAX_YAML_VALUES = 5_000_000


class DocumentError(ValueError):
    """The text cannot be read; the message says where and why."""


def as_content(value: object) -> str:
    """What is not text is written as JSON."""
    if isinstance(value, BaseModel):
        return value.model_dump_json(indent=2, by_alias=True)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def decode(raw: bytes) -> str:
    try:
        text = decode_text(raw)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DocumentError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise DocumentError("it holds NUL bytes, as UTF-16 does; save the file as UTF-8")
    return text


def read_text(path: Path, limit: int = limits.PACK_FILE_BYTES) -> str:
    try:
        if path.stat().st_size > limit:
            raise DocumentError(f"it is larger than the limit of {limit >> 20} MiB")
        return decode(path.read_bytes())
    except OSError as error:
        raise DocumentError(f"it cannot be read ({error.strerror})") from None


def parse_json(text: str, depth: int = limits.NESTING) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_unique_keys, parse_constant=_no_constant, parse_float=_finite)
    except json.JSONDecodeError as error:
        raise DocumentError(f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise DocumentError(f"not valid JSON: {clip(str(error))}") from None
    _check_size(value, depth, len(text) + 1)
    return value


def parse_yaml(text: str, depth: int = limits.NESTING) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        value = YAML(typ="safe", pure=True).load(text)
        # Aliases can make a few lines stand for billions of values, so count before copying.
        _check_size(value, depth, min(_MAX_YAML_VALUES, 1000 * len(text) + 1))
        return json.loads(json.dumps(value, default=str, allow_nan=False))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise DocumentError(f"not valid YAML{place}: {clip(str(getattr(error, 'problem', error)))}") from None
    except RecursionError:
        raise _too_deep() from None
    except DocumentError:
        raise
    except Exception as error:  # The parser has no one class for a value that it cannot build, such as `!!bool x`.
        raise DocumentError(f"YAML that has no JSON form: {clip(str(error))}") from None


def split_front_matter(text: str) -> tuple[dict[str, Any] | None, str]:
    """A Markdown document's front matter, if it has any, and its body."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return None, text
    # Blank lines stand in for what comes first, so that an error names the file's own line.
    data = parse_yaml("\n" * text.count("\n", 0, match.start(1)) + match[1])
    if data is None:
        data = {}
    return (data, text[match.end() :]) if isinstance(data, dict) else (None, text)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {quoted(key)} appears twice in one object")
            seen.add(key)
    return value


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


def _finite(number: str) -> float:
    value = float(number)
    if abs(value) == float("inf"):
        raise ValueError(f"{clip(number, 30)} is too large a number")
    return value


def _too_deep() -> DocumentError:
    return DocumentError(f"it is nested deeper than the limit of {limits.NESTING} levels; flatten it")


def _check_size(value: Any, depth: int, values: int) -> None:
    level = [value]
    while containers := [item for item in level if isinstance(item, (dict, list))]:
        depth -= 1
        values -= sum(map(len, containers))
        if depth < 0:
            raise _too_deep()
        if values < 0:
            raise DocumentError("its aliases expand to too many values")
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
