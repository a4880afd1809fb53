"""Runs one of a project's commands, and gathers what every runner can tell of it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from stretto_hookspecs import (
    CaseResult,
    LoadFailure,
    Runner,
    RunnerOutput,
    RunnerReport,
    RunnerRequest,
    Work,
    clip,
    describe_error,
    mask_secrets,
)

from .results import SuiteResult

_MESSAGE_CHARACTERS = 1000
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]{6,}")


def run_suite(
    work: Work,
    runners: Iterable[Runner],
    argv: Sequence[str],
    *,
    cwd: Path | str,
    root: Path | str,
    env: Mapping[str, str | None] | None = None,
    timeout: float | None = None,
    junit: str | None = None,
    only: Sequence[str] = (),
) -> SuiteResult:
    """Run `argv` once in `cwd`, with `CI=true` and `env` laid over the engine's environment (None removes).

    `runners` is usually `work.host.providers("runners").values()`. Ids and files are relative to `root`, the top of
    the checkout. `junit` is a glob of report files, relative to `cwd`. A runner's fault never stops the command.
    """
    cwd, root = Path(cwd).resolve(), Path(root).resolve()
    laid_over = {**(env or {}), "CI": "true"}
    whole = {name: value for name, value in {**os.environ, **laid_over}.items() if value is not None}
    tidy = _Tidier(root, {**os.environ, **whole})
    errors: dict[str, str] = {}
    with TemporaryDirectory(prefix="stretto-tests-", ignore_cleanup_errors=True) as scratch:
        prepared = []
        for index, runner in enumerate(sorted(runners, key=lambda runner: runner.fallback)):
            folder = Path(scratch, str(index)).resolve()
            folder.mkdir()
            request = RunnerRequest(argv=argv, cwd=cwd, root=root, env=whole, folder=folder, junit=junit, only=only)
            try:
                setup = runner.prepare(request)
                argv, whole, laid_over = setup.argv or argv, {**whole, **setup.env}, {**laid_over, **setup.env}
                prepared.append((runner, request))
            except Exception as error:
                errors[runner.name] = tidy.message(describe_error(error))
        prepared_files = _files_in(scratch)
        try:
            process = work.run(argv, cwd=cwd, env=laid_over, timeout=timeout)
        except (OSError, ValueError) as error:
            return SuiteResult(start_error=mask_secrets(str(error), whole), runner_errors=errors)
        report_files = _files_in(scratch) - prepared_files
        reports: dict[str, RunnerReport] = {}
        tests: list[CaseResult] = []
        unreadable = False
        for runner, request in prepared:
            output = RunnerOutput(
                exit_code=process.exit_code, log=process.stdout, reported=tuple(tests) if runner.fallback else ()
            )
            try:
                if report := runner.collect(request, output):
                    tests += report.tests
                    reports[runner.name] = report
            except Exception as error:
                errors[runner.name], unreadable = tidy.message(describe_error(error)), True
    ended = process.exit_code is None
    timed_out = ended and bool(timeout and process.seconds >= timeout)
    failures = {failure.file: failure.message for report in reports.values() for failure in report.load_failures}
    return SuiteResult(
        exit_code=process.exit_code,
        timed_out=timed_out,
        cancelled=ended and not timed_out,
        seconds=process.seconds,
        log=process.stdout,
        runners=list(reports),
        report_files=report_files,
        tests=_numbered(tidy.tests(tests)),
        load_failures=[LoadFailure(file=file, message=tidy.message(text)) for file, text in failures.items()],
        stopped=unreadable or any(ended or report.stopped for report in reports.values()),
        running=tidy.ids([name for report in reports.values() for name in report.running]),
        runner_errors=errors,
    )


def _files_in(scratch: str) -> int:
    return sum(path.is_file() for path in Path(scratch).glob("*/*"))


class _Tidier:
    """Takes out of ids and messages the secrets, and what differs between checkouts and runs."""

    def __init__(self, root: Path, environment: Mapping[str, str]) -> None:
        self._root = re.compile(rf"(?<![\w.-])(?:file://)?{re.escape(str(root))}(?:[/\\]|(?![\w.-]))")
        self._environment = environment

    def message(self, text: str) -> str:
        masked = mask_secrets(COLOUR.sub("", _encodable(text)), self._environment, words=True)
        return clip(self._root.sub("", masked).strip(), _MESSAGE_CHARACTERS)

    def ids(self, ids: Sequence[str]) -> list[str]:
        # In one piece, since each call of `mask_secrets` reads the whole environment.
        text = "\n".join(name.replace("\n", r"\n") for name in ids)
        text = mask_secrets(_ADDRESS.sub("", self._root.sub("", _encodable(text))), self._environment)
        tidied = text.split("\n")
        # A mask may have spanned two of them.
        return tidied if len(tidied) == len(ids) else [self.ids([name])[0] for name in ids]

    def tests(self, tests: Sequence[CaseResult]) -> list[CaseResult]:
        ids, groups = self.ids([test.id for test in tests]), self.ids([test.group or "" for test in tests])
        return [
            CaseResult(
                id=name,
                file=test.file,
                outcome=test.outcome,
                message=self.message(test.message) if test.outcome == "failed" else "",
                group=group or None,
            )
            for test, name, group in zip(tests, ids, groups, strict=True)
        ]


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _numbered(tests: Sequence[CaseResult]) -> list[CaseResult]:
    counts = Counter(test.id for test in tests)
    last: Counter[str] = Counter()
    numbered = []
    for test in tests:
        if counts[test.id] > 1:
            last[test.id] += 1
            while last[test.id] > 1 and f"{test.id} #{last[test.id]}" in counts:
                last[test.id] += 1
            suffix = f" #{last[test.id]}" if last[test.id] > 1 else ""
            test = replace(test, id=test.id + suffix, group=test.group or test.id)
        numbered.append(test)
    return numbered
