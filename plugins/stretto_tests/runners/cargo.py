"""`cargo test`, read from the output that the wrapper keeps: stable Rust gives JSON only for the build."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal

from stretto_hookspecs import CaseResult, LoadFailure, Runner, RunnerOutput, RunnerReport, RunnerRequest, RunnerSetup

from .events import files_in_order, json_object, merged, typed
from .injecting import wrap

_TARGET = re.compile(r"^ +(?:Running (?:(?>.*? \()(.+)\)|`(.+)`)|Doc-tests (\S+))$", re.MULTILINE)
_RUN = re.compile(r"^running (\d{1,9}) tests?(?: \(shuffle seed: \d+\))?$", re.MULTILINE)
# A child process's output may come before the name, or between the name and the result.
_TEST = re.compile(
    r"test (\S+|\S+ - .{0,300}?\(line \d+\))(?: - (?:should panic|compile fail|compile))?"
    r" +\.\.\. (ok$|FAILED|ignored)?",
    re.MULTILINE,
)
_SLOW = re.compile(r"test (\S+) has been running for over")
_DETAILS = re.compile(r"^(?:failures|successes):$", re.MULTILINE)
_SUMMARY = re.compile(r"^test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed;", re.MULTILINE)
_PRINTED = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)
_RUST_PATH = re.compile(r"[\w#:]+")
_WORDS: dict[str, Literal["passed", "failed", "skipped"]] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_EVENT = {"reason": str, "executable": str, "target": dict, "message": dict}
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
        # A macro may print anything among Cargo's own lines.
        event = json_object(line, _EVENT) or {}
        target = typed(event.get("target"), {"src_path": str, "name": str, "doctest": bool}) or {}
        message = typed(event.get("message"), {"level": str, "rendered": str}) or {}
        if not (source := target.get("src_path")):
            continue
        if event.get("executable"):
            sources[Path(event["executable"]).name] = source
        elif event.get("reason") == "compiler-artifact" and target.get("doctest"):
            sources[target.get("name", "").replace("-", "_")] = source
        elif message.get("level", "").startswith("error"):
            failures.setdefault(request.relative(source), message.get("rendered", ""))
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
    totals = [int(number) for summary in _SUMMARY.findall(text)[-1:] for number in summary]
    listed = details[-1].partition("\ntest result: ")[0] if details and "\nfailures:\n" in text else ""
    failed = dict.fromkeys(line.strip() for line in listed.split("\n") if totals and line.startswith("    "))
    _, *printed = _PRINTED.split("".join(details[:-1]))
    messages = dict(zip(printed[::2], printed[1::2], strict=True))
    lines = _TEST.findall(progress)
    if len(lines) > count:
        # A test has printed such lines itself, as trybuild does for each file.
        lines = [(name, word) for name, word in lines if _RUST_PATH.fullmatch(name) or _LINE.search(name)]
    outcomes = [(name, "failed" if name in failed else _WORDS.get(word)) for name, word in lines]
    named = {name for name, _ in lines}
    outcomes += [(name, "failed") for name in failed if name not in named]
    # Where other output has displaced a result, only the totals can tell it.
    counted = Counter(outcome for _, outcome in outcomes)
    is_rest_passed = bool(totals) and counted["passed"] + counted[None] == totals[0]
    tests, running = [], dict.fromkeys(_SLOW.findall(progress))
    for name, outcome in outcomes:
        if not (outcome := outcome or ("passed" if is_rest_passed else None)):
            running |= {} if totals else {name: None}
            continue
        running.pop(name, None)
        # A documentation test is named by its line, which any edit moves.
        steady = f"{file}::{_LINE.sub('', name)}"
        group = steady if _LINE.search(name) else None
        tests.append(CaseResult(id=steady, file=file, outcome=outcome, message=messages.get(name, ""), group=group))
    stopped = not totals or len(tests) < count or counted["failed"] < totals[1]
    return RunnerReport(tests=tests, stopped=stopped, running=[f"{file}::{name}" for name in running])
