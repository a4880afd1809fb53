"""Runs git."""

import os
import subprocess
from pathlib import Path

from stretto_hookspecs import StrettoError, clip, program_environment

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


def git(
    folder: Path,
    *arguments: str | Path,
    index: Path | None = None,
    passing: tuple[int, ...] = (0,),
    stdin: str = "",
    variables: dict[str, str] | None = None,
) -> str:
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
        cause = clip(result.stderr.decode(errors="replace").strip(), 600)
        raise StrettoError("git_failed", f"`git {subcommand}` failed in {folder}: {cause} Mend that and try again.")
    return os.fsdecode(result.stdout).removesuffix("\n")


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
