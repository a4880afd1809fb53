"""`go test`, read from the JSON that the wrapper keeps."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from stretto_hookspecs import CaseResult, LoadFailure, Runner, RunnerOutput, RunnerReport, RunnerRequest, RunnerSetup

from .events import files_in_order, json_lines, merged
from .injecting import wrap

_OUTCOMES: dict[str, Literal["passed", "failed", "skipped"]] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_FRAME = re.compile(r"\s*(=== [A-Z]+|--- [A-Z]+:) ")
_TEXTS = ("Action", "Package", "Test", "Output", "ImportPath", "FailedBuild")
_FIELDS = {**dict.fromkeys(_TEXTS, str), "Modules": dict, "Ended": bool}


@dataclass
class _Package:
    events: list[dict[str, Any]] = field(default_factory=list)
    build_output: str = ""


class Go(Runner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        return wrap(request, "go")

    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        reports = []
        for path in files_in_order(request.folder, "jsonl"):
            packages: dict[str, _Package] = defaultdict(_Package)
            builds: dict[str, str] = defaultdict(str)
            modules: dict[str, str] = {}
            ended, is_damaged = False, False
            for event in json_lines(path, _FIELDS):
                if event is None:
                    is_damaged = True
                    continue
                modules |= {name: str(folder) for name, folder in event.get("Modules", {}).items()}
                ended = event.get("Ended", False)
                if event.get("Action") == "build-output":
                    builds[event.get("ImportPath", "")] += event.get("Output", "")
                elif name := event.get("Package"):
                    packages[name].events.append(event)
                    packages[name].build_output += builds.get(event.get("FailedBuild", ""), "")
            reports.append(RunnerReport(stopped=is_damaged or not ended))
            reports += [_read(name, package, _folder(name, modules), request) for name, package in packages.items()]
        return merged(reports)


def _folder(package: str, modules: Mapping[str, str]) -> Path | None:
    module = max((name for name in modules if f"{package}/".startswith(f"{name}/")), key=len, default=None)
    return Path(modules[module] + package.removeprefix(module)) if module else None


def _files_of_functions(folder: Path, request: RunnerRequest) -> dict[str, str]:
    files: dict[str, str] = {}
    with suppress(OSError, ValueError):
        for path in filter(Path.is_file, folder.glob("*_test.go")):
            files |= dict.fromkeys(_FUNCTION.findall(path.read_text("utf-8", "replace")), request.relative(path))
    return files


def _read(name: str, package: _Package, folder: Path | None, request: RunnerRequest) -> RunnerReport:
    files = _files_of_functions(folder, request) if folder else {}
    printed: dict[str, list[str]] = defaultdict(list)
    running: dict[str, None] = {}
    tests, verdict = [], None
    for event in package.events:
        test, action = event.get("Test", ""), event.get("Action", "")
        if action == "output" and not _FRAME.match(line := event.get("Output", "")):
            printed[test].append(line)
        elif action in ("run", "cont"):
            running[test] = None
        elif action in ("pause", "bench"):
            running.pop(test, None)
        elif action in _OUTCOMES and not test:
            verdict = action
        elif action in _OUTCOMES:
            running.pop(test, None)
            function = test.partition("/")[0]
            tests.append(
                CaseResult(
                    id=f"{name}::{test}",
                    file=files.get(function, ""),
                    outcome=_OUTCOMES[action],
                    message="".join(printed.pop(test, ())) or "It failed, or a subtest did.",
                    group=f"{name}::{function}" if function != test else None,
                )
            )
    if verdict == "fail" and not tests and not running:
        message = package.build_output or "".join(printed[""])
        file = request.relative(folder) if folder else name
        return RunnerReport(load_failures=[LoadFailure(file=file, message=message)])
    # A test binary that reaches its end prints one of these words. After a panic, or an exit from TestMain, it has not.
    ran = bool(tests or running) or any(line.startswith("ok ") for line in printed[""])
    stopped = verdict is None or (ran and not any(line.endswith(("PASS\n", "FAIL\n")) for line in printed[""]))
    # TestMain or the race detector can fail a package whose tests all pass. Another package's failure must not hide it.
    if verdict == "fail" and not stopped and all(test.outcome != "failed" for test in tests):
        tests.append(CaseResult(id=name, outcome="failed", message="".join(printed[""])))
    return RunnerReport(tests=tests, stopped=stopped, running=[f"{name}::{test}" for test in running])
