"""`stretto run` with 8 parallel tasks, whose agents are stand-ins that sleep and write one file each."""

import subprocess
import sys
import tempfile
from pathlib import Path

import startup

sys.path.insert(0, str(Path(__file__).parents[1]))

AGENT = ["sh", "-c", 'sleep 10 && echo done > "src/$STRETTO_NODE.txt"']


def one_agent():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "src").mkdir()
        return startup.whole_process(["sh", "-c", 'cd "$0" && exec "$@"', folder, *AGENT])


def eight_tasks(in_worktrees):
    from support import STRETTO, Bench, par

    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder)) as bench:
        bench.reopen(effects=False)
        role = "---\nwrites: [src/**]\n---\nYou write code." if in_worktrees else "You write code."
        bench.start(par(*(f"t{number}" for number in range(8))), roles={"dev": role})
        (bench.source / "src").mkdir()
        for number in range(100):
            (bench.source / f"src/module{number}.py").write_text(f"NUMBER = {number}\n")
        subprocess.run(["git", "init", "--quiet", bench.source], check=True)
        result = startup.whole_process([*STRETTO, "--data-dir", bench.data, "run", "p", "--", *AGENT])
        assert len(list(bench.source.glob("src/*.txt"))) == 8
        return result
