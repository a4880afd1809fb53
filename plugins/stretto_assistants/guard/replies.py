"""Stretto's result, from the structure, the JSON or the text that the client made of it."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json


def result_in(response: object) -> Json:
    """Empty unless it is a refusal or is about a run."""
    if isinstance(response, str):
        try:
            return result_in(json.loads(response))
        except ValueError:
            return _parse_text(response)
    if isinstance(response, dict):
        if "nextAction" in response or isinstance(response.get("error"), dict):
            return response
        response = [response.get(key) for key in ("structuredContent", "details", "content", "text", "output")]
    return next(filter(None, map(result_in, response)), {}) if isinstance(response, list) else {}


def _parse_text(text: str) -> Json:
    # The documents that follow the facts are an agent's words, and could imitate them.
    facts = text.partition("\n\n--- ")[0]
    result: Json = {}
    inner: Json = {}
    for line in facts.split("\n"):
        key, _, value = line.partition(": ")
        if key.startswith("  "):
            inner[key.strip()] = value
        elif line.endswith(":") and not value:
            inner = result[line[:-1]] = {}
        else:
            result[key] = value
    if not isinstance(action := result.get("nextAction"), dict):
        return result if isinstance(result.get("error"), dict) else {}
    try:
        # The text says nothing twice, so review_list has its reviews above.
        action.update({key: json.loads(action.get(key) or result.get(key, "[]")) for key in ("reviews", "requests")})
    except ValueError:
        return {}  # The client has cut it short.
    return result
