"""`${artifact.field}` references, and reading and comparing the fields that they name."""

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final

MISSING: Final[Any] = object()
RUN_FIELDS = ("request", "project", "context", "dir", "pack", "python")
_ORDERINGS = {"gt": operator.gt, "lt": operator.lt, "gte": operator.ge, "lte": operator.le}
# `$${` is a literal `${`.
_REFERENCE = re.compile(r"\$(\$)\{|\$\{([^{}]*)\}")


class MissingValue(LookupError):
    """A reference has no value; the message names it."""


def references_in(value: Any) -> Iterator[str]:
    """Every reference in the strings of a JSON value, as `artifact.field`."""
    if isinstance(value, str):
        yield from (match[2].strip() for match in _REFERENCE.finditer(value) if not match[1])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references_in(item)


def fill(value: Any, look_up: Callable[[str], Any]) -> Any:
    """Replace references. One that is a whole string keeps its value's type. What is inserted is not scanned again."""
    if isinstance(value, dict):
        return {key: fill(item, look_up) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, look_up) for item in value]
    if not isinstance(value, str):
        return value
    whole = _REFERENCE.fullmatch(value)
    if whole and not whole[1]:
        return look_up(whole[2].strip())
    return _REFERENCE.sub(lambda match: match[0][1:] if match[1] else as_text(look_up(match[2].strip())), value)


def substitute_text(text: str, known: Mapping[str, Any]) -> str:
    """Like `substitute`, for a text that `fill` never sees."""
    return _REFERENCE.sub(lambda match: match[0] if match[1] else as_text(known.get(match[2].strip(), match[0])), text)


def substitute(value: Any, known: Mapping[str, Any]) -> Any:
    """Replace only these references, ahead of `fill`, for which what is inserted stays text."""
    if isinstance(value, dict):
        return {key: substitute(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, known) for item in value]
    if not isinstance(value, str) or "${" not in value:
        return value
    whole = _REFERENCE.fullmatch(value)
    if whole and not whole[1] and whole[2].strip() in known:
        return _escaped(known[whole[2].strip()])

    def replaced(match: re.Match[str]) -> str:
        is_known = not match[1] and match[2].strip() in known
        return str(_escaped(as_text(known[match[2].strip()]))) if is_known else match[0]

    return _REFERENCE.sub(replaced, value)


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return value.replace("${", "$${") if isinstance(value, str) else value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def walk(value: Any, path: str) -> Any:
    """The value at a dotted path, where numbers index lists; MISSING if there is none."""
    for step in path.split(".") if path else ():
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and len(step) < 20 and int(step) < len(value):
            value = value[int(step)]
        else:
            return MISSING
    return value


def base_id(key: str) -> str:
    """`report` for `report[0]`."""
    return key.partition("[")[0]


def compare(actual: Any, operation: str, expected: Any) -> bool:
    if actual is MISSING:
        return False
    if operation in ("eq", "neq"):
        return _same(actual, expected) == (operation == "eq")
    if operation == "in":
        return any(_same(actual, item) for item in expected)
    if operation == "contains":
        if isinstance(actual, str):
            return isinstance(expected, str) and expected in actual
        return isinstance(actual, list) and any(_same(item, expected) for item in actual)
    return {type(actual), type(expected)} <= {int, float} and bool(_ORDERINGS[operation](actual, expected))


def _same(left: Any, right: Any) -> bool:
    """Strict: 1 is not true, and lists and objects equal nothing."""
    return not isinstance(left, list | dict) and isinstance(left, bool) == isinstance(right, bool) and left == right
