"""The commits that a folder has gained since a run began, and which of them may be the run's own."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from stretto_hookspecs import RECEIPTS, mask_secrets

from .repository import Repository
from .runs import CompletedRun, Json

#: In the reflog, a commit that was made in this folder and not pulled into it.
_MADE_HERE = re.compile(r"^(\w+) (?:commit|.*\((?:pick|continue|reword|squash|fixup)\):)", re.MULTILINE)


class _Commit(NamedTuple):
    id: str
    #: When it was first written, which a rebase leaves as it is.
    at: int
    #: From the project's folder, so one outside it begins with `../`.
    paths: set[str]


class History:
    def __init__(self, run: CompletedRun, repository: Repository) -> None:
        self._repository, self.files = repository, cache(repository.files)
        self.head, base = repository.commit_of("HEAD"), run.status.get("baseCommit")
        self.base = base and (repository.commit_of(base) or self.head)
        #: It differs from the base after an amend, a reset or a rebase.
        self.fork = repository.fork_point(self.base)
        since = ("HEAD", *([f"^{self.base}"] if self.base else []))
        #: The paths of the commits from before the run that HEAD no longer has.
        self.rewritten = {path for one in self._log(self.base or "HEAD", "^HEAD") for path in one.paths}

        reflog = repository.answer("reflog", "--format=%H %gs", "HEAD") or ""
        made_here, commits = set(_MADE_HERE.findall(reflog)), list(self._log(*since))
        last = _second(run.end)
        during = [one for one in commits if one.at <= last and (one.id in made_here or not reflog)]
        # A rewind of the code takes back the person's commits too, so those before it may be anybody's.
        rewinds = (_second(event) + 1 for event in run.events if event["type"] == "source.replaced")
        first = max(rewinds, default=_second(run.start))
        self._own = [commit for commit in during if commit.at >= first]
        self._others = [commit for commit in commits if commit not in self._own]
        local = set((repository.answer("rev-list", *since, "--not", "--remotes", "--") or "").split())
        #: Made during the run. One with a receipt is a run that the person shipped meanwhile.
        self._unpublished = [
            one for one in during if one.id in local and not any(path.endswith(RECEIPTS) for path in one.paths)
        ]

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

    def unpublished_paths(self) -> set[str]:
        return {path for commit in self._unpublished for path in commit.paths}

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

    def _log(self, *revisions: str) -> Iterator[_Commit]:
        """The newest first."""
        if self.head is None:
            return
        words = ("log", "-z", "--format=%x01%H %at", "--name-only", "--no-renames", "--topo-order")
        text = self._repository.text(*words, "--no-show-signature", *revisions, "--")
        for entry in text.split("\x01")[1:]:
            head, _, names = entry.partition("\0")
            paths = filter(None, names.removeprefix("\n").split("\0"))
            id, at = head.split()
            yield _Commit(id, int(at), {posixpath.relpath(f"/{path}", f"/{self._repository.prefix}") for path in paths})


def _second(event: Json) -> int:
    return int(datetime.fromisoformat(event["at"]).timestamp())
