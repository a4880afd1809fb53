"""A result in both of its forms. Clients show a model either the text or the structure, so each says everything."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from mcp.types import CallToolResult, TextContent

from stretto_hookspecs import wire_size

_REPLY_BYTES = 10_000
#: Documents go last and untouched, so that a model can copy from them.
_DOCUMENTS = ("prompt", "content", "requirements")
_TRUNCATED = "The result was too long, so its longest texts and lists were cut. Ask for less at a time."


def reply(result: Mapping[str, Any], is_error: bool = False) -> CallToolResult:
    structured = whole = _as_json(result)
    # The core pages its own results, but a plugin's may be of any size.
    limit = _REPLY_BYTES
    while wire_size(structured) > _REPLY_BYTES or len((text := _as_text(structured)).encode()) > _REPLY_BYTES:
        limit = limit * 7 // 8
        structured = {**_cut(whole, limit), "truncated": _TRUNCATED}
    return CallToolResult(
        content=[TextContent(type="text", text=text)], structured_content=structured, is_error=is_error
    )


def _as_json(result: Mapping[str, Any]) -> dict[str, Any]:
    """Only what the wire can carry: a path or a date becomes a string, NaN null, and a lone surrogate "?"."""
    encoded = json.dumps(result, ensure_ascii=False, default=str).encode(errors="replace")
    return dict(json.loads(encoded, parse_constant=lambda _: None))


def _cut(value: Any, limit: int) -> Any:
    if isinstance(value, str) and len(value) > limit:
        return value[:limit] + "…"
    if isinstance(value, list):
        return [_cut(item, limit) for item in value[: limit // 16 + 1]]
    if isinstance(value, dict):
        return {key: _cut(item, limit) for key, item in islice(value.items(), limit // 4)}
    return value


def _as_text(result: dict[str, Any]) -> str:
    result = _said_once(result)
    documents = {
        key: value for key, value in result.items() if isinstance(value, str) and (key in _DOCUMENTS or "\n" in value)
    }
    facts = "\n".join(_lines({key: value for key, value in result.items() if key not in documents}))
    parts = [facts, *(f"--- {key} ---\n{text}" for key, text in documents.items())]
    return "\n\n".join(filter(None, parts)) or "Done."


def _said_once(result: dict[str, Any]) -> dict[str, Any]:
    """A handed task's prompt becomes a document, and `nextAction` leaves out what is empty or stands above it."""
    result, task, action = dict(result), result.get("dispatch"), result.get("nextAction")
    if isinstance(task, dict) and "prompt" in task and "prompt" not in result:
        result["dispatch"] = task = dict(task)
        result["prompt"] = task.pop("prompt")
    if isinstance(action, dict):
        result["nextAction"] = action = {key: value for key, value in action.items() if value != []}
        named = task if isinstance(task, dict) else result
        if action.get("running") == [{key: named.get(key) for key in ("nodeId", "role", "dispatchId")}]:
            del action["running"]
        if result.get("reviews") and "nextOffset" not in result:
            action.pop("reviews", None)
    return result


def _lines(facts: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if isinstance(value, dict) and value and not indent:
            yield f"{key}:"
            yield from _lines(value, "  ")
        elif isinstance(value, str) and value:
            yield f"{indent}{key}: {value}"
        else:
            yield f"{indent}{key}: {json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
