"""The person's repository, worked on as they would: with their hooks, identity and signing."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from stretto_hookspecs import EXECUTABLE, StrettoError, mask_secrets, program_environment

from ..command import SUBMODULE, git, ls_files, tree_ids

#: Path → id in the form of `tree_ids`.
Files = Mapping[str, str]
#: A shell that a hook started has these, and they would lead to another repository or index.
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_MODES = {"link": "120000", "commit": SUBMODULE}
_SHOWN_CHARACTERS = 3000


def run_program(
    words: Sequence[str | Path], folder: Path, stdin: bytes = b"", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """With no time limit, since a hook may run a suite, and a passphrase may be asked for on the terminal."""
    inherited = {name: value for name, value in program_environment().items() if name not in _PLACES}
    try:
        return subprocess.run(
            words, cwd=folder, env={**inherited, **(variables or {})}, input=stdin, capture_output=True
        )
    except OSError as error:
        raise StrettoError("git_failed", f"{words[0]} cannot run in {folder} ({error.strerror}). Mend that.") from None


def said(ended: subprocess.CompletedProcess[bytes]) -> str:
    return mask_secrets((ended.stdout + ended.stderr).decode(errors="replace").strip())[-_SHOWN_CHARACTERS:]


class Repository:
    """Paths are relative to the project's folder, which may lie below the top."""

    def __init__(self, folder: Path) -> None:
        try:
            top, own, self.prefix = git(
                folder, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--show-prefix"
            ).split("\n")
        except StrettoError as error:
            if "otherOwner" in error.details:
                raise
            message = f"git finds no repository at {folder}. Make one with `git init`, then ship again."
            raise StrettoError("cannot_ship", message) from None
        self.folder, self.top, self.git_folder = folder, Path(top), Path(own)

    def run(
        self, *words: str | Path, stdin: bytes = b"", index: Path | None = None, **variables: str
    ) -> subprocess.CompletedProcess[bytes]:
        variables |= {"GIT_INDEX_FILE": str(index)} if index else {}
        return run_program(["git", *words], self.top, stdin, variables)

    def output(self, *words: str | Path, stdin: bytes = b"", index: Path | None = None) -> bytes:
        if (ended := self.run(*words, stdin=stdin, index=index)).returncode:
            raise StrettoError("git_failed", f"`git {words[0]}` failed: {said(ended)}\nMend that and ship again.")
        return ended.stdout

    def text(self, *words: str | Path, stdin: bytes = b"", index: Path | None = None) -> str:
        return os.fsdecode(self.output(*words, stdin=stdin, index=index)).removesuffix("\n")

    def answer(self, *words: str) -> str | None:
        """None if git has none."""
        ended = self.run(*words)
        return None if ended.returncode else os.fsdecode(ended.stdout).strip()

    def commit_of(self, name: str) -> str | None:
        return self.answer("rev-parse", "-q", "--verify", f"{name}^{{commit}}")

    @property
    def branch(self) -> str | None:
        ref = self.answer("symbolic-ref", "-q", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    @property
    def git_folder_of_all(self) -> Path:
        """It outlives a linked worktree."""
        return (self.top / self.text("rev-parse", "--git-common-dir")).resolve()

    def log(self, *commits: str) -> list[str]:
        """The latest, each as a line."""
        return (self.answer("log", "--no-show-signature", "--format=%h %s", "-50", *commits, "--") or "").splitlines()

    def contains(self, ref: str, commit: str) -> bool:
        return self.answer("merge-base", "--is-ancestor", commit, ref) is not None

    def fork_point(self, commit: str | None) -> str | None:
        """That commit, or if HEAD no longer has it, the last of its ancestors that HEAD has."""
        return commit and self.answer("merge-base", commit, "HEAD")

    def check_name(self, branch: str) -> None:
        if not branch.isprintable() or self.answer("check-ref-format", "--branch", branch) != branch:
            message = f"git allows no branch named {branch!r}. Choose another name."
            raise StrettoError("invalid_name", message, {"options": ["branch"]})

    def check_at_rest(self) -> None:
        for name, work in _UNDER_WAY.items():
            if (self.git_folder / name).exists():
                message = f"A {work} is under way in {self.top}. Finish or abort it, then ship again."
                raise StrettoError("cannot_ship", message)
        if self.text("ls-files", "--unmerged"):
            raise StrettoError("cannot_ship", f"Files in {self.top} have conflicts. Resolve them, then ship again.")
        if (lock := self.git_folder / "index.lock").exists():
            message = f"Another git is at work, or was killed: {lock} is there. Wait or remove that, then ship again."
            raise StrettoError("cannot_ship", message)

    def files(self, tree: str | None) -> dict[str, str]:
        return tree_ids(self.folder, tree) if tree else {}

    def staged(self) -> dict[str, str]:
        entries = (entry.partition("\t") for entry in ls_files(self.folder, "--stage"))
        kinds = {"100755": "{}" + EXECUTABLE, **{mode: kind + ":{}" for kind, mode in _MODES.items()}}
        return {path: kinds.get(facts[:6], "{}").format(facts.split()[1]) for facts, _, path in entries}

    def stage(self, files: Mapping[str, str | None], index: Path | None = None) -> None:
        """None removes a path."""
        nothing = "0" * len(self.text("hash-object", "--stdin"))
        lines = []
        for path in sorted(files, key=lambda path: files[path] is not None):
            id = files[path] or nothing
            mode = _MODES.get(id.partition(":")[0], "100755" if id.endswith(EXECUTABLE) else "100644")
            lines.append(f"{mode if files[path] else 0} {object_of(id)}\t{self.prefix}{path}\0")
        self.output("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)), index=index)

    def content(self, id: str) -> bytes:
        return self.output("cat-file", "blob", object_of(id))

    def merge(self, base: str | None, ours: str | None, theirs: str | None, scratch: Path) -> tuple[bool, str | None]:
        """Whether both changes of one file go together, and what they make."""
        if base in (ours, theirs) or ours == theirs:
            return True, theirs if base == ours else ours
        if not (base and ours and theirs) or ":" in base + ours + theirs:
            return False, None
        for name, id in (("ours", ours), ("base", base), ("theirs", theirs)):
            (scratch / name).write_bytes(self.content(id))
        merged = self.run("merge-file", "--stdout", *(scratch / name for name in ("ours", "base", "theirs")))
        if merged.returncode:
            return False, None
        mode_from = theirs if base.endswith(EXECUTABLE) == ours.endswith(EXECUTABLE) else ours
        id = self.text("hash-object", "-w", "--stdin", stdin=merged.stdout)
        return True, id + EXECUTABLE * mode_from.endswith(EXECUTABLE)


def object_of(id: str) -> str:
    return id.rpartition(":")[2].removesuffix(EXECUTABLE)


def differing(one: Mapping[str, str | None], other: Mapping[str, str | None]) -> list[str]:
    return sorted(path for path in {*one, *other} if one.get(path) != other.get(path))
