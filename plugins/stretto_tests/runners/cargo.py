"""`cargo test`, read from the output that the wrapper keeps: stable Rust gives JSON only for the build."""

import json
import re
from pathlib import Path
from typing import Literal

from stretto_hookspecs import CaseResult, LoadFailure, Runner, RunnerOutput, RunnerReport, RunnerRequest, RunnerSetup

from .events import files_in_order, merged
from .injecting import wrap

_TARGET = re.compile(r"^ +(?:Running (?:.* \((.+)\)|`(.+)`)|Doc-tests (\S+))$", re.MULTILINE)
_RUN = re.compile(r"^running (\d+) tests?$", re.MULTILINE)
# A child process's output may come before the name, or between the name and the result.
_TEST = re.compile(
    r"test (\S+|\S+ - .{0,300}?\(line \d+\))(?: - (?:should panic|compile fail|compile))? \.\.\. (ok$|FAILED|ignored)?",
    re.MULTILINE,
)
_SLOW = re.compile(r"test (\S+) has been running for over")
_DETAILS = re.compile(r"^(?:failures|successes):$", re.MULTILINE)
_SUMMARY = re.compile(r"^test result: \w+\. \d+ passed;", re.MULTILINE)
_PRINTED = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)
_LINE = re.compile(r" ?\(line \d+\)$")


class Cargo(Runner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        return wrap(request, "cargo")

    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        reports = []
        for path in files_in_order(request.folder, "txt"):
            reports += _read(path.read_text("utf-8", "replace"), request)
        return merged(reports)


def _read(text: str, request: RunnerRequest) -> list[RunnerReport]:
    build, *parts = _TARGET.split(text)
    sources: dict[str, str] = {}
    failures: dict[str, str] = {}
    for line in build.split("\n"):
        if not (line.startswith('{"reason":') and line.endswith("}")) or "target" not in (event := json.loads(line)):
            continue
        source = event["target"]["src_path"]
        if event.get("executable"):
            sources[Path(event["executable"]).name] = source
        elif event["reason"] == "compiler-artifact" and event["target"].get("doctest"):
            sources[event["target"]["name"].replace("-", "_")] = source
        elif event.get("message", {}).get("level") == "error":
            failures.setdefault(request.relative(source), event["message"]["rendered"])
    load_failures = [LoadFailure(file=file, message=message) for file, message in failures.items()]
    # One target that does not compile keeps all the others from running.
    reports = [RunnerReport(load_failures=load_failures, stopped=True)] if failures else []
    file = ""
    for binary, verbose, crate, body in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True):
        names = [crate.replace("-", "_")] if crate else [Path(word).name for word in (binary or verbose).split()]
        if found := next((sources[name] for name in names if name in sources), None):
            file = request.relative(found)
        _, *runs = _RUN.split(body)
        reports += [_read_run(file, int(count), run) for count, run in zip(runs[::2], runs[1::2], strict=True)]
    return reports


def _read_run(file: str, count: int, text: str) -> RunnerReport:
    progress, *details = _DETAILS.split(text)
    finished = bool(_SUMMARY.search(text))
    listed = details[-1].partition("\ntest result: ")[0] if "\nfailures:\n" in text else ""
    failed = {line.strip() for line in listed.splitlines()}
    _, *printed = _PRINTED.split("".join(details[:-1]))
    messages = dict(zip(printed[::2], printed[1::2], strict=True))
    tests, running = [], dict.fromkeys(_SLOW.findall(progress))
    for name, word in _TEST.findall(progress):
        if not word and not finished:
            running[name] = None
            continue
        running.pop(name, None)
        outcome: Literal["passed", "failed", "skipped"] = "skipped" if word == "ignored" else "passed"
        if name in failed or word == "FAILED":
            outcome = "failed"
        # A documentation test is named by its line, which any edit moves.
        steady = f"{file}::{_LINE.sub('', name)}"
        group = steady if _LINE.search(name) else None
        tests.append(CaseResult(id=steady, file=file, outcome=outcome, message=messages.get(name, ""), group=group))
    stopped = not finished or len(tests) < count
    return RunnerReport(tests=tests, stopped=stopped, running=[f"{file}::{name}" for name in running])
