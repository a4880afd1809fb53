"""One call of a tool, whichever interface it came through: its project, its programs and its files."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from stretto_hookspecs import ProcessResult, StrettoError, Work

from .jobs import Job
from .presence import PROFILE, setting
from .project import HOW_TO_NAME, Project, roots_near
from .toolchain import Toolchain, find_toolchain
from .workbench import Workbench, workbench_of

_KEPT_FOLDERS = 100


@dataclass
class Session:
    work: Work
    job: Job
    #: The source folder of the Stretto project that the call is made for, if any.
    run_folder: Path | None = None
    client_root: str | None = None
    is_paged: bool = False
    #: An action, which has nobody to choose from a list.
    is_unattended: bool = False
    #: Refuses a path that the caller may not have written.
    check_write: Callable[[Path], None] = field(default=lambda path: None)

    @cached_property
    def bench(self) -> Workbench:
        return workbench_of(self.work.host)

    @cached_property
    def toolchain(self) -> Toolchain:
        return find_toolchain()

    def candidates(self) -> list[tuple[str, Path]]:
        """Who names a folder, and which, with the first to be heeded first. A run works on its own source only."""
        named = {
            "PROJECT_PATH": setting("PROJECT_PATH"),
            "The client's first root": self.client_root,
            "init_project_path": self.bench.chosen.get(self.run_folder),
        }
        found = [(source, Path(path).expanduser().resolve()) for source, path in named.items() if path]
        if own := self.run_folder and self.run_folder.resolve():
            return [*(pair for pair in found if pair[1].is_relative_to(own)), ("The run's folder", own)]
        return found or [("The working directory", Path.cwd())]

    @cached_property
    def folder(self) -> Path:
        """The project's root or else, as for plain C++, the folder that was named."""
        candidates = self.candidates()
        for source, folder in candidates:
            if not folder.is_dir():
                raise StrettoError("missing_project", f"{source} names {folder}, which is not a folder. Correct it.")
            if len(roots := roots_near(folder)) == 1:
                return roots[0]
            # A client's root need not be about HarmonyOS at all, but the others were set for it.
            if source in ("PROJECT_PATH", "init_project_path"):
                return folder
        return candidates[0][1]

    @cached_property
    def optional_project(self) -> Project | None:
        return Project(self.folder) if roots_near(self.folder) == [self.folder] else None

    @property
    def project(self) -> Project:
        if self.optional_project:
            return self.optional_project
        if roots := roots_near(self.folder):
            cause = f"{self.folder} holds several HarmonyOS projects: {', '.join(map(str, roots[:10]))}."
        else:
            cause = f'{self.folder} is not a HarmonyOS project: it has no {PROFILE} with an "app".'
        raise StrettoError("missing_project", f"{cause} {HOW_TO_NAME}")

    def report(self, progress: str) -> None:
        self.job.progress = progress

    def cancelled(self, wait: float = 0) -> bool:
        return self.job.stop.is_set() or self.work.cancelled(wait) or self.job.stop.is_set()

    def pause(self, seconds: float = 0) -> None:
        """Wait, unless the work is no longer wanted."""
        if self.cancelled(seconds):
            raise StrettoError("cancelled", f"{self.job.tool} was cancelled. Call it again if it is still needed.")

    @contextmanager
    def alone(self, subject: object, progress: str) -> Iterator[None]:
        """Take turns with this engine's other calls at a project or a device."""
        lock = self.bench.lock(subject)
        while not lock.acquire(timeout=0.1):
            self.report(progress)
            self.pause()
        try:
            yield
        finally:
            lock.release()

    def run(
        self,
        argv: Sequence[str],
        seconds: float,
        cwd: Path | None = None,
        on_output: Callable[[str], object] | None = None,
        split_output: bool = False,
    ) -> ProcessResult:
        """Run a program of the toolchain. The exit code is None only if it ran out of time."""
        self.pause()
        try:
            ended = self.work.run(
                argv,
                cwd=cwd or self.toolchain.root,
                env=self.toolchain.environment(),
                timeout=seconds,
                split_output=split_output,
                on_output=on_output,
                cancelled=self.job.stop.is_set,
            )
        except OSError as error:
            raise cannot_start(argv[0], error) from None
        self.pause()
        return ended

    def store(self, kind: str) -> Path:
        return self.work.host.data_dir / ".harmonyos" / kind

    def new_folder(self, kind: str) -> Path:
        """A folder for this call's files. The oldest of its kind make room."""
        folder = self.store(kind) / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"
        folder.mkdir(parents=True)
        for old in sorted(set(folder.parent.iterdir()) - {folder})[:-_KEPT_FOLDERS]:
            shutil.rmtree(old, ignore_errors=True)
        return folder

    def path(self, given: str) -> Path:
        """A path from the caller. A relative one starts at the project."""
        path = Path(given).expanduser()
        return (path if path.is_absolute() else self.folder / path).resolve()

    def destination(self, given: str | None, name: str, is_folder: bool = False) -> Path:
        """Where to save a file: at the given path, as `name` in the given folder, or else in the data folder."""
        if given is None:
            return self.new_folder("output") / name
        path = self.path(given)
        if is_folder or path.is_dir() or not path.suffix:
            path /= name
        self.check_write(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def cannot_start(program: str, error: OSError) -> StrettoError:
    fix = "Check that it is executable and made for this system, or reinstall the toolchain."
    return StrettoError("missing_sdk", f"{program} cannot start: {error.strerror or error}. {fix}")


def stamp() -> str:
    """For the names of files, so that they sort by time and never replace each other."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
