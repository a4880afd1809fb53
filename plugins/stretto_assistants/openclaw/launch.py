"""Runs one task with `openclaw agent --local`. (`agent exec` loads no plugin, and so no guard.)"""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from stretto_hookspecs import AgentRequest, AgentResult, CannotStart, GuardWatch, StrettoError, run_assistant

from ..launching import program_of
from .extension_files import PLUGIN_ID
from .outcome import outcome
from .user_config import UserConfig
from .worker_config import write_config

# OpenClaw refuses a second process on the state folder that holds the user's logins, so tasks take turns.
_STATE_FOLDER = threading.Lock()


def launch(request: AgentRequest) -> AgentResult:
    while not _STATE_FOLDER.acquire(timeout=0.2):
        if request.work.cancelled():
            return AgentResult(status="failed", message="It was cancelled while another task had OpenClaw.")
    try:
        with TemporaryDirectory(prefix="stretto-openclaw-") as folder:
            return _run(request, Path(folder))
    finally:
        _STATE_FOLDER.release()


def _run(request: AgentRequest, folder: Path) -> AgentResult:
    user = _user_config()
    session = request.session or f"agent:{user.agent}:stretto-{uuid4()}"
    prompt, transcript = folder / "prompt.md", folder / "transcript.jsonl"
    prompt.write_text(request.prompt, encoding="utf-8")
    transcript.touch()
    argv = [
        program_of(request, "openclaw"),
        *("agent", "--local", "--json", "--session-key", session, "--message-file", str(prompt)),
        # The task's own timeout is the engine's to keep.
        *("--timeout", "0"),
        *(("--model", request.model) if request.model else ()),
        *request.params.get("args", ()),
    ]
    watch = GuardWatch(request)
    process = run_assistant(request, argv, env=write_config(folder, request, user, transcript))
    result, used_tools = outcome(process, transcript.read_text(encoding="utf-8", errors="replace"), session)
    return watch.checked(result, used_tools=used_tools)


def _user_config() -> UserConfig:
    try:
        user = UserConfig(Path.home())
    except StrettoError as error:
        raise CannotStart(error.message) from None
    if ban := user.ban_on(PLUGIN_ID):
        raise CannotStart(ban)
    return user
