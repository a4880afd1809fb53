"""A snapshot lacks what was ignored, such as a .env, so that would pass for a new file once it no longer is."""

import shutil
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from stretto_hookspecs import StrettoError

from .command import git
from .trees import prefix_of


def were_ignored(
    folder: Path, paths: Collection[str], kept: Collection[str], read: Callable[[str], bytes | None]
) -> set[str]:
    """Those of the paths that git ignored when a snapshot was taken. `kept` are its files, and `read` gives one."""
    if not paths:
        return set()
    prefix = prefix_of(folder)
    rules = {str(parent / ".gitignore") for path in paths for parent in PurePosixPath(path).parents}
    with tempfile.TemporaryDirectory(prefix="stretto-") as scratch:
        top, empty = Path(scratch, "top"), Path(scratch, "empty")
        (top / prefix).mkdir(parents=True)
        for path in filter(kept.__contains__, rules):
            (top / prefix / path).parent.mkdir(parents=True, exist_ok=True)
            (top / prefix / path).write_bytes(read(path) or b"")
        for outer, real in zip(PurePosixPath(prefix).parents, folder.parents, strict=False):
            with suppress(FileNotFoundError):
                shutil.copy(real / ".gitignore", top / outer)
        variables = {}
        with suppress(StrettoError):
            variables = {"GIT_DIR": git(folder, "rev-parse", "--absolute-git-dir"), "GIT_WORK_TREE": str(top)}
        # With no repository around the folder, or one that ignores it, only the folder's own rules count.
        words = ("check-ignore", "--no-index")
        if not variables or (prefix and git(top, *words, prefix, passing=(0, 1), variables=variables)):
            git(top, "init", "--quiet", "--bare", "--template=", empty)
            variables = {"GIT_DIR": str(empty), "GIT_WORK_TREE": str(top / prefix)}
        asked = "".join(f"./{path}\0" for path in paths)
        found = git(top / prefix, *words, "-z", "--stdin", stdin=asked, passing=(0, 1), variables=variables)
    return {path.removeprefix("./") for path in found.split("\0")[:-1]}
