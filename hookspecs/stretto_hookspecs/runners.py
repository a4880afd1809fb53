"""Test runners: how to get per-test results out of a project's own command."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import Literal

from .records import record


@record
class CaseResult:
    """One test's result."""

    #: The same in every checkout, such as `tests/test_cart.py::TestTotal::test_empty`.
    id: str
    #: A POSIX path relative to the root; empty if the runner does not tell.
    file: str = ""
    #: The worst of all that happened to it, subtests and teardown included. An expected failure is "skipped".
    outcome: Literal["passed", "failed", "skipped"]
    #: Why it failed.
    message: str = ""
    #: Set where the id may change from run to run or repeat, as a parametrized test's may: the function that it
    #: belongs to. Tests of one group that cannot be matched by id are compared by count.
    group: str | None = None


@record
class LoadFailure:
    """A file or package that could not be imported, compiled or read, so that its tests are unknown."""

    #: A POSIX path relative to the root or, if the runner gives none, the module's name.
    file: str
    message: str = ""


@record
class RunnerRequest:
    """A command that is about to run, as the runners before this one have left it."""

    argv: Sequence[str]
    #: Absolute, with links resolved, like `root`.
    cwd: Path
    #: The top of the checkout.
    root: Path
    #: The command's whole environment.
    env: Mapping[str, str]
    #: This runner's own folder for this one run, outside the project. It starts empty, and is removed afterwards.
    folder: Path
    #: The glob of JUnit XML files that the project named for this command, relative to `cwd`.
    junit: str | None = None
    #: If there are any, only tests with one of these in their names are wanted. A runner may run the others too.
    only: Sequence[str] = ()

    def relative(self, path: Path | str) -> str:
        """A path, absolute or relative to `cwd`, as results give it. One outside the root stays absolute."""
        found = self.cwd / path
        with suppress(OSError, RuntimeError, ValueError):  # A report may name what no file could be called.
            found = found.resolve()
        return (found.relative_to(self.root) if found.is_relative_to(self.root) else found).as_posix()


@record
class RunnerSetup:
    #: Variables to lay over the command's environment.
    env: Mapping[str, str] = field(default_factory=dict)
    #: What to run in place of the command; None leaves it.
    argv: Sequence[str] | None = None


@record
class RunnerOutput:
    #: None if the command was ended, for its timeout or because the work was cancelled.
    exit_code: int | None
    #: The last megabyte of stdout and stderr together.
    log: str
    #: For a `fallback` runner, what the others have reported.
    reported: Sequence[CaseResult] = ()


@record
class RunnerReport:
    """What a runner did, in all the times that the command started it."""

    tests: Sequence[CaseResult] = ()
    load_failures: Sequence[LoadFailure] = ()
    #: It ended before it had run all the tests that it meant to, whatever its exit code.
    stopped: bool = False
    #: The ids of the tests that had begun and not ended or, if only that is known, their files.
    running: Sequence[str] = ()


class Runner(ABC):
    """Collects per-test results from one kind of test program.

    Every runner is asked about every command, since `make test` may start anything. So it must be quick, leave alone
    the commands of others, and write only in `request.folder`. Commands run side by side: keep state there too.
    """

    name: str
    #: It reads reports that may repeat another runner's, and so is asked last.
    fallback: bool = False

    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        """Have the program report. If the reporter cannot load, the command must still work."""
        return RunnerSetup()

    @abstractmethod
    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        """Read the results of this run, and of no earlier one; None if there is no sign that its program ran.

        `request` is the one that `prepare` got. The caller masks secrets, shortens messages and numbers repeated ids.
        """
