"""Puts an ACP agent's requests for permission to the guard, as the tool calls that it knows."""

import json
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_PATH_KEYS = ("path", "file_path", "filePath", "filepath")


def objection(guard: list[str], session: str, call: Mapping[str, Any]) -> str | None:
    """Why the call may not be made, or None."""
    for name, arguments in _as_tool_calls(call):
        event = {"hook_event_name": "PreToolUse", "session_id": session, "cwd": str(Path.cwd())}
        stdin = json.dumps({**event, "tool_name": name, "tool_input": arguments}).encode()
        answer = subprocess.run(guard, input=stdin, capture_output=True)
        if answer.returncode:
            return "Stretto's guard could not run."
        output = json.loads(answer.stdout or "{}").get("hookSpecificOutput", {})
        if output.get("permissionDecision") == "deny":
            return str(output["permissionDecisionReason"])
    return None


def _as_tool_calls(call: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    raw = call["raw_input"] if isinstance(call.get("raw_input"), dict) else {}
    if call.get("kind") in ("edit", "delete", "move"):
        places = (*call.get("locations", ()), *call.get("content", ()))
        paths = [*(place.get("path") for place in places), *(raw.get(key) for key in _PATH_KEYS)]
        yield from (("Write", {"file_path": path}) for path in dict.fromkeys(filter(None, map(_text, paths))))
    elif call.get("kind") == "execute":
        command = raw.get("command") or call.get("title", "")
        yield "Bash", {"command": shlex.join(map(str, command)) if isinstance(command, list) else command}
    else:
        yield call.get("name") or call.get("title", ""), raw


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None
