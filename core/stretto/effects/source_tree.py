"""The source tree: the content of a project's tracked and unignored files, whatever has been committed."""

import hashlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from pathspec import GitIgnoreSpec

from ..file_hashes import FileHashes
from ..runs.boundaries import ignore_rules


class SourceFiles(Mapping[str, str]):
    """Relative POSIX path → content hash. A file is read only when its hash is asked for."""

    def __init__(self, folder: Path, data_dir: Path, hashes: FileHashes) -> None:
        self._folder = folder
        self._hashes = hashes
        own = data_prefix(folder, data_dir)
        self._paths = dict.fromkeys(sorted(path for path in _list_files(folder) if not path.startswith(own)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, relative: str) -> str:
        if relative not in self._paths:
            raise KeyError(relative)
        path = f"{self._folder}/{relative}"
        try:
            return self._hashes.of(path) or hashlib.sha256(b"link:" + os.fsencode(Path(path).readlink())).hexdigest()
        except OSError:
            return "unreadable"


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str | None]:
    """Path → its new hash, or None if it is gone."""
    return {path: after.get(path) for path in {*before, *after} if before.get(path) != after.get(path)}


def _list_files(folder: Path) -> Iterator[str]:
    listed = _git_files(folder)
    if listed is None:
        yield from walk(folder)
        return
    for relative in listed:
        path = folder / relative
        if path.is_symlink() or path.is_file():
            yield relative
        elif (path / ".git").exists():
            yield from (f"{relative.rstrip('/')}/{inner}" for inner in _list_files(path))


def _git_files(folder: Path) -> list[str] | None:
    """None without git, outside a repository, or in a folder that its repository ignores."""
    try:
        listed = is_in_git(folder) and git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except (OSError, subprocess.CalledProcessError):
        return None
    return None if listed is False else list(dict.fromkeys(filter(None, listed.split("\0"))))


def git(folder: Path, *arguments: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # These settings would let git take a changed file for an unchanged one.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "core.trustctime=true", "-c", "core.checkStat=default"]
    ended = subprocess.run(
        [*command, *arguments], cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    return os.fsdecode(ended.stdout)


def is_in_git(folder: Path) -> bool:
    if (folder / ".git").exists():
        return True
    try:
        git(folder, "check-ignore", "--quiet", ".")
    except subprocess.CalledProcessError as error:
        return error.returncode == 1
    return False


def data_prefix(folder: Path, data_dir: Path) -> tuple[str, ...]:
    """How the paths of the engine's own files begin, if they lie in the source."""
    is_inside = data_dir != folder and data_dir.is_relative_to(folder)
    return (f"{data_dir.relative_to(folder).as_posix()}/",) if is_inside else ()


def walk(root: Path) -> Iterator[str]:
    # Each folder comes with the .gitignore files above it, as (the prefix that they apply below, their rules).
    folders: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while folders:
        prefix, rules = folders.pop()
        try:
            if (ignore_file := root / prefix / ".gitignore").is_file():
                lines = ignore_file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
                rules = [(prefix, ignore_rules(lines)), *rules]
            entries = list(os.scandir(root / prefix))
        except OSError:
            continue
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            relative = prefix + entry.name + ("/" if is_folder else "")
            verdicts = (spec.check_file(relative.removeprefix(base)).include for base, spec in rules)
            if entry.name == ".git" or next((verdict for verdict in verdicts if verdict is not None), False):
                continue
            if is_folder:
                folders.append((relative, rules))
            elif entry.is_symlink() or entry.is_file():
                yield relative
