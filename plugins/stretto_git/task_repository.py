"""The repository of a task's worktree. It reads the person's objects and settings, and writes only its own.

A worktree that git links shares the person's objects, so its snapshot would leave their untracked files among those.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import StrettoError

from .command import git
from .linked_worktrees import TASK_MARK, Checkout, checkout_at, own_git_folder

_SETTINGS = "stretto-settings"
#: What the person's settings must not decide here.
_OWN_SETTINGS = "[core]\n\tbare = false\n[lfs]\n\tstorage = lfs\n"


def create(top: Path, path: Path) -> None:
    """An empty checkout at `path`, with the branches and tags of the one at `top`, since builds ask for a version."""
    (path / ".git").mkdir(parents=True)
    (path / TASK_MARK).touch()
    hash_name = git(top, "rev-parse", "--show-object-format")
    git(path, "init", "--quiet", "--template=", f"--object-format={hash_name}")
    with (path / ".git/config").open("ab") as config:
        config.write(f"[include]\n\tpath = {_SETTINGS}\n".encode())
    link(top, path)
    (path / ".git/info").mkdir(exist_ok=True)
    shared = _checkout(top).repository
    for name in ("info/exclude", "info/attributes", "shallow"):
        with suppress(FileNotFoundError):
            shutil.copyfile(shared / name, path / ".git" / name)
    refs = git(
        top, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/heads", "refs/tags", "refs/remotes"
    )
    if refs:
        git(path, "update-ref", "--stdin", stdin=f"{refs}\n")


def link(top: Path, path: Path) -> None:
    """Point it at the person's repository, which may have moved since."""
    (path / ".git/objects/info/alternates").write_bytes(os.fsencode(_checkout(top).repository / "objects") + b"\n")
    # Each file by name, since an `includeIf` may hold for the person's folder and not for this one.
    origins = git(top, "config", "--list", "--show-origin", "--name-only", "-z").split("\0")[::2]
    files = dict.fromkeys((top / origin[5:]).as_posix() for origin in origins if origin.startswith("file:"))
    includes = "".join(f'[include]\n\tpath = "{_escaped(file)}"\n' for file in files)
    (path / ".git" / _SETTINGS).write_bytes(os.fsencode(includes + _OWN_SETTINGS))


def is_at(path: Path) -> bool:
    return (path / TASK_MARK).exists()


def own_file(top: Path, name: str) -> Path:
    """In the part of .git that a checkout does not share."""
    return own_git_folder(_checkout(top).top) / name


def _checkout(top: Path) -> Checkout:
    if (checkout := checkout_at(top)) is None:
        raise StrettoError("git_failed", f"{top} is no longer a git checkout. Mend that and try again.")
    return checkout


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
