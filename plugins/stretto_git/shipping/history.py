"""The commits that a folder has gained since a run began, and which of them may be the run's own."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from stretto_hookspecs import mask_secrets

from .repository import Repository
from .runs import CompletedRun, Json

#: In the reflog, a commit that was made in this folder and not pulled into it.
_MADE_HERE = re.compile(r"^(\w+) (?:commit|revert|.*\((?:pick|continue|reword|squash|fixup)\):)", re.MULTILINE)
#: What the reflog says of a commit that `ship` made. A repository may hold projects that this one's log does not know.
SHIPPED = "commit (stretto ship)"


class _Commit(NamedTuple):
    id: str
    #: When it was first written, which a rebase leaves as it is.
    at: int
    parents: list[str]
    #: From the project's folder, so one outside it begins with `../`. Of a merge, those that no parent has as they are.
    paths: set[str]


class History:
    def __init__(self, run: CompletedRun, repository: Repository, changed: set[str]) -> None:
        """`changed` are the run's files."""
        self._repository, self.files = repository, cache(repository.files)
        self.head, base = repository.commit_of("HEAD"), run.status.get("baseCommit")
        self.base = base and (repository.commit_of(base) or self.head)
        #: It differs from the base after an amend, a reset or a rebase.
        self.fork = repository.fork_point(self.base)
        since = ("HEAD", *([f"^{self.base}"] if self.base else []))
        lost = list(self._log(self.base or "HEAD", "^HEAD"))
        #: The paths of the commits from before the run that HEAD no longer has.
        self.rewritten = {path for one in lost for path in one.paths}

        reflog = repository.answer("reflog", "--format=%H %gs", "HEAD") or ""
        made_here, commits = set(_MADE_HERE.findall(reflog)), list(self._log(*since))
        here, last = [one for one in commits if one.id in made_here or not reflog], _second(run.end)
        # A rewind of the code takes back the person's commits too, so those before it may be anybody's.
        rewinds = (_second(event) + 1 for event in run.events if event["type"] == "source.replaced")
        first = max(rewinds, default=_second(run.start))
        self._own = [commit for commit in here if first <= commit.at <= last]
        self._others = [commit for commit in commits if commit not in self._own and len(commit.parents) < 2]
        local = set((repository.answer("rev-list", *since, "--not", "--remotes", "--") or "").split())
        # An agent often commits just after its last report.
        unpushed = [one for one in here if one.id in local and (one.paths & changed or one.at <= last)]
        persons = [*(one.id for one in lost), *(self._shipments() - run.superseded_commits())] if unpushed else []
        rebased = self._same_change([one.id for one in unpushed], persons)
        #: Those that the run's agent may have made, and that a push would publish.
        self._unpublished = [one for one in unpushed if one.id not in rebased]

    def has_own_commit_of(self, path: str) -> bool:
        return any(path in commit.paths for commit in self._own)

    def change_by_others(self, path: str) -> tuple[str | None, str | None] | None:
        """The file before and after the commits that are not the run's, if any has changed it."""
        at_base, at_head = self.files(self.base).get(path), self.files(self.head).get(path)
        # An agent that deletes a file has none in its folder afterwards, so this is `git rm --cached`.
        if path in self.rewritten or at_head is None:
            return at_base, at_head
        if not (commits := [commit.id for commit in self._others if path in commit.paths]):
            return None
        return self.files(self._repository.commit_of(f"{commits[-1]}^")).get(path), self.files(commits[0]).get(path)

    def has_moved(self, path: str) -> bool:
        """Unlike `files`, it knows the paths outside the project's folder."""
        name = posixpath.normpath(self._repository.prefix + path)
        return len({self._repository.answer("rev-parse", f"{commit}:{name}") for commit in (self.base, self.head)}) > 1

    def unpublished_paths(self) -> set[str]:
        return {path for commit in self._unpublished for path in commit.paths}

    def unpublished_versions(self, path: str) -> list[str | None]:
        """The file before the first of those commits that changed it, and then after each."""
        commits = [commit for commit in reversed(self._unpublished) if path in commit.paths]
        return [self.files(id).get(path) for id in (next(iter(commits[0].parents), None), *(one.id for one in commits))]

    def before_unpublished(self) -> str | None:
        """The commit to which a reset would undo all of those, and no other."""
        left, commit = {one.id: one for one in self._unpublished}, self.head
        while commit and commit in left and len(parents := left.pop(commit).parents) == 1:
            commit = parents[0]
            if not left:  # The base has an amended commit as it was.
                return self.base if commit == self.fork else commit
        return None

    def unpublished_secrets(self, path: str = ".") -> set[str]:
        """The lines with a known secret that those commits add there."""
        if not self._unpublished:
            return set()
        words = (
            "--literal-pathspecs",
            "show",
            "--format=",
            "--unified=0",
            "--no-color",
            "--no-textconv",
            "--no-renames",
        )
        ids = (commit.id for commit in self._unpublished)
        patch = self._repository.output(*words, *ids, "--", self._repository.prefix + path).decode(errors="replace")
        added = "\n".join(line[1:] for line in patch.splitlines() if line.startswith("+"))
        return set(added.splitlines()) - set(mask_secrets(added).splitlines())

    def _shipments(self) -> set[str]:
        """The latest. A branch's reflog outlives the worktree in which one was made."""
        words = ("reflog", "-50", "--format=%H", "--fixed-strings", f"--grep-reflog={SHIPPED}:", "HEAD", "--branches")
        return set((self._repository.answer(*words, "--") or "").split())

    def _same_change(self, commits: list[str], others: list[str]) -> set[str]:
        """Those of `commits` that change just what one of `others` does, as after a rebase."""
        repository = self._repository
        if not (others := [id for id in others if repository.commit_of(id)]):
            return set()
        ids = "".join(f"{id}\n" for id in {*commits, *others}).encode()
        patches = repository.output("diff-tree", "--stdin", "--root", "--binary", "--unified=0", stdin=ids)
        lines = repository.text("patch-id", "--stable", stdin=patches).splitlines()
        change_of = {commit: change for change, commit in map(str.split, lines)}
        known = {change_of.get(id, id) for id in others}
        return {id for id in commits if change_of.get(id, id) in known}

    def _log(self, *revisions: str) -> Iterator[_Commit]:
        """The newest first."""
        if self.head is None:
            return
        words = ("log", "-z", "--format=%x01%H %at %P", "-c", "--name-only", "--no-renames", "--topo-order")
        text = self._repository.text(*words, "--no-show-signature", *revisions, "--")
        for entry in text.split("\x01")[1:]:
            head, _, names = entry.partition("\0")
            paths = filter(None, names.removeprefix("\n").split("\0"))
            id, at, *parents = head.split()
            relative = {posixpath.relpath(f"/{path}", f"/{self._repository.prefix}") for path in paths}
            yield _Commit(id, int(at), parents, relative)


def _second(event: Json) -> int:
    return int(datetime.fromisoformat(event["at"]).timestamp())
