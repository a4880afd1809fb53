"""The operation `command_try`: runs confirmed commands once, so that the person sees what they reach."""

import os
import re
from pathlib import Path
from typing import cast

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError, Workspace, WorkspaceRequest, clip, fit, listing, quoted

from . import notices
from .checks import Result
from .collecting import run_suite
from .results import SuiteResult

_DEFAULT_SECONDS = 600
_CHECK = re.compile(r"(test|lint)(-.*)?")
#: Files that hold tests, going by their names. Helpers and fixtures do not.
_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*\.py|tests\.py|[^/]*_test\.(py|go)|[^/]*\.(test|spec)\.[cm]?[jt]sx?|[^/]*Tests?\.(java|kt))$"
)
_FOREIGN = re.compile(r"(^|/)(node_modules|vendor|third_party|site-packages|testdata|_*fixtures_*|\.[^/]+)/")
_HAS_TESTS = re.compile(rb"def test|TestCase|func (Test|Example|Fuzz)|\b(it|test|describe)\b[\w.]*\(|@\w*Test")


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project_name: str
    names: list[str] = Field(description="Of confirmed commands: test, test-*, lint or lint-*", min_length=1)


class Trial(TypedDict):
    name: str
    #: None if it could not start, or was ended.
    exitCode: int | None
    seconds: float
    #: passed, failed and skipped. None without per-test results.
    counts: dict[str, int] | None
    failed: list[str]
    #: Why it shows less than it should.
    problem: str | None
    #: The end of its log, if it failed and no test explains that.
    tail: str


class Trials(TypedDict):
    trials: list[Trial]
    #: Test files from which no test ran, and how many there are.
    unreached: list[str]
    unreachedCount: int


def command_try(call: Call, args: Query) -> Trials:
    with call.view(args.project_name) as project:
        folder = project.folder
    if folder is None:
        raise StrettoError("invalid_arguments", "A remote project's commands run only at its workers. Start a run.")
    confirmed = call.call("config_get", {"project_name": args.project_name})["inForce"]["commands"]
    checks = {name: command for name, command in confirmed.items() if _CHECK.fullmatch(name)}
    if unknown := [name for name in args.names if name not in checks]:
        raise StrettoError("not_found", f"{quoted(unknown[0])} is no confirmed check. Name some of: {listing(checks)}.")
    results = {
        name: run_suite(
            call.work,
            call.host.providers("runners").values(),
            checks[name]["argv"],
            cwd=checks[name]["folder"],
            root=folder,
            env={"PATH": os.pathsep.join(filter(None, (checks[name]["path"], os.environ.get("PATH"))))},
            timeout=checks[name].get("timeout", _DEFAULT_SECONDS),
            junit=checks[name].get("junit"),
        )
        for name in dict.fromkeys(args.names)
    }
    ended = [name for name, suite in results.items() if suite.exit_code is not None and not Result(suite).cannot_start]
    own = {"project_name": args.project_name}
    notices.take_back(lambda operation, more: call.work.call(operation, {**own, **more}), ended, checks)
    suites = {name: results.get(name) for name in checks if name.startswith("test")}
    # Of a command that was not tried, broke down or names no files, nothing is known but its folder.
    unknown = [checks[name]["folder"] for name, suite in suites.items() if not (suite and _names_files(suite))]
    unreached = _unreached(call, folder, list(filter(None, suites.values())), unknown) if any(suites.values()) else []
    return {
        "trials": fit((_trial(name, result) for name, result in results.items()), 6000 if call.paged else None),
        "unreached": fit(unreached, 2000 if call.paged else None),
        "unreachedCount": len(unreached),
    }


def _names_files(suite: SuiteResult) -> bool:
    broke_down = suite.stopped or (suite.exit_code != 0 and not suite.tests)
    return suite.has_results and not broke_down and all(test.file for test in suite.tests)


def _unreached(call: Call, folder: Path, suites: list[SuiteResult], unknown: list[str]) -> list[str]:
    reached = {entry.file for suite in suites for entry in suite.tests}
    reached |= {failure.file for suite in suites for failure in suite.load_failures}
    workspace = cast(Workspace, None)
    for provider in call.host.providers("workspaces").values():
        workspace = provider.open(WorkspaceRequest(str(folder), call.host.data_dir), workspace)
    return sorted(
        path
        for path in filter(_TEST_FILE.search, workspace.files(folder))
        if not (path in reached or _FOREIGN.search(path) or any(map((folder / path).is_relative_to, unknown)))
        and (folder / path).is_file()
        and _HAS_TESTS.search((folder / path).read_bytes())
    )


def _trial(name: str, result: SuiteResult) -> Trial:
    outcomes = [test.outcome for test in result.tests]
    counts = {str(outcome): outcomes.count(outcome) for outcome in ("passed", "failed", "skipped")}
    failed = [test.id for test in result.tests if test.outcome == "failed"]
    problems = (
        result.start_error and f"It cannot start: {result.start_error}.",
        result.timed_out and "It timed out. Set it again with a longer timeout.",
        result.load_failures and f"These cannot be loaded: {listing(one.file for one in result.load_failures)}.",
        result.stopped and "It stopped half way.",
        result.has_results and not (counts["passed"] or failed) and "No test ran.",
    )
    return {
        "name": name,
        "exitCode": result.exit_code,
        "seconds": round(result.seconds, 1),
        "counts": counts if result.has_results else None,
        "failed": [clip(id, 200) for id in failed[:10]],
        "problem": next((clip(str(problem), 1000) for problem in problems if problem), None),
        "tail": "\n".join(result.log.splitlines()[-10:])[-1000:] if result.exit_code and not failed else "",
    }
