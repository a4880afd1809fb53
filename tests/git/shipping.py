"""A repository with a bare remote and a completed run, for the tests of `ship`."""

import shutil
import sys
from pathlib import Path

from support import gate, git, seq

LINES = "".join(f"line {n}\n" for n in range(1, 21))
CHECK = "import os; os._exit(os.path.exists('needs.txt') and not os.path.exists('helper.txt'))"


class Repo:
    def __init__(self, bench, cli, tmp_path, folder=""):
        self.bench, self.cli, self.remote, self.top = bench, cli, tmp_path / "remote.git", bench.source
        self.folder = bench.source = self.top / folder
        self.put({"app.txt": LINES, "other.txt": "other\n", "old.txt": "old\n", ".gitignore": "local.cfg\n"})
        git(tmp_path, "init", "--bare", self.remote)
        for key, value in (("user.name", "Owner"), ("user.email", "owner@example.invalid")):
            git(tmp_path, "config", "--global", key, value)
        for words in (["init"], ["add", "."], ["commit", "-m", "Start"], ["remote", "add", "origin", self.remote]):
            git(self.top, *words)
        git(self.top, "push", "-u", "origin", "main")

    def put(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).unlink() if text is None else (self.folder / name).write_text(text)

    def git(self, *words):
        return git(self.folder, *words).rstrip("\n")

    def run(self, work=None, request="Build it.", review=False, **start):
        check = gate({"type": "command", "run": [sys.executable, "-Sc", CHECK]})
        self.bench.init(seq("build", check, *[gate({"type": "code_approved"}, id="review")] * review))
        self.folder = Path(self.bench.call("iteration_start", request=request, **start).get("dir", self.folder))
        dispatch = self.bench.dispatch("build", context="iter-1")
        work() if callable(work) else self.put(work or {"new.txt": "new\n"})
        self.bench.report(dispatch)
        if self.bench.settled()["type"] == "review":
            self.bench.approve("code")
        assert self.bench.settled()["type"] == "completed"

    def ship(self, *words, status=0):
        result = self.cli("ship", "p", "--yes", *words, status=status)
        return result.out + result.err

    def state(self):
        asked = (
            ["for-each-ref"],
            ["symbolic-ref", "HEAD"],
            ["ls-files", "--stage"],
            ["status", "--porcelain"],
            ["diff"],
        )
        return [self.git(*words) for words in asked]

    def refuses(self, *words):
        before, said = self.state(), self.ship(*words, status=1)
        assert self.state() == before
        return said

    def hook(self, name, script):
        (file := self.top / ".git/hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    def committed(self, commit="HEAD"):
        names = git(self.top, "show", "--format=", "--name-only", "--no-renames", commit).split("\n")
        return [name for name in names if name and ".stretto/receipts/" not in name]

    def check_clone(self, branch="main", folder="", status=0):
        shutil.rmtree(clone := self.remote.with_name("clone"), ignore_errors=True)
        git(clone.parent, "clone", "--branch", branch, self.remote, clone)
        (receipt,) = clone.glob(f"{folder}.stretto/receipts/*.receipt.json")
        return self.cli("receipt", "--check", receipt, "--repo", clone / folder, "--no-waivers", status=status).out


def push_theirs(repo, files):
    shutil.rmtree(clone := repo.remote.with_name("theirs"), ignore_errors=True)
    git(repo.remote.parent, "clone", repo.remote, clone)
    for name, text in files.items():
        (clone / name).write_text(text)
    for words in (["add", "-A"], ["commit", "-m", "Theirs"], ["push"]):
        git(clone, *words)


def pull(repo, files):
    push_theirs(repo, files)
    repo.git("pull", "--rebase", "--autostash")
