"""Checks a call's arguments, before any source sees them."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from stretto_hookspecs import StrettoError, Tool

_LIMIT_BYTES = 16 * 2**20
_LIMIT_DEPTH = 100
_PATTERN_SECONDS = 1
_MOST_FAULTS = 100


def check_json(arguments: Mapping[str, Any]) -> None:
    level: list[Any] = [arguments]
    for _ in range(_LIMIT_DEPTH):
        items = (item for held in level for item in (held.values() if isinstance(held, dict) else held))
        # By identity, so that a Python caller's cyclic value cannot multiply from level to level.
        if not (level := list({id(item): item for item in items if isinstance(item, dict | list | tuple)}.values())):
            break
    else:
        raise StrettoError("invalid_arguments", f"The arguments nest deeper than {_LIMIT_DEPTH} levels. Flatten them.")
    try:
        size = len(json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError) as error:
        raise StrettoError("invalid_arguments", f"The arguments are not JSON: {error}. Correct them.") from None
    if size > _LIMIT_BYTES:
        raise StrettoError("invalid_arguments", "The arguments are past the limit of 16 MiB. Send less at a time.")


def checked(name: str, tool: Tool, arguments: dict[str, Any], mask: Callable[[str], str]) -> dict[str, Any]:
    """The arguments, with any object or array that was sent as JSON text read."""
    try:
        validator = _validator(json.dumps(dict(tool.input_schema)))
        errors = list(islice(validator.iter_errors(arguments), _MOST_FAULTS))
        if decoded := dict(_decoded(errors)):
            arguments = {**arguments, **decoded}
            errors = list(islice(validator.iter_errors(arguments), _MOST_FAULTS))
    except Exception:
        # A schema that is broken, in whatever way, is no fault of the caller's. The server has the last word.
        return arguments
    if errors:
        faults = " ".join(f"{_place(error.json_path)}{_short(mask(error.message))}." for error in errors[:5])
        raise StrettoError("invalid_arguments", f"{name}: {faults} Correct this and call again.")
    return arguments


def _decoded(errors: list[Any]) -> Iterator[tuple[str, Any]]:
    for error in errors:
        if len(error.path) == 1 and error.validator in ("type", "anyOf", "oneOf") and isinstance(error.instance, str):
            with suppress(ValueError, RecursionError):
                if isinstance(value := json.loads(error.instance), dict | list):
                    yield error.path[0], value


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Exception]:
    r"""Python's `re` lacks what schemas use, such as `\p{L}`. What cannot be judged here is left to the server."""
    import regex
    from jsonschema import ValidationError

    with suppress(regex.error, TimeoutError):
        if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_SECONDS):
            yield ValidationError(f"{value!r} does not match {pattern!r}")


@lru_cache(maxsize=1024)
def _validator(text: str) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import extend, validator_for
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(text)
    draft: Any = validator_for(schema, default=Draft202012Validator)
    try:
        draft.check_schema(schema, format_checker=None)
    except SchemaError:
        schema = {}
    # Nothing is fetched: a schema that lives elsewhere admits anything.
    registry: Registry[Any] = Registry(retrieve=lambda uri: DRAFT202012.create_resource({}))  # type: ignore[call-arg]
    return extend(draft, {"pattern": _pattern})(schema, registry=registry)  # type: ignore[no-untyped-call]


def _place(json_path: str) -> str:
    return "" if json_path == "$" else f"{json_path.removeprefix('$.')[:100]}: "


def _short(message: str) -> str:
    # A message starts with the offending value, which can be huge, and ends with the rule.
    return message if len(message) <= 240 else f"{message[:100]} … {message[-130:]}"
