"""Snapshots of 50,000 files against `git status`, and what they store."""

import random
import time
from pathlib import Path

from figures import Figure, ratio

from stretto.work.folder import PlainFolder
from stretto_git import GitProvider
from stretto_hookspecs import WorkspaceRequest
from support import git

FILES, CHANGED, WORDS_A_FILE = 50_000, 100, 450


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def stored(data):
    return sum(file.stat().st_size for file in data.glob("p/.snapshots/objects/*/*"))


def measure(rounds):
    source, data, chance = Path.home() / "source", Path.home() / "data", random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(500)]
    files = [source / f"{number // 2500}/{number // 50}/{number}.py" for number in range(FILES)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(" ".join(chance.choices(words, k=WORDS_A_FILE)))
    git(source, "init")
    # Straight into packs, as in a clone.
    for folder in source.glob("[0-9]*"):
        git(source, "-c", "core.bigFileThreshold=1", "add", folder)
    git(source, "-c", "gc.auto=0", "commit", "--quiet", "-m", "All")
    time.sleep(1)  # Git reads again each file that is as new as its index.
    git(source, "status")
    workspace = GitProvider().open(WorkspaceRequest(str(source), data, "p", "iter-1"), PlainFolder(str(source)))

    def snapshot(label):
        warning = workspace.snapshot(label)
        assert warning is None, warning

    status = sorted(seconds(git, source, "status") for _ in range(3))[1]
    yield ratio(f"the first snapshot of {FILES:,} files / git status", [(seconds(snapshot, "start"), status)], 25)
    first, pairs = stored(data), []
    for number in range(rounds):
        changed = {file: file.read_text() for file in chance.sample(files, CHANGED)}
        for file, text in changed.items():
            file.write_text(f"{text} changed")
        pairs.append((seconds(snapshot, f"dispatch-{number}"), seconds(git, source, "status")))
    yield ratio(f"a snapshot with {CHANGED} files changed / git status", pairs, 3.5)
    assert workspace.read(f"dispatch-{number}", file.relative_to(source).as_posix()) == file.read_bytes()
    later = stored(data)
    for number in range(rounds):
        snapshot(f"unchanged-{number}")
    yield Figure("MB stored by the first", first / 1e6, None)
    yield Figure(f"kB stored for {CHANGED} changed files of 4 kB", (later - first) / rounds / 1e3, None)
    yield Figure("kB stored with nothing changed", (stored(data) - later) / rounds / 1e3, 1)
