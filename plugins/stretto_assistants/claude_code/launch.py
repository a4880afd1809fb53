"""Runs `claude --print` for one task. All that it needs is in its flags, so the user's config stays as it is."""

import json
from dataclasses import replace

from stretto_hookspecs import AgentRequest, AgentResult

from ..command_hooks import hook_table
from ..launching import program_of, result_of, role_policy, run_client, worker_of
from ..wiring import SERVER_NAME, guard_command, server_command
from .permissions import permissions
from .settings import server_entry
from .transcript import Transcript

_SESSION_GONE = "No conversation found"
_NO_SERVER = "Claude Code did not connect to Stretto's MCP server. Do its settings allow the server `stretto`?"
_UNGUARDED = (
    "Claude Code used tools without running Stretto's guard, so only its permissions and the check of changed files "
    "held it to its role."
)


def launch(request: AgentRequest) -> AgentResult:
    fired_before = _guard_fired_at(request)
    # Some versions refuse to start in what they take for another session's shell.
    process = run_client(request, command(request), stdin=request.prompt, env={"CLAUDECODE": None})
    transcript = Transcript(process.stdout)
    if request.session and not transcript.session and _SESSION_GONE in process.stderr:
        return launch(replace(request, session=None))
    result = result_of(
        process, error=transcript.error, said=transcript.said, session=transcript.session, usage=transcript.usage
    )
    if transcript.lacked_server:
        return replace(result, status="blocked", message=_NO_SERVER)
    if transcript.used_tools and _guard_fired_at(request) == fired_before:
        return replace(result, message=f"{_UNGUARDED}\n{result.message}".strip())
    return result


def command(request: AgentRequest) -> list[str]:
    worker = worker_of(request)
    # Under the same name, it takes the place of the server that `stretto setup` registered.
    servers = {SERVER_NAME: server_entry(server_command(request.data_dir, worker))}
    hooks = hook_table(guard_command("claude-code", request.data_dir, worker))
    return [
        program_of(request, "claude"),
        "--print",
        "--verbose",
        "--output-format=stream-json",
        # What no rule allows is denied, whatever mode the user works in.
        "--permission-mode=dontAsk",
        f"--mcp-config={json.dumps({'mcpServers': servers})}",
        f"--settings={json.dumps({'hooks': hooks, 'permissions': _permissions(request)})}",
        *([f"--model={request.model}"] if request.model else []),
        *([f"--resume={request.session}"] if request.session else []),
        *([f"--max-budget-usd={request.budget}"] if request.budget is not None else []),
        *request.params.get("args", ()),
    ]


def _permissions(request: AgentRequest) -> dict[str, list[str]]:
    policy, unmanaged = role_policy(request), request.work.call("run_policy")["unmanaged"]
    inputs = [entry["path"] for entry in request.task["inputs"] if entry["path"]]
    return permissions(policy, inputs, [unmanaged[output] for output in policy["outputs"] if output in unmanaged])


def _guard_fired_at(request: AgentRequest) -> int | None:
    mark = request.data_dir / ".guard" / "workers" / request.project / request.dispatch_id
    return mark.stat().st_mtime_ns if mark.exists() else None
