"""The operation `tests_recheck`: judges a check on a copy of other code, against a run's passing check.

It stores nothing, so only what its caller records of it counts.
"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, CaseResult, clip

from . import standards
from .chains import is_one_step
from .checks import Result, result_of
from .collecting import run_suite
from .comparing import combine, compare, title
from .findings import added
from .gate import tail
from .green import is_unexplained, sound_titles
from .standards import Standard
from .verdict import Verdict


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project_name: str
    context: str
    standard: int = Field(description="From the evidence of the run's passing check", ge=1)
    name: str = Field(description="Of one of that check's commands")
    root: str = Field(description="The copy of the project's folder")
    cwd: str
    argv: list[str] = Field(description="The command as it must run there", min_length=1)
    env: dict[str, str | None] = {}
    timeout: float = Field(gt=0)
    junit: str | None = None
    differing: list[str] = Field([], description="The files that the copy is meant to lack, or to have otherwise")


class Judgement(TypedDict):
    #: What is worse than in the run. Empty if it holds.
    faults: list[str]
    exitCode: int | None
    #: `waiver`: it fails with nothing to compare, as the person has accepted in the run.
    judgedBy: Literal["test", "finding", "exit code", "waiver"]
    #: passed, failed, skipped; and absent, for the old tests that only the differing files have.
    counts: NotRequired[dict[str, int]]


def tests_recheck(call: Call, args: Order) -> Judgement:
    standard = standards.load(call.host, args.project_name, args.context, args.standard, args.name)
    cwd, root, is_linter = Path(args.cwd).resolve(), Path(args.root).resolve(), args.name.startswith("lint")

    def run(only: list[str]) -> Result:
        runners = call.host.providers("runners").values()
        suite = run_suite(
            call.work, runners, args.argv, cwd=cwd, root=root, env=args.env, timeout=args.timeout, junit=args.junit,
            only=only,
        )  # fmt: skip
        return result_of(suite, cwd, root, is_linter=is_linter)

    result, before, verdict = run([]), standard.results[0], Verdict()
    suite = result.suite
    found = Judgement(faults=verdict.faults, exitCode=suite.exit_code, judgedBy="exit code")
    if result.cannot_start or suite.exit_code is None:
        verdict.faults.append(f"It cannot start: {cause}." if (cause := result.cannot_start) else "It did not finish.")
    elif is_linter and (not suite.exit_code or (result.findings and (before.findings or before.is_clean))):
        found["judgedBy"] = "finding"
        reports = {
            file: "\n".join(one.report for one in result.reports[file] if one.kind in kinds)
            for file, kinds in added(before.findings, result.findings, lambda new, old: False).items()
        }
        verdict.fail("It has findings that it did not have in the run:", reports)
    else:
        if not is_linter and (suite.has_results or before.suite.has_results):
            with call.view(args.project_name) as view:
                folder = view.run(args.context).folder or root
            found["judgedBy"] = "test"
            found["counts"] = _judge_tests(verdict, standard, result, run, folder, set(args.differing))
        if verdict.faults:
            return found
        is_empty = suite.has_results and not (suite.tests or suite.stopped)
        if is_unexplained(result) and not is_empty:
            found["judgedBy"] = "waiver"
            if not standard.is_waived:
                verdict.faults.append(f"It exited with code {suite.exit_code}.{tail(result)}")
        elif result.has_failed_tests and not (standard.is_waived or is_one_step(args.argv, cwd)):
            # Its old failures may keep later steps from running.
            only = sound_titles(result, before)
            if only and is_unexplained(rest := run(only)):
                verdict.faults.append(f"It fails in a step after its tests.{tail(rest)}")
    return found


def _judge_tests(
    verdict: Verdict,
    standard: Standard,
    result: Result,
    run: Callable[[list[str]], Result],
    folder: Path,
    differing: Collection[str],
) -> dict[str, int]:
    tests = [test for one in standard.results for test in one.suite.tests]
    earlier = {test.id: test for test in tests} | {test.id: test for test in tests if test.outcome == "passed"}
    old_files = {failure.file for one in standard.results for failure in one.suite.load_failures}
    unloadable = {one.file: one.message for one in result.suite.load_failures if one.file not in old_files}
    found = compare(earlier, result.suite.tests)
    if found.broken and not (found.new_failing or unloadable or standard.own & found.broken.keys()):
        found = combine(found, compare(earlier, run([]).suite.tests), standard.own)
    verdict.fail("These files cannot load:", unloadable)
    verdict.fail("These tests fail:", {t.id: t.message for t in (*found.new_failing.values(), *found.broken.values())})
    absent = _living_in(differing, folder, [test for id, test in found.lost.items() if id not in standard.own])
    if not verdict.faults:
        lost = {clip(id): "the run's own" * (id in standard.own) for id in found.lost if id not in absent}
        if lost and not result.suite.has_results:
            verdict.faults.append(f"It ran no test.{tail(result)}")
        else:
            verdict.fail("These tests passed in the run, and do not run:", lost)
    outcomes = ["passed" if id in found.flaky else test.outcome for id, test in found.now.items()]
    return {**{name: outcomes.count(name) for name in ("passed", "failed", "skipped")}, "absent": len(absent)}


def _living_in(paths: Collection[str], folder: Path, tests: list[CaseResult]) -> set[str]:
    """Where a runner names no file, one of them must have the test's name."""
    found = {test.id for test in tests if test.file in paths}
    names = {test.id: title(test).encode(errors="replace") for test in tests if not test.file}
    for file in (folder / path for path in paths if names):
        content = file.read_bytes() if file.is_file() and file.stat().st_size < 10**7 else b""
        found.update(id for id, name in names.items() if name in content)
    return found
