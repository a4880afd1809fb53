"""Holds the tests still between failing and passing, so that removing the new test does not count as a fix."""

import hashlib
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
RUNNER_FILE = re.compile(r"(conftest|pytest|jest|vitest)\.")
GENERATED = re.compile(r"(^|/)(__pycache__|node_modules|site-packages|\.\w+_cache|\.hypothesis|\.tox|\.?venv)/")
# Files that hold a test runner's settings among other things, and those settings: a section, or a line of JSON.
MIXED_FILE = re.compile(r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|package\.json)$")
TEST_PART = re.compile(rb'^\[[^]\n]*(?:test|tox)[^]\n]*\].*(?:\n(?!\[).*)*|"(?:\w*test[^"\n]*|jest|mocha)"\s*:.*', re.M)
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
        changed = [path for path in changed if path in pinned or RUNNER_FILE.search(path) or MIXED_FILE.search(path)]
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
    paths = [path for path in files if not GENERATED.search(path)]
    hashes = {path: files[path] for path in paths if TEST_FILE.search(path)}
    for path in filter(MIXED_FILE.search, paths):
        parts = TEST_PART.findall((request.project_dir / path).read_bytes().replace(b"\r\n", b"\n"))
        if parts:
            hashes[path] = hashlib.sha256(b"".join(part.strip() for part in parts)).hexdigest()
    return hashes
