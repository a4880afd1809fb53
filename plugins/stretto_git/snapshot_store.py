"""A project's private git repository, which holds its source byte for byte.

It shares nothing with the user's repository, so no push can publish it and no `git gc` there can break it.
"""

import json
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from stretto_hookspecs import StrettoError, Workspace

from .command import git, version
from .source_tree import is_inner_repository, list_entries

#: A larger file is kept only if the user's git tracks it.
LARGEST_NEW_FILE = 10 * 2**20
_RAW = "* -text -filter -ident -working-tree-encoding\n"
_SEED = re.compile(r"H 100\d+ ([0-9a-f]{40}) 0\t([^\0]*)\0")
_ENTRY = re.compile(r"\d+ (\w+) 0\t([^\0]*)\0")
#: From this many new files on, they are written as packs. Git's time for one pack grows with the square of its files.
_MANY, _FILES_A_PACK = 200, 5000
_FIRST_THAT_PACKS = (2, 37)


class SnapshotStore:
    def __init__(self, path: Path, source: Path, data_dir: Path, fallback: Workspace, own_run: str = "") -> None:
        """`own_run` is the run that has the folder to itself, which then needs an index of its own."""
        self.path, self._source, self._fallback = path, source, fallback
        self._index = path / (f"index-{own_run}" if own_run else "index")
        is_inside = source in data_dir.parents
        self._own = (f"{data_dir.relative_to(source).as_posix()}/",) if is_inside else ()
        self.variables = {"GIT_DIR": str(path), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(self, *arguments: str | Path, stdin: str = "", passing: tuple[int, ...] = (0,)) -> str:
        return git(self.path, *arguments, stdin=stdin, passing=passing, variables=self.variables)

    def git_in(self, folder: Path, index: Path, *arguments: str, paths: Iterable[str] = ()) -> str:
        variables = {**self.variables, "GIT_WORK_TREE": str(folder)}
        return git(folder, *arguments, index=index, stdin="".join(f"{path}\0" for path in paths), variables=variables)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the store if need be, and keep other writers out."""
        from filelock import FileLock

        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path / "stretto.flock"):
            if not (attributes := self.path / "info" / "attributes").exists():
                (self.path / ".gitignore").write_text("*\n")  # The data folder may lie in a repository.
                self.git("init", "--quiet", "--bare", "--template=")
                attributes.parent.mkdir(exist_ok=True)
                attributes.with_suffix(".new").write_text(_RAW)
                attributes.with_suffix(".new").replace(attributes)
            for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/*/*/*.lock")):
                stale.unlink()
            yield

    def write_tree(self) -> tuple[str, dict[str, str]]:
        """Take in the source as it is. Gives its tree, and the `stamp` of each file that was left out."""
        try:
            return self._write_tree()
        except StrettoError:
            # The index is only a cache, and a power cut may have damaged it.
            self._index.unlink(missing_ok=True)
            return self._write_tree()

    def collect_garbage(self) -> None:
        # Git spares what `index` holds, but not a worktree's, whose last tree a check may be about to read.
        for index in self.path.glob("index-*"):
            with suppress(StrettoError):
                tree = self.git_in(self.path, index, "write-tree")
                self.git("update-ref", f"refs/runs/{index.name.removeprefix('index-')}/present", tree)
        self.git("repack", "--quiet", "-a", "-d", "-n", "--window=0", "--no-write-bitmap-index")
        self.git("prune", "--expire=now")

    def delete(self) -> None:
        remove_folder(self.path)

    def _write_tree(self) -> tuple[str, dict[str, str]]:
        if not self._index.exists():
            with suppress(StrettoError, OSError):
                self._seed()
        with ThreadPoolExecutor() as pool:
            changed = pool.submit(self._paths, "diff-files", "--name-only")
            known = pool.submit(self._paths, "ls-files")
            tracked, untracked = self._list(self._source, "")
            held = set(known.result())
        listed, edited = {*tracked, *untracked}, set(changed.result())
        unsure = [*(listed - held), *(listed & edited)]
        for path in unsure:  # It grows as inner repositories are found.
            if os.path.exists(f"{self._source}/{path}/.git") and self._is_inner_repository(path):  # noqa: PTH110
                inner = self._list(self._source / path, f"{path.rstrip('/')}/")
                untracked += inner[1]
                listed.update(*inner)
                unsure += [path for paths in inner for path in paths if path not in held or path in edited]
        files, left_out = self._sort_out(unsure, set(untracked))
        if gone := (held - listed) | (held.intersection(unsure) - set(files)):
            self._update(self._index, gone, "--force-remove")
        self._add(files)
        return self.git_in(self._source, self._index, "write-tree"), left_out

    def _is_inner_repository(self, path: str) -> bool:
        return not (self._source / path).is_symlink() and is_inner_repository(self._source / path, self._source)

    def _list(self, folder: Path, prefix: str) -> tuple[list[str], list[str]]:
        tracked, untracked = list_entries(folder, self._fallback)
        if prefix or self._own:
            tracked, untracked = (
                [prefix + path for path in paths if not (prefix + path).startswith(self._own)]
                for paths in (tracked, untracked)
            )
        return tracked, untracked

    def _sort_out(self, paths: Iterable[str], untracked: set[str]) -> tuple[list[str], dict[str, str]]:
        """Those that can be kept, and the stamps of those that are too large or unreadable."""
        source = os.path.realpath(self._source)
        is_direct = cache(lambda parent: os.path.realpath(parent) == os.path.normpath(parent))
        files, left_out = [], {}
        for path in paths:
            full = f"{source}/{path}"
            try:
                status = os.lstat(full)
            except OSError:
                continue
            if not is_direct(full.rpartition("/")[0]):  # A link has taken the place of a tracked folder.
                continue
            if stat.S_ISLNK(status.st_mode):
                files.append(path)
            elif stat.S_ISREG(status.st_mode):
                if (status.st_size > LARGEST_NEW_FILE and path in untracked) or not os.access(full, os.R_OK):
                    left_out[path] = stamp(status)
                else:
                    files.append(path)
        return sorted(files), left_out

    def _add(self, files: list[str]) -> None:
        as_packs = len(files) >= _MANY and version(self.path) >= _FIRST_THAT_PACKS
        setting = "core.bigFileThreshold=1" if as_packs else "core.looseCompression=1"
        for start in range(0, len(files), _FILES_A_PACK):
            words = ("-c", setting, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            self.git_in(self._source, self._index, *words, paths=files[start : start + _FILES_A_PACK])

    def _seed(self) -> None:
        """Copy what the user's git has compressed already. Every file is still read, since git's copy may differ."""
        entries = _SEED.findall(git(self._source, "ls-files", "--stage", "-v", "-z"))
        if len(entries) < _MANY:
            return
        objects = self._source / git(self._source, "rev-parse", "--git-path", "objects")
        borrowing = {**self.variables, "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(str(objects), ensure_ascii=False)}
        words = ("pack-objects", "-q", "--non-empty", "--window=0", "--compression=1", self.path / "objects/pack/pack")
        ids, index = {id for id, _ in entries}, self.path / "index.seed"
        index.unlink(missing_ok=True)
        # Each run's worktree has an index of its own, but the store has most of its files already.
        found = self.git("cat-file", "--batch-check=%(objectname)", "--buffer", stdin="".join(f"{id}\n" for id in ids))
        missing = "".join(f"{line.split()[0]}\n" for line in found.split("\n") if " " in line)
        with ThreadPoolExecutor() as pool:
            packed = pool.submit(git, self.path, *words, stdin=missing, variables=borrowing)
            self._update(index, self._sort_out((path for _, path in entries), set())[0], "--add", "--info-only")
            read = _ENTRY.findall(self.git_in(self._source, index, "ls-files", "--stage", "-z"))
            packed.result()
        if differing := [path for id, path in read if id not in ids]:
            self._update(index, differing, "--force-remove")
        index.replace(self._index)

    def _paths(self, *arguments: str) -> list[str]:
        return self.git_in(self._source, self._index, *arguments, "-z").split("\0")[:-1]

    def _update(self, index: Path, paths: Iterable[str], *options: str) -> None:
        self.git_in(self._source, index, "update-index", *options, "-z", "--stdin", paths=paths)


def stamp(status: os.stat_result) -> str:
    """What stands for the content of a file that is not kept."""
    return f"not-kept:{status.st_size}:{status.st_mtime_ns}"


def remove_folder(folder: Path) -> None:
    """Read-only parts too, such as git's objects on Windows. Links are not followed."""
    if folder.is_symlink():
        folder.unlink()
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in (*folders, *files)):
                with suppress(OSError):
                    if not path.is_symlink() and (os.name == "nt" or path.is_dir()):
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
