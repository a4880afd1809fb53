"""Jest, Vitest and Mocha, reached through a preload in NODE_OPTIONS, and `node --test`, through its arguments."""

import json
from dataclasses import replace

from stretto_hookspecs import RunnerOutput, RunnerReport, RunnerRequest, RunnerSetup

from .events import EventRunner
from .injecting import PREFIX, copy_reporters, variables, wrap


def _preload(request: RunnerRequest, runner: str, *more: str) -> RunnerSetup:
    copy_reporters(request, "events.cjs", f"{runner}.cjs", *more)
    path = (request.folder / f"{runner}.cjs").as_posix()
    # Node has understood quotes here only since version 12.
    option = f"--require {json.dumps(path, ensure_ascii=False) if ' ' in path else path}"
    env = {name: f"{request.env.get(name, '')} {option}" for name in ("NODE_OPTIONS", f"{PREFIX}PRELOADS")}
    return RunnerSetup(env=variables(request, runner) | env)


class Jest(EventRunner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        return _preload(request, "jest")


class Vitest(EventRunner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        return _preload(request, "vitest", "vitest-reporter.mjs")


class Mocha(EventRunner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        return _preload(request, "mocha")


class NodeTest(EventRunner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        copy_reporters(request, "events.cjs", "node-reporter.cjs", "node-exit.cjs")
        return wrap(request, "node")

    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        report = super().collect(request, output)
        return replace(report, stopped=True) if report and (request.folder / "exited").exists() else report
