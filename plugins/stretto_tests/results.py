"""What one run of a project's command showed."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from stretto_hookspecs import CaseResult, LoadFailure


@dataclass(frozen=True, kw_only=True)
class SuiteResult:
    """Plain data, with secrets masked. The exit code may be 0 although tests failed, or were never run."""

    #: None if the command could not start, timed out or was cancelled.
    exit_code: int | None = None
    timed_out: bool = False
    cancelled: bool = False
    #: Why the command could not start; None if it did.
    start_error: str | None = None
    seconds: float = 0
    #: The last megabyte of stdout and stderr together, as a person would have seen it.
    log: str = ""
    #: The names of the runners that reported.
    runners: list[str] = field(default_factory=list)
    #: How many files they wrote for that, which grows with each time that the command starts one.
    report_files: int = 0
    #: No two have one id: the second of a name ends in " #2", and all of that name have a `group`.
    tests: list[CaseResult] = field(default_factory=list)
    load_failures: list[LoadFailure] = field(default_factory=list)
    #: A runner ended half way, or its report could not be read, so `tests` is not the whole suite.
    stopped: bool = False
    #: The ids of the tests that had begun and not ended or, if only that is known, their files.
    running: list[str] = field(default_factory=list)
    #: Runner → the exception that its plugin raised.
    runner_errors: dict[str, str] = field(default_factory=dict)

    @property
    def has_results(self) -> bool:
        """False means "exit code only". True with no `tests` means that a runner ran, and finished none."""
        return bool(self.runners)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        tests = [CaseResult(**test) for test in data["tests"]]
        failures = [LoadFailure(**failure) for failure in data["load_failures"]]
        return cls(**{**data, "tests": tests, "load_failures": failures})
