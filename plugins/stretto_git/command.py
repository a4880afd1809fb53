"""Runs git."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from stretto_hookspecs import EXECUTABLE, StrettoError, clip, program_environment

SUBMODULE = "160000"
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.splitIndex=false",
    "gc.auto=0",
    # A worktree lies deep in the data folder, and git on Windows stops at 260 characters.
    "core.longpaths=true",
    # Other values would let git take a changed file for an unchanged one.
    "core.fsmonitor=false",
    "core.trustctime=true",
    "core.checkStat=default",
)
_AUTHOR = {f"GIT_{who}_{what}": "Stretto" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
#: Of git's variables, only those that say how to reach a remote are passed on.
_REACHING = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_CONFIG_")
_SECONDS = 900
_TREE_ENTRY = re.compile(r"(\d+) \w+ (\w+)\t([^\0]*)\0")
_ID_BY_MODE = {"100755": "{}" + EXECUTABLE, "120000": "link:{}", SUBMODULE: "commit:{}"}


def is_installed() -> bool:
    return shutil.which("git") is not None


def version(folder: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", git(folder, "version"))[:2]))


def git(
    folder: Path,
    *arguments: str | Path,
    index: Path | None = None,
    passing: tuple[int, ...] = (0,),
    stdin: str = "",
    variables: dict[str, str] | None = None,
) -> str:
    output = git_bytes(folder, *arguments, index=index, passing=passing, stdin=stdin, variables=variables)
    return os.fsdecode(output).removesuffix("\n")


def git_bytes(
    folder: Path,
    *arguments: str | Path,
    index: Path | None = None,
    passing: tuple[int, ...] = (0,),
    stdin: str | bytes = "",
    variables: dict[str, str] | None = None,
) -> bytes:
    environment = {
        name: value for name, value in program_environment().items() if name[:4] != "GIT_" or name.startswith(_REACHING)
    }
    environment |= {**_AUTHOR, "GIT_TERMINAL_PROMPT": "0", **(variables or {})}
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    subcommand = arguments[2 if arguments[0] == "-c" else 0]
    try:
        result = subprocess.run(
            command, cwd=folder, env=environment, input=os.fsencode(stdin), capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        message = f"`git {subcommand}` took over {_SECONDS} seconds. Try again."
        raise StrettoError("git_failed", message, {"timedOut": True}) from None
    except OSError as error:
        raise StrettoError("git_failed", f"git cannot run in {folder} ({error.strerror}). Mend that.") from None
    if result.returncode not in passing:
        # Git names this setting in every language. Overriding it would run programs of the owner's choice.
        if b"safe.directory" in result.stderr:
            top = next((top for top in (folder, *folder.parents) if (top / ".git").exists()), folder)
            remedy = shlex.join(["git", "config", "--global", "--add", "safe.directory", top.absolute().as_posix()])
            message = (
                f'The repository {top} belongs to another user, so git refuses to read it ("dubious ownership"). '
                f"If you trust that user, run `{remedy}` and try again."
            )
            raise StrettoError("git_failed", message, {"otherOwner": True})
        cause = clip(result.stderr.decode(errors="replace").strip(), 600)
        raise StrettoError("git_failed", f"`git {subcommand}` failed in {folder}: {cause} Mend that and try again.")
    return result.stdout


def merge(repository: Path, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged tree, and the files that conflict."""
    words = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    tree, *conflicts = filter(None, git(repository, *words, passing=(0, 1)).split("\0"))
    return tree, conflicts


def ls_files(top: Path, *options: str, index: Path | None = None) -> list[str]:
    return list(filter(None, git(top, "ls-files", "-z", *options, index=index).split("\0")))


def gitlinks(top: Path, commit: str | None = None) -> dict[str, str]:
    """The path of each submodule, in a commit or else the index → the commit that it is at."""
    entries = git(top, "ls-tree", "-r", "-z", commit).split("\0") if commit else ls_files(top, "--stage")
    found = (entry.partition("\t") for entry in entries if entry.startswith(SUBMODULE))
    return {path: facts.split()[2 if commit else 1] for facts, _, path in found}


def tree_ids(repository: Path, tree: str, variables: dict[str, str] | None = None) -> dict[str, str]:
    entries = _TREE_ENTRY.findall(git(repository, "ls-tree", "-r", "-z", tree, variables=variables))
    return {path: _ID_BY_MODE.get(mode, "{}").format(id) for mode, id, path in entries}


def read_blob(repository: Path, tree: str, path: str, variables: dict[str, str] | None = None) -> bytes | None:
    try:
        return git_bytes(repository, "cat-file", "blob", f"{tree}:{path}", variables=variables)
    except (StrettoError, ValueError):
        return None
