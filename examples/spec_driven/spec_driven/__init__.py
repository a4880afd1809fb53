"""A workflow that keeps its specs in the repository. The engine checks and merges them, so no agent's word counts."""

import re
from datetime import date
from pathlib import Path

from stretto_hookspecs import (
    Action,
    ActionRequest,
    ActionResult,
    Condition,
    ConditionRequest,
    ConditionResult,
    PackFolder,
    WorkRequest,
    decode_text,
    hookimpl,
    save_file,
)

from .deltas import DeltaError, merge


def _merged(request: WorkRequest, again: bool = False) -> dict[Path, str]:
    specs = {}
    for capability, delta in zip(request.params["capabilities"], request.params["deltas"], strict=True):
        path = request.project_dir / "openspec/specs" / capability / "spec.md"
        try:
            specs[path] = merge(capability, decode_text(path.read_bytes()) if path.exists() else None, delta, again)
        except DeltaError as error:
            raise DeltaError(f"{capability}: {error}.") from None
    return specs


class DeltasFit(Condition):
    name = "deltas_fit"
    keys = ("capabilities", "deltas")

    def check(self, request: ConditionRequest) -> ConditionResult:
        try:
            _merged(request)
        except DeltaError as error:
            return ConditionResult(status="unmet", message=str(error))
        return ConditionResult(status="met")

    def must_last(self, params: object) -> bool:
        return False  # Once they are merged, they fit no more.


class BoxesTicked(Condition):
    name = "boxes_ticked"
    keys = ("list",)

    def check(self, request: ConditionRequest) -> ConditionResult:
        if left := re.findall(r"(?m)^\s*(?:[-*+]|\d+[.)])\s+\[\s\]\s+(.+)", request.params["list"]):
            return ConditionResult(status="unmet", message=f"These tasks are still open: {'; '.join(left)}")
        return ConditionResult(status="met")


class ArchiveChange(Action):
    name = "archive_change"
    keys = ("change", "capabilities", "deltas")

    def run(self, request: ActionRequest, again: bool = False) -> ActionResult:
        change = request.project_dir / "openspec/changes" / request.params["change"]
        archived = change.with_name("archive") / f"{date.today()}-{change.name}"
        if again and not change.exists():
            return ActionResult()
        if archived.exists() or not change.is_dir():
            return ActionResult(status="blocked", message=f"{change} is missing, or {archived} exists. Mend that.")
        try:
            specs = _merged(request, again)
        except DeltaError as error:  # Another change was archived meanwhile.
            return ActionResult(status="blocked", message=f"{error} Mend the spec or the delta, and retry.")
        for path, text in specs.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            save_file(path, text.encode())
        archived.parent.mkdir(exist_ok=True)
        change.rename(archived)
        return ActionResult(message=f"Archived as {archived.name}.")

    def recover(self, request: ActionRequest) -> ActionResult:
        return self.run(request, again=True)


@hookimpl
def stretto_conditions() -> list[Condition]:
    return [DeltasFit(), BoxesTicked()]


@hookimpl
def stretto_actions() -> list[Action]:
    return [ArchiveChange()]


@hookimpl
def stretto_packs() -> list[PackFolder]:
    return [PackFolder(name="spec-driven", path=Path(__file__).with_name("pack"))]
