"""Gemini CLI's hook: puts each event to the guard, whose command its arguments are, and translates the answer.

It starts anew for every tool call, without site-packages, and so imports little.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from hashlib import blake2s

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

SERVER = "stretto"
#: Gemini CLI's name for an event → the guard's.
EVENTS = {
    "SessionStart": "SessionStart",
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
}
_TOOLS = {"write_file": "Write", "replace": "Edit", "run_shell_command": "Bash"}
# Less than Gemini CLI's limit, at which it would allow the call.
_TIMEOUT_SECONDS = 50


class Turn:
    """What Gemini CLI's events leave out, kept from one to the next until the turn ends."""

    def __init__(self, data_dir: str, session: object) -> None:
        self._folder = os.path.join(data_dir, ".guard", "sessions")
        self._path = os.path.join(self._folder, f"{blake2s(ascii(session).encode(), digest_size=16).hexdigest()}.turn")
        try:
            with open(self._path, "rb") as file:
                self.facts: Json = json.load(file)
        except (OSError, ValueError):
            self.facts = {}

    def save(self, **facts: object) -> None:
        if (facts := {key: value for key, value in facts.items() if value}) == self.facts:
            return
        os.makedirs(self._folder, exist_ok=True)
        with open(draft := f"{self._path}.{os.getpid()}", "w", encoding="ascii") as file:
            json.dump(facts, file)
        os.replace(draft, self._path)
        self.facts = facts


def answer(guard: list[str], event: Json) -> Json | None:
    name, turn = event["hook_event_name"], Turn(guard[-1], event.get("session_id"))
    sent_back, subagent, briefing = map(turn.facts.get, ("sentBack", "subagent", "briefing"))
    asked = {"hook_event_name": EVENTS[name], "session_id": event.get("session_id"), "cwd": event.get("cwd")}
    if name == "BeforeAgent":
        if sent_back and event.get("prompt") == sent_back:
            return None  # The guard's own reason to go on comes as a prompt.
        asked["prompt"] = re.sub(r"\A<hook_context>[^<]*</hook_context>", "", str(event.get("prompt")))
    if name == "AfterAgent":
        # Gemini CLI forgets this at the next tool call.
        asked["stop_hook_active"] = bool(sent_back or event.get("stop_hook_active"))
    if not name.endswith("Tool"):
        turn.save()
    elif role := _role_invoked(event):
        # No event names a subagent. The main thread waits for one, so the calls until it returns are the subagent's.
        if name == "BeforeTool" and subagent:
            return _denial(f"{subagent['agent_type']} has not returned. Start Stretto's subagents one at a time.")
        starting = {"agent_type": role, "agent_id": os.urandom(8).hex()} if name == "BeforeTool" else None
        turn.save(sentBack=sent_back, subagent=starting)
        return None
    else:
        asked |= {**_tool_call(event), **(subagent or {})}
    told = _ask(guard, asked)
    if told.get("decision") == "block":
        turn.save(sentBack=told["reason"])
        return _denial(told["reason"])
    output = told.get("hookSpecificOutput", {})
    if output.get("permissionDecision") == "deny":
        return _denial(output["permissionDecisionReason"])
    if name == "SessionStart":
        # It would go before the prompt, and on resuming Gemini CLI drops a message that begins so.
        turn.save(briefing=output.get("additionalContext"))
        return None
    context = "\n".join(filter(None, (briefing, output.get("additionalContext"))))
    said = {"tool_input": output.get("updatedInput"), "additionalContext": context}
    said = {key: value for key, value in said.items() if value}
    return {"hookSpecificOutput": {"hookEventName": name, **said}} if said else None


def _role_invoked(event: Json) -> str | None:
    name = str(event["tool_input"].get("agent_name")).lower()
    # A role that setup has not met goes to a general subagent.
    is_ours = name.startswith("stretto-") or "role_dispatch" in str(event["tool_input"].get("prompt"))
    return name if event["tool_name"] == "invoke_agent" and is_ours else None


def _tool_call(event: Json) -> Json:
    tool, arguments = _TOOLS.get(event["tool_name"], event["tool_name"]), event["tool_input"]
    if mcp := event.get("mcp_context"):
        tool = f"mcp__{mcp['server_name']}__{mcp['tool_name']}"
    elif tool == "Bash":
        tool = "PowerShell" if sys.platform == "win32" else tool
        arguments = {"command": arguments.get("command"), "workdir": arguments.get("dir_path")}
    return {
        "tool_name": tool,
        "tool_input": arguments,
        "tool_response": _reply(event.get("tool_response") or {}) if mcp else None,
        "takes_updated_input": True,
        "hook_settings": ["/.gemini/settings.json"],
    }


def _reply(response: Json) -> list[str]:
    """The texts that the server sent, without what Gemini CLI wraps them in."""
    content = response.get("llmContent")
    if isinstance(content, str):  # A refusal is quoted as JSON, after the call.
        quoted = content.partition(' with response: [{"functionResponse"')[2]
        return [json.loads(text) for text in re.findall(r'"text":("(?:[^"\\]|\\.)*")', quoted)]
    texts = (part.get("text", "") for part in content or () if isinstance(part, dict))
    return [re.sub(r"\A<untrusted_context[^>]*>\n|\n</untrusted_context>\Z", "", text) for text in texts]


def _ask(guard: list[str], event: Json) -> Json:
    stdin = json.dumps(event).encode()
    done = subprocess.run(guard, input=stdin, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace").strip()[-300:] or f"exit status {done.returncode}")
    return dict(json.loads(done.stdout or "{}"))


def _denial(reason: str) -> Json:
    return {"decision": "deny", "reason": reason}


def main(guard: list[str]) -> None:
    event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    try:
        said = answer(guard, event)
    except Exception as error:
        # Gemini CLI allows a call whose hook fails. On other events, a refusal would lock the person out.
        fault = f"Stretto's guard failed ({error}). Ask the person to run `stretto doctor`."
        said = _denial(fault) if event.get("hook_event_name") == "BeforeTool" else {"systemMessage": fault}
    if said:
        print(json.dumps(said))


if __name__ == "__main__":
    main(sys.argv[1:])
