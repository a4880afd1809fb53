"""Runs `claude --print` for one task. All that it needs is in its flags, so the user's config stays as it is."""

import json
from dataclasses import replace

from stretto_hookspecs import AgentRequest, AgentResult, GuardWatch, Usage, assistant_result, run_assistant

from ..guard.consent import PERSONS_FILES
from ..launching import output_folders, program_of, role_policy, worker_of
from ..wiring import SERVER_NAME, server_command
from .permissions import permissions
from .settings import guard_hooks, server_entry
from .transcript import Transcript

# The user's CLAUDE.md may hold the coordinator's prompt.
_NOT_COORDINATOR = "Stretto launched you for one task. Do it yourself, and leave the rest of the run to Stretto."
_LIMITS = (
    f"Only the person changes {', '.join(PERSONS_FILES)}, and nobody is there to grant a permission. "
    "If the task needs something that is refused, say so in dispatch_report."
)
_SESSION_GONE = "No conversation found"
_NO_SERVER = "Claude Code did not connect to Stretto's MCP server. Do its settings allow the server `stretto`?"


def launch(request: AgentRequest) -> AgentResult:
    watch = GuardWatch(request)
    # Some versions refuse to start in what they take for another session's shell.
    process = run_assistant(request, _command(request), stdin=request.prompt, env={"CLAUDECODE": None})
    transcript = Transcript(process.stdout)
    if request.session and not transcript.session and _SESSION_GONE in process.stderr:
        return launch(replace(request, session=None, session_usage=Usage()))
    usage = transcript.usage(request.session_usage)
    result = assistant_result(
        process, error=transcript.error, said=transcript.said, session=transcript.session, usage=usage
    )
    if transcript.lacked_server:
        return replace(result, status="blocked", message=_NO_SERVER)
    return watch.checked(result, used_tools=transcript.used_tools)


def _command(request: AgentRequest) -> list[str]:
    worker = worker_of(request)
    # Under the same name, it takes the place of the server that `stretto setup` registered.
    servers = {SERVER_NAME: server_entry(server_command(request.data_dir, worker))}
    inputs = [entry["path"] for entry in request.task["inputs"] if entry["path"]]
    settings = {
        "hooks": guard_hooks(request.data_dir, worker),
        "permissions": permissions(role_policy(request), str(request.project_dir), inputs, output_folders(request)),
    }
    return [
        program_of(request, "claude"),
        "--print",
        "--verbose",
        "--output-format=stream-json",
        # What no rule allows is put to the guard, or else denied, whatever mode the user works in.
        "--permission-mode=default",
        f"--append-system-prompt={_NOT_COORDINATOR} {_LIMITS}",
        *([f"--model={request.model}"] if request.model else []),
        *([f"--resume={request.session}"] if request.session else []),
        *([f"--max-budget-usd={request.budget}"] if request.budget is not None else []),
        *request.params.get("args", ()),
        # Last, so that no `args` can displace the guard.
        f"--mcp-config={json.dumps({'mcpServers': servers})}",
        f"--settings={json.dumps(settings)}",
    ]
