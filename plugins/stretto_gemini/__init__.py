"""Gemini CLI: its setup, its guard and headless runs. It has only what an outside adapter has."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Adapter, hookimpl

if TYPE_CHECKING:
    from stretto_hookspecs import AgentRequest, AgentResult, FileChange, Installation, SetupRequest


class Gemini(Adapter):
    name = "gemini"
    keys = ("program", "args")
    has_guard = True

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        args = params.get("args", [])
        faults = [] if isinstance(params.get("program", ""), str) else ['"program" must be a name or a path.']
        if not isinstance(args, list) or not all(isinstance(word, str) for word in args):
            faults.append('"args" must be a list of strings.')
        return faults

    def is_installed(self) -> bool:
        return shutil.which("gemini") is not None

    def plan_setup(self, request: SetupRequest) -> Sequence[FileChange]:
        from .setup import plan

        return plan(request)

    def installations(self, home: Path, project_dir: Path) -> Sequence[Installation]:
        from .setup import installations

        return installations(home, project_dir)

    def launch(self, request: AgentRequest) -> AgentResult:
        from .launch import launch

        return launch(request)


@hookimpl
def stretto_adapters() -> list[Adapter]:
    return [Gemini()]
