"""A worktree and a branch that one run has to itself: making it, and removing it once nothing in it would be lost."""

import filecmp
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from stretto_hookspecs import StrettoError, WorkspaceRequest, is_never_source

from . import ignored_files
from .command import git, gitlinks, ls_files
from .folder_changes import move_aside
from .linked_worktrees import checkouts_around, own_git_folder, top_of
from .snapshot_store import remove_folder

#: In `private_folder`: the ignored files that came with the worktree, and the lock of whoever prepares it.
_PROVIDED, PREPARING = "provided.json", "preparing.lock"
#: Beside a worktree that is being made, with its branch and commit.
_UNFINISHED = ".unfinished"
#: The ending of one that is being removed.
_REMOVED = ".removed"
_CREATED = "branch: Created for"
_BUILD_RECORD = re.compile(r"\.egg-info/|\.tsbuildinfo$")


def make_worktree(request: WorkspaceRequest, never_started: Sequence[str] = ()) -> Path:
    """The project's folder in a new worktree, on a new branch at the present commit."""
    source, home = Path(request.source), _home(request)
    top, prefix, commit = _starting_point(source)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        _clear_leftovers(top, home)
        for name in never_started:
            _make_room(top, home / name)
        path = next(path for name in _numbered(request.context) if _make_room(top, path := home / name))
        branch, record = _free_branch(top, request.context), path.with_suffix(_UNFINISHED)
        # Apart from the worktree, so that only a branch that was made here is ever taken back.
        git(top, "update-ref", "-m", f"{_CREATED} {request.context}", f"refs/heads/{branch}", commit, "")
        try:
            record.write_text(f"{branch} {commit}")
            # --force takes the place of a worktree whose folder was deleted.
            git(top, "-c", "lfs.skipDownloadErrors=true", "worktree", "add", "--quiet", "--force", path, branch)
            _add_submodules(top, path)
        except BaseException:
            _undo(top, record)
            raise
        record.unlink()
    except OSError as error:
        raise StrettoError("no_workspace", f"No worktree can be made in {home} ({error}). Mend that.") from None
    return (path / prefix).resolve()


def clear_if_shipped(request: WorkspaceRequest) -> bool:
    """Remove the run's worktree if Stretto made it and all its work is committed. Its branch stays.

    No open run may be working in it.
    """
    path = _made_for(request)
    return bool(path and request.origin and _remove_unless_needed(Path(request.origin), path))


def clear_if_untouched(request: WorkspaceRequest) -> None:
    """The same for a run that was given up before anything was done. A rewind may want its branch again."""
    if (path := _made_for(request)) and _unused_branch(path):
        clear_if_shipped(request)


def rescue_all(request: WorkspaceRequest, move_to: Path) -> list[Path]:
    """The project is being deleted. Returns the new paths of the worktrees that hold work."""
    source, home, moved = Path(request.source), _home(request), []
    _clear_leftovers(source, home)
    for path in sorted(home.glob("*/")):
        if not _remove_unless_needed(source, path):
            moved.append(move_aside(path, move_to / path.name))
            with suppress(StrettoError):
                git(moved[-1], "worktree", "repair")
    with suppress(OSError):
        home.rmdir()
    return moved


def private_folder(top: Path) -> Path:
    """Where Stretto keeps what belongs to a worktree. It is in git's own folder for that, and so goes with it."""
    return own_git_folder(top).resolve() / "stretto"


@contextmanager
def providing(top: Path) -> Iterator[None]:
    """The ignored files that are written meanwhile are nobody's work, and can go with the worktree."""
    before = ignored_files.stamps(_untracked(top))
    try:
        yield
    finally:
        new = {
            path: stamp for path, stamp in ignored_files.stamps(_untracked(top)).items() if before.get(path) != stamp
        }
        record = private_folder(top) / _PROVIDED
        record.with_suffix(".new").write_text(json.dumps(_provided(top) | new))
        record.with_suffix(".new").replace(record)


def _home(request: WorkspaceRequest) -> Path:
    """Not in the run's own folder, since a larger run may take the worktree over."""
    return request.data_dir.resolve() / request.project / "worktrees"


def _made_for(request: WorkspaceRequest) -> Path | None:
    source = Path(request.source)
    return next((folder for folder in (source, *source.parents) if folder.parent == _home(request)), None)


def _starting_point(source: Path) -> tuple[Path, str, str]:
    """The top of the repository, the project's path in it, and its commit."""
    try:
        prefix, commit, _ = git(source, "rev-parse", "--show-prefix", "HEAD^{commit}", "HEAD:./").rsplit("\n", 2)
    except StrettoError as error:
        if "otherOwner" in error.details:
            raise
        raise StrettoError(
            "no_workspace",
            f"A worktree starts from the last commit, and git finds no commit that holds {source}. Install git and "
            "commit the project, or start the run without a worktree.",
        ) from None
    return top_of(source, prefix), prefix, commit


def _numbered(name: str) -> Iterator[str]:
    return (f"{name}-{number}" if number > 1 else name for number in count(1))


def _free_branch(top: Path, context: str) -> str:
    """A name that no branch here has, nor one that is known of a remote."""
    refs = git(top, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").lower().split("\n")
    taken = {re.sub(r"refs/(heads|remotes/[^/]+)/", "", ref, count=1) for ref in refs}
    # Git cannot have both `a` and `a/b`.
    names = _numbered(f"stretto{'-' if 'stretto' in taken else '/'}{context}")
    return next(name for name in names if not any(f"{other}/".startswith(f"{name}/") for other in taken))


def _make_room(top: Path, path: Path) -> bool:
    """A start that failed may have left one there, and a restored backup gives a run's id out again."""
    if (unused := _unused_branch(path)) and _remove_unless_needed(top, path):
        git(top, "update-ref", "-d", *unused)
    return not os.path.lexists(path)


def _add_submodules(top: Path, worktree: Path) -> None:
    """Those that the person has checked out, from their copy, so that it takes no network."""
    for path, commit in gitlinks(worktree).items() if (worktree / ".gitmodules").exists() else ():
        if (top / path / ".git").exists():
            git(top, "clone", "--quiet", "--no-checkout", "--origin=origin", "--", top / path, worktree / path)
            git(worktree / path, "checkout", "--quiet", "--detach", commit)
            if url := git(top / path, "config", "remote.origin.url", passing=(0, 1)):
                git(worktree / path, "config", "--", "remote.origin.url", url)
            _add_submodules(top / path, worktree / path)


def _clear_leftovers(source: Path, home: Path) -> None:
    """Of a worktree that a killed process was making or removing."""
    for record in home.glob(f"*{_UNFINISHED}"):
        _undo(source, record)
    for rest in home.glob(f"*{_REMOVED}"):
        if not os.path.lexists(rest.with_suffix("")):  # Else another has taken its place.
            _remove(source, rest.with_suffix(""))
        remove_folder(rest)


def _undo(source: Path, record: Path) -> None:
    """Nobody has been told of a worktree that was not finished, so it holds no work."""
    _remove(source, record.with_suffix(""))
    with suppress(StrettoError, OSError, ValueError):
        branch, commit = record.read_text().split()
        git(source, "update-ref", "-d", f"refs/heads/{branch}", commit)
    record.unlink(missing_ok=True)


def _remove(source: Path, path: Path) -> None:
    """It leaves its place at once, so that a kill leaves no half of it there."""
    with suppress(OSError):
        path.rename(path.with_suffix(_REMOVED))
    remove_folder(path)
    with suppress(StrettoError):
        git(source, "worktree", "remove", "--force", "--force", path)
    remove_folder(path.with_suffix(_REMOVED))


def _unused_branch(path: Path) -> tuple[str, str] | None:
    """The worktree's branch and commit, if that was made for it and has never moved."""
    with suppress(StrettoError):
        if (path / ".git").is_file():
            commit, branch = git(path, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
            if re.fullmatch(f"{_CREATED} .*", git(path, "reflog", "--format=%gs", branch, "--")):
                return branch, commit
    return None


def _remove_unless_needed(source: Path, path: Path) -> bool:
    """Where git cannot tell, it is taken to be needed."""
    try:
        if not (path / ".git").is_file() or (own_git_folder(path) / "locked").exists():
            return False
        with FileLock(private_folder(path) / PREPARING, blocking=False):
            top = checkouts_around(source.resolve())[0].top
            is_on_a_ref = git(path, "for-each-ref", "--count=1", "--contains=HEAD", "refs/heads", "refs/remotes")
            if not is_on_a_ref or _has_uncommitted(path, top) or _has_own_ignored(path, top):
                return False
    except (StrettoError, OSError, IndexError):
        return False
    _remove(source, path)
    return not path.exists()


def _has_uncommitted(path: Path, original: Path) -> bool:
    status = git(path, "status", "--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=none")
    if any(entry and not (entry[0] == "?" and is_never_source(entry[3:])) for entry in status.split("\0")):
        return True
    # Git has been told to overlook edits of these.
    if any(entry[0] != "H" and os.path.lexists(path / entry[2:]) for entry in ls_files(path, "-v")):
        return True
    for inner in (inner for inner in gitlinks(path) if (path / inner / ".git").exists()):
        # A submodule's commits lie in the worktree, unless the person's copy has them too.
        tips = git(path / inner, "rev-list", "--no-walk", "HEAD", "--all")
        known = git(original / inner, "cat-file", "--batch-check", stdin=f"{tips}\n")
        if " missing" in known or _has_uncommitted(path / inner, original / inner):
            return True
    return False


def _has_own_ignored(path: Path, original: Path) -> bool:
    written = (file.path for file in ignored_files.written_since(_provided(path), _untracked(path)))
    return not all(
        is_never_source(file) or _BUILD_RECORD.search(file) or _is_same(path / file, original / file)
        for file in written
    )


def _is_same(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def _untracked(top: Path) -> list[ignored_files.Ignored]:
    return list(ignored_files.scan(top, set(_tracked(top))))


def _tracked(top: Path) -> Iterator[str]:
    """`--recurse-submodules` would pass over those that the person's settings do not list."""
    inner = [path for path in gitlinks(top) if (top / path / ".git").exists()]
    yield from (path for path in ls_files(top) if path not in inner)
    for folder in inner:
        yield from (f"{folder}/{path}" for path in _tracked(top / folder))


def _provided(top: Path) -> dict[str, list[int]]:
    record = private_folder(top) / _PROVIDED
    return dict(json.loads(record.read_bytes())) if record.exists() else {}
