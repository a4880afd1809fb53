"""Maven and Gradle, read from the JUnit XML that they write by default."""

import os
import re
from pathlib import Path

from stretto_hookspecs import LoadFailure, Runner, RunnerOutput, RunnerReport, RunnerRequest, RunnerSetup

from .events import merged
from .injecting import copy_reporters
from .junit import fresh, note_stale, read_report

_NO_MODULES = {"node_modules", "src", "target", "build", "venv", "__pycache__"}
#: How far below the command's folder a script may go to start a build.
_DEPTH = 2


class _Build(Runner):
    programs: tuple[str, ...]
    build_files: frozenset[str]
    #: Relative to a module.
    reports: tuple[str, ...]
    #: Neither program has a report of these, other than its log.
    compile_error: re.Pattern[str]
    stop: re.Pattern[str]

    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        note_stale(request, self._reports(self._modules(request)))
        return RunnerSetup()

    def collect(self, request: RunnerRequest, output: RunnerOutput) -> RunnerReport | None:
        if not (modules := self._modules(request)):
            return None
        found = self._reports(modules)
        reports = [read_report(path, request, found[path]) for path in fresh(request, found)]
        log = re.sub(r"\x1b\[[0-9;]*m", "", output.log)
        errors = self.compile_error.findall(log) if output.exit_code else []
        failures = [LoadFailure(file=request.relative(file), message=text) for file, text in reversed(errors)]
        if failures or self.stop.search(log):
            reports.append(RunnerReport(load_failures=failures, stopped=True))
        return merged(reports)

    def _is_command(self, request: RunnerRequest) -> bool:
        return bool(request.argv) and Path(request.argv[0]).stem in self.programs

    def _modules(self, request: RunnerRequest) -> list[Path]:
        """The folders at or below a build file. Gradle's subprojects need none of their own."""
        modules: dict[Path, None] = {}
        for name, folders, files in os.walk(request.cwd):
            folder = Path(name)
            if folder.parent in modules or not self.build_files.isdisjoint(files):
                modules[folder] = None
            elif len(folder.parts) - len(request.cwd.parts) >= _DEPTH and not self._is_command(request):
                folders.clear()
            folders[:] = [child for child in folders if child not in _NO_MODULES and not child.startswith(".")]
        return list(modules)

    def _reports(self, modules: list[Path]) -> dict[Path, Path]:
        return {path: module for module in modules for pattern in self.reports for path in module.glob(pattern)}


class Maven(_Build):
    programs = ("mvn", "mvnw")
    build_files = frozenset({"pom.xml"})
    reports = ("target/surefire-reports/TEST-*.xml", "target/failsafe-reports/TEST-*.xml")
    compile_error = re.compile(r"^\[ERROR\] (.+?\.(?:java|kt)): ?([\[(]\d+, ?\d+[\])] .*)", re.MULTILINE)
    stop = re.compile(r"^\[ERROR\] .*The forked VM terminated|^\[INFO\] .* SKIPPED$", re.MULTILINE)


class Gradle(_Build):
    programs = ("gradle", "gradlew")
    build_files = frozenset({"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"})
    reports = ("build/test-results/*/TEST-*.xml",)
    compile_error = re.compile(r"^(?:e: file://)?(\S.*?\.(?:java|kt)):(\d+:(?: error:|\d+) .*)", re.MULTILINE)
    stop = re.compile(r"Process 'Gradle Test Executor \d+' finished with|STRETTO_STOPPED Gradle Test")

    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        super().prepare(request)
        if not self._is_command(request):
            return RunnerSetup()
        copy_reporters(request, "init.gradle")
        more = [] if {"--continue", "--no-continue"} & set(request.argv) else ["--continue"]
        script = str(request.folder / "init.gradle")
        return RunnerSetup(argv=[request.argv[0], "--init-script", script, *more, *request.argv[1:]])
