"""Holds the tests still between failing and passing, so that removing the new test does not count as a fix."""

import json
import re

from stretto_hookspecs import (
    Action,
    ActionRequest,
    ActionResult,
    Condition,
    ConditionRequest,
    ConditionResult,
    WorkRequest,
    hookimpl,
)

TEST_FILE = re.compile(r"(^|[/._])([Tt]ests?|spec|testdata|conftest|pytest|jest|vitest)[/._]|Tests?\.\w+$")
GENERATED = re.compile(r"(^|/)(__pycache__|node_modules|site-packages|\.\w+_cache|\.hypothesis|\.tox|\.?venv)/")
NAMED_FILES = 10


@hookimpl
def stretto_actions() -> list[Action]:
    return [PinTests()]


@hookimpl
def stretto_conditions() -> list[Condition]:
    return [TestsAsPinned()]


class PinTests(Action):
    name = "pin_tests"
    keys = ()

    def run(self, request: ActionRequest) -> ActionResult:
        return ActionResult(output=hashes_of_tests(request))


class TestsAsPinned(Condition):
    name = "tests_as_pinned"
    keys = ("artifact",)

    def check(self, request: ConditionRequest) -> ConditionResult:
        saved = request.work.call(
            "artifact_read", {"artifact_id": request.params["artifact"], "context": request.context}
        )
        pinned, now = json.loads(saved["content"]), hashes_of_tests(request)
        changed = [path for path in sorted({*pinned, *now}) if pinned.get(path) != now.get(path)]
        # A new test cannot hide the one that failed, but a runner's new settings can.
        changed = [path for path in changed if path in pinned or re.search(r"(conftest|pytest|jest|vitest)\.", path)]
        if not changed:
            return ConditionResult(status="met", message="The tests are the ones that were seen to fail.")
        more = f" and {len(changed) - NAMED_FILES} more" if len(changed) > NAMED_FILES else ""
        return ConditionResult(
            status="ask",
            message=f"Tests were changed after they were seen to fail: {', '.join(changed[:NAMED_FILES])}{more}.",
            # With the hash in it, a confirmation holds for this content only.
            log="".join(f"{path}: {f'now {now[path][:16]}' if path in now else 'deleted'}\n" for path in changed),
        )


def hashes_of_tests(request: WorkRequest) -> dict[str, str]:
    files = request.work.source_files()
    return {path: files[path] for path in files if TEST_FILE.search(path) and not GENERATED.search(path)}
