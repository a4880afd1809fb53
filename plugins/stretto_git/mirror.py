"""A run's code on its project's git remote, through a mirror on this machine.

The log says which commit the run is at. A commit is first pushed to a ref of its own, then recorded, and only then put
on the run's branch: so a worker that has lost its task can push nothing that counts.
"""

import logging
import random
import shutil
import time
from contextlib import AbstractContextManager, suppress

from stretto_hookspecs import StrettoError, WorkspaceRequest, listing

from . import lfs
from .command import git, merge

logger = logging.getLogger("stretto")

_BASE = "refs/remotes/base"
_TRIES = 3
_PAUSE_SECONDS = 0.2


class Mirror:
    def __init__(self, request: WorkspaceRequest, branch: str) -> None:
        self._logged, self._advance = request.version, request.advance
        self.url, _, self._base = request.source.partition("#")
        self._branch = branch
        self._kept = f"refs/{branch}"
        self.path = request.data_dir / request.project / "source.git"
        #: The folder of the checkouts that commands and actions borrow.
        self.checkouts = self.path.with_name("checkouts")
        self._lock_file = self.path.with_suffix(".lock")

    def lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self._lock_file)

    def delete(self) -> None:
        for folder in (self.checkouts, self.path):
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self._lock_file.unlink()

    def commit_of(self, ref: str) -> str | None:
        return git(self.path, "rev-parse", "-q", "--verify", f"{ref}^{{commit}}", passing=(0, 1)) or None

    def draft_of(self, dispatch: str) -> str | None:
        return self.commit_of(f"{self._kept}/{dispatch}")

    def start_of(self, commit: str) -> str:
        """Where the run left the branch that it started from."""
        return git(self.path, "merge-base", commit, _BASE)

    def current(self) -> str:
        """The commit that the run is at. The remote is asked only if this machine lacks it."""
        logged = self._logged()
        return logged if logged and (self.path / "HEAD").exists() and self.commit_of(logged) else self.catch_up()

    def catch_up(self) -> str:
        """Take in what people have pushed to the run's branch, and give the commit to work on."""
        logged = self._logged()
        self._fetch()
        pushed = self.commit_of(f"refs/remotes/{self._branch}")
        if logged is None or pushed not in (None, logged):
            self._take_in(pushed)
        logged = self._logged()
        assert logged
        self._obtain(logged)
        if pushed != logged:
            self._push_branch(logged)
        return logged

    def offer(self, ours: str | None, theirs: str) -> tuple[str, list[str]]:
        """Merge, and put the result where other machines can fetch it. With conflicts, that is `theirs` as it was."""
        if ours:
            self._obtain(ours)
        common = ours and git(self.path, "merge-base", ours, theirs, passing=(0, 1))
        if ours and common == theirs:
            return ours, []
        merged, conflicts = theirs, list[str]()
        if ours and common != ours:
            tree, conflicts = merge(self.path, ours, theirs)
            if not conflicts:
                merged = self.make_commit(tree, "Merge parallel work", ours, theirs)
        self._push(f"{merged}:{self._kept}/{merged}")
        return merged, conflicts

    def _take_in(self, pushed: str | None) -> None:
        """Merge the branch into the run's code. Without one, a run that has no commit yet starts from the base."""
        while (ours := self._logged()) is None or pushed:
            merged, conflicts = self.offer(ours, pushed or git(self.path, "rev-parse", _BASE))
            if conflicts:
                raise StrettoError(
                    "git_failed",
                    f"What was pushed to {self._branch} conflicts with the run's commit {ours} in "
                    f"{listing(conflicts)}. Fetch {self._kept}/*, merge that commit into the branch and push again.",
                )
            if self._advance(ours, merged):
                self.publish()
                return

    def publish(self) -> None:
        """Bring the branch up to the log. If that fails, the next piece of work or the run's end tries again."""
        if commit := self._logged():
            try:
                self._obtain(commit)
                self._push_branch(commit)
            except StrettoError as error:
                logger.warning("%s lacks the commit at %s/%s: %s", self._branch, self._kept, commit, error.message)

    def _push_branch(self, commit: str) -> None:
        """In two pushes, since not every remote takes an atomic one. The commit always has a ref."""
        try:
            self._push(f"{commit}:refs/heads/{self._branch}")
        except StrettoError:
            self._fetch()
            pushed = self.commit_of(f"refs/remotes/{self._branch}")
            # If the branch has commits that this one lacks, the next piece of work takes them in.
            if pushed and (pushed == commit or git(self.path, "rev-list", "-1", pushed, f"^{commit}")):
                return
            raise
        with suppress(StrettoError):
            self._push(f":{self._kept}/{commit}")

    def save_draft(self, dispatch: str, commit: str) -> None:
        self._push(f"+{commit}:{self._kept}/{dispatch}")

    def make_commit(self, tree: str, message: str, *parents: str) -> str:
        words = (word for parent in parents for word in ("-p", parent))
        return git(self.path, "commit-tree", "--no-gpg-sign", "-m", message, *words, tree)

    def _obtain(self, commit: str) -> None:
        # A fetch can list the branch just before it takes a commit, and the commit's own ref just after that has gone.
        for _ in range(_TRIES):
            if self.commit_of(commit):
                return
            self._fetch()
        raise StrettoError("git_failed", f"{self.url} no longer has the commit {commit}. Push it to {self._branch}.")

    def _fetch(self) -> None:
        wanted = (
            f"+{f'refs/heads/{self._base}' if self._base else 'HEAD'}:{_BASE}",
            f"+refs/heads/{self._branch}*:refs/remotes/{self._branch}*",
            f"+{self._kept}/*:{self._kept}/*",
        )
        self.path.mkdir(parents=True, exist_ok=True)
        with self.lock():
            if not (self.path / "HEAD").exists():
                git(self.path, "init", "--quiet", "--bare")
            self._exchange("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", self.url, *wanted)
            self._configure()

    def _configure(self) -> None:
        present = git(self.path, "config", "--local", "--list").splitlines()
        # Git LFS, and a submodule with a relative URL, look for the remote under this name.
        for name, value in {"remote.origin.url": self.url, **lfs.settings(self.path)}.items():
            if f"{name}={value}" not in present:
                git(self.path, "config", name, value)

    def _push(self, move: str) -> None:
        self._exchange("push", "--quiet", "--no-recurse-submodules", "--", self.url, move)

    def _exchange(self, *arguments: str) -> None:
        """A push fails if another machine is writing the same ref just then, and a fetch if one is deleting a ref."""
        for left in reversed(range(_TRIES)):
            try:
                git(self.path, *arguments)
                return
            except StrettoError as error:
                if not left or "timedOut" in error.details:
                    raise
            time.sleep(random.uniform(_PAUSE_SECONDS / 2, _PAUSE_SECONDS))
