"""The entry module. Every engine loads it, so each client's code is imported on first use."""

import shutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from stretto_hookspecs import Adapter, AgentRequest, AgentResult, FileChange, SetupRequest, hookimpl


class Launcher(Adapter):
    """An agent program, launched by `launch` in its package's module of that name."""

    keys = ("program", "args")

    def __init__(self, name: str, package: str) -> None:
        self.name = name
        self.package = f"{__package__}.{package}"

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        args = params.get("args", [])
        faults = [] if isinstance(params.get("program", ""), str) else ['"program" must be a name or a path.']
        if not isinstance(args, list) or not all(isinstance(word, str) for word in args):
            faults.append('"args" must be a list of strings.')
        return faults

    def launch(self, request: AgentRequest) -> AgentResult:
        from .launching import CannotStart

        try:
            result: AgentResult = import_module(f"{self.package}.launch").launch(request)
        except CannotStart as error:
            return AgentResult(status="blocked", message=str(error))
        return result


class Assistant(Launcher):
    """One that can also be set up, by `plan` in its package's `setup` module."""

    def __init__(self, name: str, package: str, program: str) -> None:
        super().__init__(name, package)
        self.program = program

    def is_installed(self) -> bool:
        return shutil.which(self.program) is not None

    def plan_setup(self, request: SetupRequest) -> Sequence[FileChange]:
        changes: Sequence[FileChange] = import_module(f"{self.package}.setup").plan(request)
        return changes


ASSISTANTS = [
    Assistant("claude-code", "claude_code", "claude"),
    Assistant("codex", "codex", "codex"),
    Assistant("opencode", "opencode", "opencode"),
    Assistant("openclaw", "openclaw", "openclaw"),
]


@hookimpl
def stretto_adapters() -> list[Adapter]:
    return [*ASSISTANTS, Launcher("acp", "acp")]
