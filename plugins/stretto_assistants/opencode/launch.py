"""Runs `opencode run` for one task. All that it needs is in its environment, so the user's config stays as it is."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from stretto_hookspecs import AgentRequest, AgentResult, CannotStart, GuardWatch, run_assistant

from ..launching import LIBRARY_FOLDERS, output_folders, program_of, role_policy, worker_of
from ..wiring import SERVER_NAME, guard_command, server_command
from .extension import plugin_source, server_entry
from .transcript import has_used_tools, read_result

# The one that the person works with, so that the denials which they gave it hold, in whichever file they are.
_AGENT = "build"
_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
# Version 1's words. Version 2 starts a session of that id by itself.
_SESSION_GONE = "Session not found"


def launch(request: AgentRequest) -> AgentResult:
    version = _major_version(request)
    watch = GuardWatch(request)
    with TemporaryDirectory(prefix="stretto-", ignore_cleanup_errors=True) as plugin:
        guard = guard_command("opencode", request.data_dir, worker_of(request))
        Path(plugin, "index.js").write_text(plugin_source("worker", guard), encoding="utf-8")
        env = {_CONFIG_VARIABLE: json.dumps(_config(request, Path(plugin)))}
        process = run_assistant(request, _command(request, version), stdin=request.prompt, env=env)
    if request.session and process.exit_code and not process.stdout and _SESSION_GONE in process.stderr:
        return launch(replace(request, session=None))
    return watch.checked(read_result(process), used_tools=has_used_tools(process))


def _major_version(request: AgentRequest) -> int:
    program = program_of(request, "opencode")
    process = run_assistant(request, [program, "--version"])
    if not (version := re.search(r"(\d+)\.\d+\.\d+", process.stdout)):
        raise CannotStart(f"`{program} --version` gave no version. {process.stderr.strip()[-500:]}".strip())
    return int(version[1])


def _command(request: AgentRequest, version: int) -> list[str]:
    return [
        program_of(request, "opencode"),
        "run",
        # The background service would not see this launch's environment, nor end with it.
        *(["--standalone"] if version >= 2 else []),
        "--format=json",
        f"--agent={_AGENT}",
        # Nobody is there to ask, and a question that is turned down ends the turn. What is denied stays denied,
        # and the plugin denies what the person has singled out to be asked about.
        "--auto",
        # A title saves the request for one, whose cost is not reported.
        f"--session={request.session}" if request.session else f"--title=Stretto: {request.project}, {request.role}",
        *([f"--model={request.model}"] if request.model else []),
        *request.params.get("args", ()),
    ]


def _config(request: AgentRequest, plugin: Path) -> dict[str, Any]:
    try:
        theirs = dict(json.loads(os.environ.get(_CONFIG_VARIABLE) or "{}"))
    except (TypeError, ValueError):
        raise CannotStart(f"{_CONFIG_VARIABLE} must be a plain JSON object, for Stretto to add to it.") from None
    server = {**server_entry(server_command(request.data_dir, worker_of(request))), "enabled": True}
    agent = theirs.get("agent", {}).get(_AGENT, {})
    rules = agent.get("permission", {})
    rules = {**({"*": rules} if isinstance(rules, str) else rules), **_permissions(request)}
    agent = {**agent, "mode": "primary", "disable": False, "permission": rules}
    return {
        **theirs,
        "plugin": [*theirs.get("plugin", ()), plugin.as_uri()],
        "mcp": {**theirs.get("mcp", {}), SERVER_NAME: server},
        "agent": {**theirs.get("agent", {}), _AGENT: agent},
    }


def _permissions(request: AgentRequest) -> Mapping[str, Any]:
    """Laid over the user's own rules, whose denials hold. Globs, commands and `tools` are for the guard to judge."""
    policy = role_policy(request)
    outputs = output_folders(request)
    folders = [request.data_dir / request.project, *map(Path, outputs), Path(gettempdir())]
    inside = {f"{form.as_posix()}/*": "allow" for folder in folders for form in (folder, folder.resolve())}
    libraries = [f"*/{library}/*" for library in LIBRARY_FOLDERS]
    # A table under "edit" or "read" would replace a plain "deny" of the user's. Keys are globs, so these add to it.
    return {
        "edit*": {f"{outside}{library}": "deny" for library in libraries for outside in ("..", "/")},
        **({"edit": "deny"} if policy["writes"] == [] and not outputs else {}),
        **({"bash": "deny"} if policy["allowCommands"] == [] else {}),
        # What subagents cost is not reported, so they would slip past the budget.
        "task": "deny",
        "question": "deny",
        # OpenCode asks about these by default, so `--auto` would allow them.
        "read*": {"*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
        "doom_loop": "deny",
        "external_directory": {"*": "deny", **inside, **dict.fromkeys(libraries, "allow")},
        f"{SERVER_NAME}_*": "allow",
    }
