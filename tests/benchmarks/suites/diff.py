"""`stretto diff --stat` on 50,000 files, against `stretto status` plus four times `git status`."""

import subprocess
from functools import partial
from pathlib import Path

from figures import ratio
from suites.history import repository, seconds

from support import STRETTO, Bench, seq

CHANGED = 100


def measure(rounds):
    folder = repository()
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    run(["git", "status"])
    with Bench(Path.home() / "diff") as bench:
        bench.source = folder
        bench.start(seq("a", "b"), roles={"dev": '---\nwrites: ["**"]\n---\nYou write code.'})
        bench.dispatch("a")
    stretto, pairs = [*STRETTO, "--data-dir", bench.data], []
    for round in range(rounds):
        for number in range(CHANGED):
            (folder / f"package-{number}" / f"module-{number * 100}.py").write_text(f"ROUND = {round}\n")
        ours, status, git = (
            seconds(partial(run, words))
            for words in ([*stretto, "diff", "--stat"], [*stretto, "status"], ["git", "status"])
        )
        pairs.append((ours, status + 4 * git))
    assert f"{CHANGED} files changed".encode() in run([*stretto, "diff", "--stat"]).stdout
    yield ratio("stretto diff --stat on 50,000 files / (stretto status + 4 × git status)", pairs, 1)
