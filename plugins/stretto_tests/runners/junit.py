"""JUnit XML files that a command writes."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from glob import glob
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from stretto_hookspecs import CaseResult, LoadFailure, Runner, RunnerOutput, RunnerReport, RunnerRequest, RunnerSetup

from .events import merged

_PARAMETERS = re.compile(r"[\[(].*", re.DOTALL)
#: GoogleTest and CTest say only with `status` that a test is disabled.
_NOT_RUN = ("notrun", "disabled", "skipped")


def note_stale(request: RunnerRequest, paths: Iterable[Path]) -> None:
    (request.folder / "stale.json").write_text(json.dumps(_stamps(paths)), encoding="utf-8")


def fresh(request: RunnerRequest, paths: Iterable[Path]) -> list[Path]:
    """Those that have been written since `note_stale`."""
    stale = json.loads((request.folder / "stale.json").read_bytes())
    return [Path(name) for name, stamp in sorted(_stamps(paths).items()) if stale.get(name) != stamp]


def _stamps(paths: Iterable[Path]) -> dict[str, list[int]]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                stamps[str(path)] = [(status := path.stat()).st_mtime_ns, status.st_size, status.st_ino]
    return stamps


def read_report(path: Path, request: RunnerRequest, module: Path | None = None) -> RunnerReport:
    """`module` is the folder of a Maven or Gradle module, since two of those may have a class of one name."""
    try:
        top = ElementTree.parse(path).getroot()
        if top.tag not in ("testsuites", "testsuite"):
            raise ValueError(f"its top element is <{top.tag}>")
    except (SyntaxError, ValueError, LookupError, OSError) as error:
        failure = LoadFailure(file=request.relative(path), message=f"It is not JUnit XML: {error}")
        return RunnerReport(load_failures=[failure], stopped=True)
    prefix = request.relative(module) if module and module != request.root else ""
    files: dict[tuple[str, str], str] = {}
    tests = []
    # Node's reporter puts a test that is in no suite directly under <testsuites>.
    for suite in top if top.tag == "testsuites" else [top]:
        for case in suite.iter("testcase"):
            owner = case.get("classname") or ("" if case is suite else suite.get("name", ""))
            name, key = case.get("name", ""), (owner, case.get("file", ""))
            if key not in files:
                files[key] = _source(request, module, *key)
            function = _PARAMETERS.sub("", name.removesuffix("()"))
            outcome, message = _outcome(case)
            scope = [part for part in (prefix, owner) if part]
            group = "::".join([*scope, function]) if function != name.removesuffix("()") else None
            tests.append(
                CaseResult(id="::".join([*scope, name]), file=files[key], outcome=outcome, message=message, group=group)
            )
    return RunnerReport(tests=tests)


def _outcome(case: ElementTree.Element) -> tuple[Literal["passed", "failed", "skipped"], str]:
    for part in case:
        if part.tag in ("failure", "error"):
            return "failed", part.get("message") or part.text or part.get("type") or "It failed."
    is_skipped = case.find("skipped") is not None or case.get("status") in _NOT_RUN
    return "skipped" if is_skipped else "passed", ""


def _source(request: RunnerRequest, module: Path | None, owner: str, named: str) -> str:
    if named:
        return request.relative(named)
    stem = owner.partition("$")[0].replace(".", "/")
    for language, suffix in (("java", "java"), ("kotlin", "kt"), ("groovy", "groovy"), ("scala", "scala")):
        with suppress(OSError):
            if module and (path := module / "src/test" / language / f"{stem}.{suffix}").is_file():
                return request.relative(path)
    return ""


class JUnit(Runner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        note_stale(request, _matches(request))
        return RunnerSetup()

    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        reports = [read_report(path, request) for path in fresh(request, _matches(request))]
        known = {name for test in output.reported for name in _spellings(test)} if reports else set()
        for index, report in enumerate(reports):
            # A file most of whose tests another runner has reported is that runner's own, as with `--junitxml`.
            new = [test for test in report.tests if test.id.rpartition("::")[2] not in known]
            if 2 * len(new) < len(report.tests):
                reports[index] = replace(report, tests=new)
        return merged(reports)


def _matches(request: RunnerRequest) -> list[Path]:
    # Path.glob refuses an absolute pattern.
    names = glob(request.junit, root_dir=request.cwd, recursive=True) if request.junit else []  # noqa: PTH207
    return [request.cwd / name for name in names]


def _spellings(test: CaseResult) -> Iterator[str]:
    title = test.id.rpartition("::")[2]
    yield from (title, title.replace(" > ", " "), title.rpartition(" > ")[2])
