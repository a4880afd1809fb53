"""Per-test results. Every engine loads this module, so a runner's code is imported only when a command runs."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from stretto_hookspecs import Action, Condition, Operation, Runner, hookimpl

from .providers import CriteriaTried, PinTests, Tests, TestsAsPinned, TestsIntact, TestsSetUp

if TYPE_CHECKING:
    from stretto_hookspecs import RunnerOutput, RunnerReport, RunnerRequest, RunnerSetup


class DeferredRunner(Runner):
    def __init__(self, name: str, source: str, *, fallback: bool = False) -> None:
        self.name, self._source, self.fallback = name, source, fallback

    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        return self._load().prepare(request)

    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        return self._load().collect(request, output)

    def _load(self) -> Runner:
        module, name = self._source.split(":")
        runner: Runner = getattr(import_module(f"{__name__}.runners.{module}"), name)()
        return runner


@hookimpl
def stretto_operations() -> list[Operation]:
    return [
        Operation.deferred(
            "stretto_tests.trial:command_try",
            name="command_try",
            description="Run confirmed checks once, outside any gate, and name the test files that they do not reach.",
            access="person",
            group="admin",
        ),
        Operation.deferred(
            "stretto_tests.rechecking:tests_recheck",
            name="tests_recheck",
            description="Judge a check on a copy of other code against a run's passing one, as `run_ship` does.",
            access="person",
            group="admin",
        ),
    ]


@hookimpl
def stretto_runners() -> list[Runner]:
    return [
        DeferredRunner("pytest", "python:Pytest"),
        DeferredRunner("unittest", "python:Unittest"),
        DeferredRunner("jest", "javascript:Jest"),
        DeferredRunner("vitest", "javascript:Vitest"),
        DeferredRunner("mocha", "javascript:Mocha"),
        DeferredRunner("node", "javascript:NodeTest"),
        DeferredRunner("go", "go:Go"),
        DeferredRunner("cargo", "cargo:Cargo"),
        DeferredRunner("maven", "jvm:Maven"),
        DeferredRunner("gradle", "jvm:Gradle"),
        DeferredRunner("junit", "junit:JUnit", fallback=True),
    ]


@hookimpl
def stretto_conditions() -> list[Condition]:
    return [Tests(), TestsSetUp(), CriteriaTried(), TestsIntact(), TestsAsPinned()]


@hookimpl
def stretto_actions() -> list[Action]:
    return [PinTests()]
