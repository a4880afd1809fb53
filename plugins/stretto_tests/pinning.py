"""The watch on test files by itself, for packs that judge the tests in some other way."""

import json

from stretto_hookspecs import ActionRequest, ActionResult, ConditionRequest, ConditionResult

from .watched import Content, Files, diff_of, edits, from_json, names_of, watched


def pin(request: ActionRequest) -> ActionResult:
    files = watched(request.project_dir, request.work.source_files())
    return ActionResult(output={path: content.sha256 for path, content in files.items()})


def check_pinned(request: ConditionRequest) -> ConditionResult:
    saved = request.work.call("artifact_read", {"artifact_id": request.params["artifact"], "context": request.context})
    pinned = {path: Content(sha256, None) for path, sha256 in json.loads(saved["content"]).items()}
    return _compare(request, pinned, "when they were seen to fail")


def check_intact(request: ConditionRequest) -> ConditionResult:
    return _compare(request, from_json(request.baseline), "at the start of the run")


def _compare(request: ConditionRequest, before: Files, when: str) -> ConditionResult:
    found = edits(before, watched(request.project_dir, request.work.source_files()))
    if not found:
        return ConditionResult(status="met", message=f"The tests and test settings are as they were {when}.")
    return ConditionResult(
        status="ask",
        message=f"Tests or test settings are not as they were {when}: {names_of(found)}.",
        log=diff_of(found),
        evidence={"files": len(found)},
    )
