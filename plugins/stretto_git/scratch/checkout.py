"""Makes a scratch checkout in a private temporary folder, and removes it."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from stretto_hookspecs import StrettoError, WorkspaceRequest

from ..command import git
from ..linked_worktrees import checkouts_around
from ..snapshot_store import remove_folder, stamp
from ..snapshots import Snapshots
from ..trees import Snapshot
from .ignored import copy_unchanged, find_ignored
from .paths import Paths
from .place import ScratchPlace

_COMPILED = (".so", ".pyd", ".node", ".dylib", ".dll")
_IN_USE = "in-use.lock"


@contextmanager
def scratch_checkout(
    request: WorkspaceRequest,
    snapshots: Snapshots,
    snapshot: Snapshot,
    present: Collection[str],
    within: ScratchPlace | None,
) -> Iterator[ScratchPlace]:
    """`present` are the working folder's source files."""
    source = Path(request.source).resolve()
    top = next((checkout.top for checkout in checkouts_around(source)), source)
    with _private_folder(request) as root:
        top_twin = root / "code" / (top.name or "top")
        paths = Paths(source, top_twin / source.relative_to(top), request.data_dir)
        _clone(top, top_twin)
        paths.copy.mkdir(parents=True, exist_ok=True)
        kept = snapshots.check_out(snapshot, paths.copy, root / "index")
        for link in (path for path, id in kept.items() if id.startswith("link:")):
            _redirect(link, paths)
        missing = [path for path, was in snapshot.left_out.items() if not _copy_if_unchanged(path, was, paths)]
        files = {*kept, *present, *snapshot.left_out}
        ignored = find_ignored(source, files, request.data_dir)
        changed = copy_unchanged(ignored, paths, snapshot.taken_at)
        above = (folder / "node_modules" for folder in source.parents if folder.is_relative_to(top))
        outer = {folder: top_twin / folder.relative_to(top) for folder in above if folder.is_dir()}
        place = ScratchPlace(paths, root, files, ignored, outer, within)
        place.note_missing([*missing, *(path for path in changed if path.endswith(_COMPILED))])
        place.note_outside()
        yield place


@contextmanager
def _private_folder(request: WorkspaceRequest) -> Iterator[Path]:
    """Not in the data folder, which may lie in the project: tools look for packages in the folders above."""
    remove_leftovers(request)
    root = Path(tempfile.mkdtemp(prefix=_prefix(request))).resolve()
    try:
        with FileLock(root / _IN_USE):
            (root / "code").mkdir()
            yield root
    finally:
        remove_folder(root)


def remove_leftovers(request: WorkspaceRequest) -> None:
    """Those of a process that was killed."""
    for root in Path(tempfile.gettempdir()).glob(f"{_prefix(request)}*"):
        with suppress(OSError):
            is_own = not root.is_symlink() and (sys.platform == "win32" or root.stat().st_uid == os.geteuid())
            if is_own and (root / "code").exists():
                with FileLock(root / _IN_USE, blocking=False):
                    pass
                remove_folder(root)


def _prefix(request: WorkspaceRequest) -> str:
    return f"stretto-{hashlib.sha256(os.fsencode(request.data_dir / request.project)).hexdigest()[:8]}-"


def _clone(top: Path, twin: Path) -> None:
    """Builds ask git for a version or a list of files. The clone only reads the user's objects, and has no remote."""
    if (top / ".git").exists():
        try:
            git(top, "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin", ".", twin)
            git(twin, "config", "--remove-section", "remote.origin")
            git(twin, "read-tree", "HEAD", passing=(0, 128))
        except StrettoError:
            remove_folder(twin)


def _redirect(path: str, paths: Paths) -> None:
    """A link must lead neither back into the working folder, nor to nothing where it left that."""
    link = paths.copy / path
    target = Path(os.path.normpath((paths.source / path).parent / link.readlink()))
    if link.readlink().is_absolute() or not target.is_relative_to(paths.source):
        link.unlink()
        link.symlink_to(paths.moved(target))


def _copy_if_unchanged(path: str, was: str, paths: Paths) -> bool:
    with suppress(OSError):
        if stamp((paths.source / path).lstat()) == was:
            if os.access(paths.source / path, os.R_OK):
                (paths.copy / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(paths.source / path, paths.copy / path)
            return True
    return False
