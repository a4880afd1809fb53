"""The project's checks, and running them: in the working folder, or in a scratch checkout of the run's start."""

import hashlib
import json
import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from stretto_hookspecs import Place, ProjectCommand, StrettoError, WorkRequest, change_times, clip

from .collecting import run_suite
from .findings import Finding, findings
from .results import SuiteResult

_DEFAULT_SECONDS = 600
_SETUP_SECONDS = 1800
_NAME = re.compile(r"(test|lint)(-.*)?")
#: How a shell, Python, make or a package manager says that the program which it was to start is not there.
_MISSING = re.compile(
    r"^\S*(?:python|pypy)\S*: No module named .+|^.*: (?:command )?not found$|^make.*\] Error 127$"
    r"|^.*is not recognized as an internal or external command.*|^error: Failed to spawn.*|^.*Missing script.*",
    re.MULTILINE,
)


class NotEvidence(Exception):
    """Why a result from another folder cannot be had, or would prove nothing."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Check:
    name: str
    command: ProjectCommand
    #: Equal for commands whose results can be compared.
    signature: str

    @property
    def is_linter(self) -> bool:
        return self.name.startswith("lint")

    @property
    def timeout(self) -> float:
        return self.command.timeout or _DEFAULT_SECONDS

    def __str__(self) -> str:
        return f'The command "{self.name}" (`{clip(shlex.join(self.command.argv), 200)}`)'


@dataclass(frozen=True)
class Result:
    suite: SuiteResult
    #: For a linter: the kind of each finding by file, and the findings in full, which are not stored.
    findings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    reports: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    #: It comes from a scratch checkout, which may lack files that git ignores.
    is_from_scratch: bool = False

    @property
    def has_failed_tests(self) -> bool:
        return bool(self.suite.load_failures) or any(test.outcome == "failed" for test in self.suite.tests)

    @property
    def is_clean(self) -> bool:
        return self.suite.exit_code == 0 and not (self.suite.stopped or self.has_failed_tests)

    @property
    def cannot_start(self) -> str | None:
        suite = self.suite
        if suite.start_error or suite.has_results or suite.exit_code in (0, None):
            return suite.start_error
        missing = _MISSING.search(suite.log[-2000:])
        return missing[0].strip() if missing else "a program is missing" if suite.exit_code in (126, 127) else None


def result_of(suite: SuiteResult, cwd: Path, root: Path, *, is_linter: bool, is_from_scratch: bool = False) -> Result:
    reports = findings(suite.log, cwd, root) if is_linter and suite.exit_code else {}
    kinds = {file: [finding.kind for finding in found] for file, found in reports.items()}
    return Result(suite, kinds, reports, is_from_scratch)


class Project:
    """The project as one baseline or check finds it."""

    def __init__(self, request: WorkRequest) -> None:
        self.request, self.work, self.root = request, request.work, request.project_dir.resolve()
        self.workspace = request.work.workspace
        self.ids = request.work.source_ids()
        self.tree = digest(self.ids)
        self._times = change_times(self.root, self.ids)
        #: It can take minutes to fail, so one gate tries it once.
        self._setup_failure: str | None = None
        queue = self._queue()
        self.checks = [
            Check(name, command, digest([name, command.argv, self._inside(command.folder), command.junit, queue]))
            for name, command in sorted(request.commands.items(), key=lambda pair: (pair[0][0] != "t", pair[0]))
            if _NAME.fullmatch(name)
        ]

    def is_untouched(self) -> bool:
        """Whether no source file has been written since this was made, even with the same content."""
        return change_times(self.root, self.ids) == self._times and self.work.source_ids() == self.ids

    @cached_property
    def start(self) -> Mapping[str, str] | None:
        """The snapshot of the run's start, if there is one."""
        return self.workspace.kept("start") if self.workspace else None

    @cached_property
    def present(self) -> Mapping[str, str] | None:
        """The source now, with ids that can be compared with a snapshot's."""
        return self.workspace.kept("") if self.workspace and self.start is not None else None

    @cached_property
    def changed(self) -> list[str] | None:
        """The source files that differ from the run's start; None without snapshots."""
        start, now = self.start, self.present
        if start is None or now is None:
            return None
        return sorted(filter(self.is_source, {path for path, _ in start.items() ^ now.items()}))

    def is_source(self, path: str) -> bool:
        """Snapshots and git also know caches, and files that the person has declared not to be source."""
        return path in self.ids or not (self.root / path).exists()

    @property
    def is_remote(self) -> bool:
        return self.workspace is not None and self.workspace.folder is None

    def at_start(self, path: str) -> bytes | None:
        return self.workspace.read("start", path) if self.workspace else None

    def comes_from(self, new: str, old: str) -> bool:
        """Whether this run made `new` by moving or splitting `old`: they share half the lines of the shorter."""
        if self.start is None or new in self.start or old not in (self.changed or ()) or new not in self.ids:
            return False
        contents = (self.root / new).read_bytes(), self.at_start(old) or b""
        now, then = ({line.strip() for line in content.splitlines()} - {b""} for content in contents)
        return 2 * len(now & then) >= min(len(now), len(then)) and bool(now) == bool(then)

    def run(
        self, check: Check, place: Place | None = None, *, seconds: float | None = None, only: Sequence[str] = ()
    ) -> Result:
        """With `only`, a runner may leave out the tests that have none of those in their names."""
        root = place.folder.resolve() if place else self.root
        command, cwd = check.command, root / self._inside(check.command.folder)
        argv, env = place.command(command.argv, command.path) if place else (command.argv, {"PATH": command.path})
        if self._has_new_python:
            env = {**env, "PYTHONDONTWRITEBYTECODE": "1"}
        suite = run_suite(
            self.work,
            self.work.host.providers("runners").values(),
            argv,
            cwd=cwd,
            root=root,
            env=env,
            timeout=min(seconds or check.timeout, check.timeout),
            junit=command.junit,
            only=only,
        )
        is_from_scratch = place is not None and not self.is_remote
        return result_of(suite, cwd, root, is_linter=check.is_linter, is_from_scratch=is_from_scratch)

    @contextmanager
    def scratch(
        self, checks: Sequence[Check], laid_over: Mapping[str, bytes | None] | None = None, *, at_start: bool = True
    ) -> Iterator[Place]:
        """The code as the run found it or as it is, with some files replaced or (None) removed. Raises NotEvidence."""
        if self.workspace is None or (self.start is None and not self.is_remote):
            raise NotEvidence("No snapshot of the run's start was kept, which takes git.")
        if self._setup_failure:
            raise NotEvidence(self._setup_failure)
        with ExitStack() as stack:
            try:
                place = stack.enter_context(self.workspace.borrow(at_start=at_start))
                _lay_over(place.folder, laid_over or {})
                setup = self.request.commands.get("setup")
                place.prepare((lambda: self._set_up(setup, place)) if setup else None)
                for check in checks:  # The place may learn only from a command that it cannot serve that.
                    place.command(check.command.argv, check.command.path)
            except (StrettoError, OSError) as error:
                if isinstance(error, StrettoError) and error.is_store_fault:
                    raise
                raise NotEvidence(f"A scratch checkout could not be made: {error}") from None
            if place.doubt:
                raise NotEvidence(place.doubt)
            yield place

    def _set_up(self, setup: ProjectCommand, place: Place) -> None:
        folder, (argv, env) = place.folder / self._inside(setup.folder), place.command(setup.argv, setup.path)
        if place.doubt:
            raise NotEvidence(place.doubt)
        ended = self.work.run(argv, cwd=folder, env=env, timeout=setup.timeout or _SETUP_SECONDS)
        if ended.exit_code != 0:
            self._setup_failure = f"The setup command failed in a scratch checkout: {ended.stdout.strip()[-300:]}"
            raise NotEvidence(self._setup_failure)

    def folder_of(self, check: Check) -> Path:
        return self.root / self._inside(check.command.folder)

    def _inside(self, folder: str) -> str:
        """Relative to the root, unless it lies elsewhere."""
        path = (self.root / folder).resolve()
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    @property
    def _has_new_python(self) -> bool:
        """Python would take its bytecode for that of a later edit of the same size in the same second."""
        recent = time.time_ns() - 2 * 10**9
        return self.is_remote or any(
            mtime > recent for path, (*_, mtime) in self._times.items() if path.endswith(".py")
        )

    def _queue(self) -> str | None:
        request = self.request
        with self.work.host.view(request.project) as view, suppress(StrettoError):
            run = view.run(request.context)
            nodes = [run.node(request.node_id).blueprint] if request.node_id else run.tree.blueprints
            return next((c.spec.queue for node in nodes for c in node.leaves() if c.spec.type == "tests"), None)
        return None


def _lay_over(folder: Path, files: Mapping[str, bytes | None]) -> None:
    for name, content in files.items():
        path = folder / name
        # A link could lead back into the person's folder.
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise NotEvidence(f"{name} lies behind a link, so it cannot be tried in another folder.")
        mode = path.stat().st_mode if path.is_file() else 0o755 if (content or b"").startswith(b"#!") else 0o644
        path.unlink(missing_ok=True)
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(mode)
