"""A deliberately wrong runner, which `test_kits.py` runs."""

import sys

import pytest

from stretto_hookspecs import CaseResult, Runner, RunnerReport, testing


class Eager(Runner):
    """It reports on any command, with ids that name the checkout."""

    name = "eager"

    def collect(self, request, output):
        return RunnerReport(tests=[CaseResult(id=f"{request.root}::adds", outcome="passed")])


class TestEagerRunner(testing.RunnerContract):
    provider = pytest.fixture(lambda self: Eager(), name="provider")
    argv = (sys.executable, "-c", "raise SystemExit(1)")
    outcomes = {"adds": "passed", "doubles": "failed"}
    caught_by = ("another_command_alone", "alike_in_any_checkout", "an_earlier_run", "killed_at_once")
