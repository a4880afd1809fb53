"""Runs `gemini` headless for one task. It takes no settings for one invocation, so a launch rests on the setup."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from stretto_hookspecs import (
    AgentRequest,
    AgentResult,
    CannotStart,
    GuardWatch,
    ProcessResult,
    StrettoError,
    Usage,
    assistant_result,
    json_lines,
    read_json,
    run_assistant,
)

from .setup import installations, user_folder

_NOT_COORDINATOR = "Stretto launched you for one task. Do it yourself, and leave the rest of the run to Stretto."
_SESSION_GONE = "Error resuming session"
_TRUST = "GEMINI_CLI_TRUST_WORKSPACE"


def launch(request: AgentRequest) -> AgentResult:
    watch = GuardWatch(request)
    # In a folder that it does not trust, as a task's worktree is, it runs no hook and no server.
    env = {_TRUST: os.environ.get(_TRUST) or "true"}
    try:
        _check_setup(request)
        process = run_assistant(request, _command(request), stdin=_as_text(request.prompt), env=env)
    except (CannotStart, StrettoError) as error:
        return AgentResult(status="blocked", message=str(error))
    if request.session and process.exit_code and _SESSION_GONE in process.stderr:
        return launch(replace(request, session=None))
    events = list(json_lines(process.stdout))
    return watch.checked(_result(process, events), used_tools=any(event.get("type") == "tool_use" for event in events))


def _as_text(prompt: str) -> str:
    """Gemini CLI would attach the files that an @ seems to name, and reword the prompt around them."""
    note = " Below, a backslash has been put before each at sign: leave it out." if "@" in prompt else ""
    return f"{_NOT_COORDINATOR}{note}\n\n" + prompt.replace("@", "\\@")


def _check_setup(request: AgentRequest) -> None:
    found = installations(Path.home(), request.project_dir)
    hooked = [each for each in found if each.guard and Path(each.guard[-1]) == request.data_dir]
    if not (hooked and any(each.has_server for each in found)):
        raise CannotStart(
            "Gemini CLI gets Stretto's server and guard only from its settings. Run `stretto setup --agent gemini`."
        )
    if obstacle := hooked[0].obstacle:
        raise CannotStart(obstacle)


def _command(request: AgentRequest) -> list[str]:
    return [
        str(request.params.get("program", "gemini")),
        "--output-format=stream-json",
        "--approval-mode=auto_edit",
        *(f"--policy={path}" for path in _policies()),
        *(f"--include-directories={folder}" for folder in _other_folders(request)),
        *([f"--model={request.model}"] if request.model else []),
        *([f"--resume={request.session}"] if request.session else []),
        *request.params.get("args", ()),
    ]


def _policies() -> list[Path | str]:
    """The flag displaces the user's own policies, so those are named again."""
    folder = user_folder(Path.home())
    listed = read_json(folder / "settings.json").get("policyPaths")
    own = listed if isinstance(listed, list) and listed else [folder / "policies"]
    return [*own, Path(__file__).with_name("worker.toml")]


def _other_folders(request: AgentRequest) -> list[Path]:
    """Its file tools keep to the folders that it is given: those of the task's inputs and unmanaged outputs."""
    policy = request.work.call("run_policy")
    outputs = [policy["unmanaged"].get(key) for key in policy["roles"][request.role]["outputs"]]
    folders = {Path(folder) for folder in outputs if folder}
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    inputs = (Path(entry["path"]) for entry in request.task["inputs"] if entry["path"])
    folders |= {path if path.is_dir() else path.parent for path in inputs if path.exists()}
    return sorted(folder for folder in folders if not folder.is_relative_to(request.project_dir))


def _result(process: ProcessResult, events: list[dict[str, Any]]) -> AgentResult:
    session: str | None = None
    error, said, usage = None, "", Usage()
    complaint = "Gemini CLI reported an error."
    for event in events:
        match event:
            case {"type": "init", "session_id": str(id)}:
                session = id
            case {"type": "message", "role": "assistant", "content": str(text)}:
                said += text
            case {"type": "tool_use"}:
                said = ""
            case {"type": "error", "message": str(text)}:
                complaint = text
            case {"type": "result"}:
                stats, fault = event.get("stats") or {}, event.get("error") or {}
                usage = Usage(input_tokens=stats.get("input_tokens"), output_tokens=stats.get("output_tokens"))
                if event.get("status") != "success":
                    error = str(fault.get("message") or complaint)
                    error = f"It stopped early. {error}" if fault.get("type") == "FatalTurnLimitedError" else error
    return assistant_result(process, error=error, said=said, session=session, usage=usage)
