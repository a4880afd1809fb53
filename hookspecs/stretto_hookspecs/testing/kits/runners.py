"""The contract of test runners."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import ClassVar

import pytest

from ... import Runner, RunnerOutput, RunnerReport, RunnerRequest
from ..sandbox import files_in, write_files
from .base import PATIENCE_SECONDS, NamedContract, Stage, needs
from .requests import capture_action_request

Collect = Callable[[Sequence[str], Path], tuple[RunnerOutput, RunnerReport | None]]
_OTHER = [sys.executable, "-c", "print('hello'); raise SystemExit(3)"]


class RunnerContract(NamedContract):
    """A runner reports its own program's tests, alike in every checkout, and leaves other commands alone."""

    hook = "stretto_runners"
    #: A command that runs the tests in `files`.
    argv: ClassVar[Sequence[str] | None] = None
    #: Id → outcome, for each of those tests. At least one must pass, and one fail.
    outcomes: ClassVar[Mapping[str, str] | None] = None
    #: The command's glob of JUnit XML files.
    junit: ClassVar[str | None] = None

    @pytest.fixture
    def collect(self, provider: Runner, stage: Stage) -> Collect:
        work = capture_action_request(stage).work

        def collect(argv: Sequence[str], root: Path) -> tuple[RunnerOutput, RunnerReport | None]:
            folder, before = Path(mkdtemp(dir=stage.root)), files_in(root)
            env = {**os.environ, "CI": "true"}
            request = RunnerRequest(argv=argv, cwd=root, root=root, env=env, folder=folder, junit=self.junit)
            setup = provider.prepare(request)
            assert files_in(root) == before, "`prepare` may write only in `request.folder`."
            process = work.run(setup.argv or argv, cwd=root, env={**env, **setup.env}, timeout=4 * PATIENCE_SECONDS)
            output = RunnerOutput(exit_code=process.exit_code, log=process.stdout)
            return output, provider.collect(request, output)

        return collect

    def test_it_leaves_another_command_alone(self, collect: Collect, stage: Stage) -> None:
        output, report = collect(_OTHER, stage.project_dir)
        assert (output.exit_code, output.log.strip()) == (3, "hello")
        assert report is None, "Return None unless your program ran."

    @needs("argv", "outcomes")
    def test_it_reports_each_test_alike_in_any_checkout(self, collect: Collect, stage: Stage) -> None:
        assert self.argv and self.outcomes
        assert {"passed", "failed"} <= set(self.outcomes.values()), "Give a test that passes, and one that fails."
        for root in (stage.project_dir, write_files(stage.root / "another checkout", self.files)):
            output, report = collect(self.argv, root)
            assert report, output.log
            assert {test.id: test.outcome for test in report.tests} == self.outcomes
            assert not (report.stopped or report.running or report.load_failures)
            assert output.exit_code, "A failing test must still fail the command."
            for test in report.tests:
                assert test.message or test.outcome != "failed", "Say why it failed."
                assert not test.file or test.file in self.files, "Give `file` relative to the root."

    @needs("argv")
    def test_a_program_that_was_killed_at_once_has_passed_nothing(self, provider: Runner, stage: Stage) -> None:
        root, folder = stage.project_dir, Path(mkdtemp(dir=stage.root))
        request = RunnerRequest(
            argv=self.argv or (), cwd=root, root=root, env=dict(os.environ), folder=folder, junit=self.junit
        )
        provider.prepare(request)
        try:
            report = provider.collect(request, RunnerOutput(exit_code=None, log=""))
        except Exception as error:
            raise AssertionError(f"It raised {error!r} when its program had left no report. Return None.") from error
        assert not (report and any(test.outcome == "passed" for test in report.tests)), "No test has run."

    @needs("argv")
    def test_an_earlier_run_does_not_count(self, collect: Collect, stage: Stage) -> None:
        assert self.argv
        assert collect(self.argv, stage.project_dir)[1]
        assert collect(_OTHER, stage.project_dir)[1] is None
