"""Seeded walks through everyday git around a run. However `ship` answers, what it pushes must be right."""

import random
import subprocess
from contextlib import suppress

import pytest

from git.shipping import LINES, Repo, push_theirs
from stretto import StrettoError
from support import git

FILES = ("app.txt", "other.txt", "third.txt")
#: The steps after which a commit may hold the person's work.
SWEEPING = {"commit_all", "commit_tracked", "commit_late", "amend"}


class Walk:
    """Each author marks its lines, and writes them in a part of the file that is its own."""

    def __init__(self, repo, seed):
        self.repo, self.random, self.steps, self.lines = repo, random.Random(seed), [], {}

    def take(self, names, most):
        for name in self.random.choices(names, k=self.random.randint(0, most)):
            self.steps.append(name)
            with suppress(subprocess.CalledProcessError):  # As when there is nothing to commit.
                getattr(self, name)()

    def with_line(self, mark, text, after):
        lines = self.lines.setdefault(mark, [])
        lines.append(f"{mark} {len(lines)}.")
        return text.replace(f"line {after}\n", f"line {after}\n{lines[-1]}\n")

    def write(self, mark, after, names=FILES):
        file = self.repo.folder / self.random.choice(names)
        file.write_text(self.with_line(mark, file.read_text() if file.exists() else LINES, after))
        return file.name

    def private_edit(self):
        self.write("PRIVATE", 2)

    def private_file(self):
        self.write("PRIVATE", 2, ["notes.txt"])

    def stage(self):
        self.repo.git("add", "-A")

    def work(self):
        self.write("RUN", 18, [*FILES, "new.txt"])

    def commit_own_file(self):
        self.repo.git("add", name := self.write("RUN", 18, ["own.txt"]))
        self.repo.git("commit", "-m", "Own", name)

    def commit_all(self):
        self.stage()
        self.repo.git("commit", "-m", "All")

    def commit_tracked(self):
        self.repo.git("commit", "-am", "Tracked")

    def commit_late(self):
        """One without any of the run's work would be the person's own."""
        if "RUN" in self.repo.git("diff", "HEAD"):
            self.commit_all()

    def amend(self):
        # A rebase would drop what is added to a merge.
        if self.repo.git("rev-list", "--no-merges", "HEAD^!", "--not", "--remotes"):
            self.repo.git("commit", "-a", "--amend", "--no-edit")

    def pull(self, way="--rebase"):
        name, place = self.random.choice(FILES), 8 + len(self.lines.get("THEIRS", ()))
        push_theirs(self.repo, {name: self.with_line("THEIRS", git(self.repo.remote, "show", f"main:{name}"), place)})
        self.repo.git("pull", way, "--autostash", "--no-edit")

    def merge(self):
        self.pull("--no-rebase")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*range(16), *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(16, 300))])
def test_it_pushes_all_of_the_run_and_of_others_and_nothing_private(bench, cli, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2001-01-01T00:00:00")
    walk = Walk(repo := Repo(bench, cli, tmp_path), seed)
    repo.put(dict.fromkeys(FILES, LINES))
    for words in (["add", "-A"], ["commit", "-m", "Longer"], ["push"]):
        repo.git(*words)
    for _ in range(walk.random.randint(0, 1)):
        repo.git("commit", "-m", "Mine", walk.write("MINE", 6))
    walk.take(["private_edit", "private_file", "stage"], 3)
    monkeypatch.delenv("GIT_AUTHOR_DATE")
    steps = ["work", "commit_own_file", "pull", "merge", "commit_all", "commit_tracked", "amend"]
    repo.run(lambda: (walk.work(), walk.take(steps, 5)))
    walk.steps.append("end")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2099-01-01T00:00:00")
    walk.take(["pull", "merge", "commit_late", "amend"], 2)
    try:
        bench.person("run_ship", push=True, without_edits=True)
    except StrettoError as error:
        assert "PRIVATE" in walk.lines and SWEEPING.intersection(walk.steps), (walk.steps, error.message)
        assert error.details["reason"] in ("committed", "tangled"), (walk.steps, error.message)
        return
    pushed = git(repo.remote, "grep", "-h", "", "main", "--", "*.txt").splitlines()
    wanted = [line for mark, lines in walk.lines.items() if mark != "PRIVATE" for line in lines]
    assert [line for line in wanted if pushed.count(line) != 1] == [], walk.steps
    assert "PRIVATE" not in git(repo.remote, "log", "-p", "-m", "main"), walk.steps
    in_folder = "".join(file.read_text() for file in repo.folder.glob("*.txt"))
    assert all(line in in_folder for line in walk.lines.get("PRIVATE", ())), walk.steps
