"""Git LFS in a mirror's checkouts. The engine runs no git hooks, so it does what LFS's hook would."""

import shutil
from pathlib import Path

from stretto_hookspecs import StrettoError

from .command import git

#: As `git lfs install` sets them, which a worker's owner may not have run.
_FILTER = {
    "filter.lfs.clean": "git-lfs clean -- %f",
    "filter.lfs.smudge": "git-lfs smudge -- %f",
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
}


def _is_installed(repository: Path) -> bool:
    return bool(shutil.which("git-lfs") or git(repository, "lfs", "version", passing=(0, 1)))


def settings(repository: Path) -> dict[str, str]:
    return _FILTER if _is_installed(repository) else {}


def check_installed(repository: Path, commit: str) -> None:
    """Without git-lfs, git would check out pointers in place of the files."""
    if not _is_installed(repository) and _is_used(repository, commit):
        raise StrettoError("git_failed", "The project uses Git LFS. Install git-lfs on this worker, and try again.")


def _is_used(repository: Path, commit: str) -> bool:
    words = ("grep", "-lE", r"^[^#]*[[:space:]]filter=lfs", commit, "--", ":(glob)**/.gitattributes")
    return bool(git(repository, *words, passing=(0, 1)))


def upload(checkout: Path, url: str, start: str, commit: str) -> None:
    """Send the content that `commit` adds to `start`, before any ref names it."""
    if _is_used(checkout, commit):
        check_installed(checkout, commit)
        git(checkout, "lfs", "pre-push", "origin", url, stdin=f"{commit} {commit} refs/heads/stretto {start}\n")
