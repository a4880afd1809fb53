"""Tells an assistant's shell from a person's, for commands that are a person's alone."""

import os

#: The variables that assistants, and the engine, set in the shells that they start.
MARKS = {
    "STRETTO_AGENT": "a program that Stretto started",
    "STRETTO_DISPATCH": "a program that Stretto started",
    "CLAUDECODE": "Claude Code",
    "CLAUDE_CODE_ENTRYPOINT": "Claude Code",
    "CODEX_SANDBOX": "Codex",
    "CODEX_THREAD_ID": "Codex",
    "CODEX_CI": "Codex",
    "OPENCODE": "OpenCode",
    "OPENCLAW_SHELL": "OpenClaw",
    "GEMINI_CLI": "Gemini CLI",
    "CURSOR_AGENT": "Cursor's agent",
}


def shell_owner() -> str | None:
    """The assistant or runner that has marked this environment as its own."""
    return next((owner for mark, owner in MARKS.items() if os.environ.get(mark)), None)
