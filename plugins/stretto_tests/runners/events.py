"""Reads what reporters write: a file for each run of a test program, with one JSON object on each line.

`start` and `result` name a test by `file`, `name` and perhaps `group`; a `start` after a `result` is another test of
that name. `enter` and `leave` say only what is running. `load` is a file that could not load. `end` closes a run, and
its `complete` says whether every test was reached.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from stretto_hookspecs import CaseResult, LoadFailure, Runner, RunnerOutput, RunnerReport, RunnerRequest

_SEVERITY = {"passed": 0, "skipped": 1, "failed": 2}
_FIELDS = {**dict.fromkeys(("event", "file", "name", "group", "outcome", "message"), str), "complete": bool}


def files_in_order(folder: Path, suffix: str) -> list[Path]:
    """Their names begin with the time at which they were opened."""
    return sorted(folder.glob(f"*.{suffix}"))


def json_lines(path: Path, types: Mapping[str, type]) -> Iterator[dict[str, Any] | None]:
    """Each line's object without its nulls, or None for a line that is no object with fields of those types."""
    with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        # A kill may have cut the last one short.
        yield from (json_object(line, types) for line in lines if line.endswith("\n"))


def json_object(text: str, types: Mapping[str, type]) -> dict[str, Any] | None:
    try:
        return typed(json.loads(text), types)
    except (ValueError, RecursionError):
        return None


def typed(value: object, types: Mapping[str, type]) -> dict[str, Any] | None:
    if not isinstance(value, dict):
        return None
    fields = {name: value[name] for name in types if value.get(name) is not None}
    return fields if all(isinstance(field, types[name]) for name, field in fields.items()) else None


def merged(reports: list[RunnerReport]) -> RunnerReport | None:
    if not reports:
        return None
    return RunnerReport(
        tests=[test for report in reports for test in report.tests],
        load_failures=[failure for report in reports for failure in report.load_failures],
        stopped=any(report.stopped for report in reports),
        running=[name for report in reports for name in report.running],
    )


class EventRunner(Runner):
    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        return merged([_read(path, request) for path in files_in_order(request.folder, "jsonl")])


def _read(path: Path, request: RunnerRequest) -> RunnerReport:
    relative = cache(request.relative)
    tests: list[CaseResult] = []
    latest: dict[str, int] = {}
    running: dict[str, str] = {}
    failures = []
    complete, is_damaged = False, False
    for event in json_lines(path, _FIELDS):
        if event is None or (event.get("event") == "result" and event.get("outcome") not in _SEVERITY):
            is_damaged = True
            continue
        file = relative(event["file"]) if event.get("file") else ""
        name = "::".join(filter(None, [file, event.get("name")]))
        match event.get("event"):
            case "start" | "enter" as kind:
                running[name] = file
                if kind == "start":
                    latest.pop(name, None)
            case "leave":
                running.pop(name, None)
            case "result":
                running.pop(name, None)
                group = f"{file}::{event['group']}" if event.get("group") else None
                message = event.get("message") or ""
                test = CaseResult(id=name, file=file, outcome=event["outcome"], message=message, group=group)
                if name not in latest:
                    latest[name] = len(tests)
                    tests.append(test)
                elif _SEVERITY[test.outcome] > _SEVERITY[tests[latest[name]].outcome]:
                    tests[latest[name]] = test
            case "load":
                failures.append(LoadFailure(file=name, message=event.get("message") or ""))
            case "end":
                complete = event.get("complete", False)
    named = {file for name, file in running.items() if name != file}
    unfinished = [] if complete else [name for name in running if name not in named]
    return RunnerReport(tests=tests, load_failures=failures, stopped=is_damaged or not complete, running=unfinished)
