"""Runs `codex exec` for one task. All that it needs is in its flags, so the user's config stays as it is."""

import json
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stretto_hookspecs import (
    AgentRequest,
    AgentResult,
    GuardWatch,
    ProcessResult,
    Usage,
    assistant_result,
    json_lines,
    run_assistant,
)

from ..command_hooks import hook_table
from ..launching import output_folders, program_of, role_policy, since, worker_of
from ..wiring import SERVER_NAME, WORKER_VARIABLES, guard_command, server_command
from .server import server_entry
from .trust import hooks_in

# The file that Codex says hooks come from when they are given with --config.
_FLAGS_SOURCE = r"C:\<session-flags>\config.toml" if sys.platform == "win32" else "/<session-flags>/config.toml"
_SESSION_GONE = "no rollout found"
_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call")
_NEVER_ASKED = "Codex ended without asking its model. One of its hooks may have refused the prompt: see /hooks."


def launch(request: AgentRequest) -> AgentResult:
    watch = GuardWatch(request)
    process = run_assistant(request, _command(request), stdin=request.prompt)
    if request.session and process.exit_code and not process.stdout and _SESSION_GONE in process.stderr:
        return launch(replace(request, session=None, session_usage=Usage()))
    return watch.checked(_read_result(process, request.session_usage), used_tools=_has_used_tools(process))


def _command(request: AgentRequest) -> list[str]:
    return [
        program_of(request, "codex"),
        "exec",
        *request.params.get("args", ()),
        "--json",
        "--skip-git-repo-check",
        *_sandbox(request),
        *(f"--config={key}={_toml(value)}" for key, value in _settings(request).items()),
        *([f"--model={request.model}"] if request.model else []),
        *(["resume", request.session] if request.session else []),
        "-",
    ]


def _sandbox(request: AgentRequest) -> list[str]:
    folders = output_folders(request)
    if role_policy(request)["writes"] == [] and not folders:
        return ["--sandbox=read-only"]
    for folder in folders:
        # The sandbox cannot open up a folder that is not there.
        Path(folder).mkdir(parents=True, exist_ok=True)
    return ["--sandbox=workspace-write", *(f"--add-dir={folder}" for folder in folders)]


def _settings(request: AgentRequest) -> dict[str, Any]:
    worker = worker_of(request)
    hooks = hook_table(guard_command("codex", request.data_dir, worker))
    # Trusting these by hash leaves the check in force for the repository's own hooks, as Codex's bypass would not.
    trust = {hook.key: {"trusted_hash": hook.hash} for hook in hooks_in(_FLAGS_SOURCE, hooks)}
    server = server_entry(server_command(request.data_dir, worker))
    return {
        f"mcp_servers.{SERVER_NAME}": {**server, "env_vars": list(WORKER_VARIABLES), "enabled": True},
        "features.hooks": True,
        # Otherwise it waits for a network that is down until the task times out, which spends a retry.
        "features.unbounded_connection_retries": False,
        "hooks": {**hooks, "state": trust},
        # Nobody is there to ask, and nothing may approve a way out of the sandbox.
        "approval_policy": "never",
    }


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_toml(key)}={_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _read_result(process: ProcessResult, usage_before: Usage) -> AgentResult:
    """Events and items of the type `error` are passed over: they include warnings, and retries that succeeded."""
    session, said, error, total = None, "", None, Usage()
    for event in json_lines(process.stdout):
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                session = thread
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                said = text
            case {"type": "turn.completed", "usage": dict(tokens)}:
                total = Usage(input_tokens=tokens.get("input_tokens"), output_tokens=tokens.get("output_tokens"))
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                error = message
    result = assistant_result(process, error=error, said=said, session=session, usage=since(total, usage_before))
    # Codex reports a prompt that a hook refused as a completed turn.
    if result.status == "completed" and not (result.usage.input_tokens or said or _has_used_tools(process)):
        return replace(result, status="blocked", message=_NEVER_ASKED)
    return result


def _has_used_tools(process: ProcessResult) -> bool:
    return any(event.get("item", {}).get("type") in _TOOL_ITEMS for event in json_lines(process.stdout))
