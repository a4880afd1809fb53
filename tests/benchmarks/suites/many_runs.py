"""Ten `stretto run --worktree` at once against one. The agents are stand-ins that sleep and write one file each."""

import subprocess
import tempfile
import time
from pathlib import Path

from figures import ratio

from support import STRETTO, Bench, gate, git, seq

RUNS, SECONDS, FILES = 10, 10, 100
AGENT = ["sh", "-c", f"sleep {SECONDS} && echo done > made.txt"]
FLOW = seq("build", gate({"type": "command", "run": ["grep", "-q", "done", "made.txt"]}))


def at_once(runs, suffix):
    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder)) as bench:
        bench.reopen(effects=False)
        bench.source.mkdir(exist_ok=True)
        for number in range(FILES):
            (bench.source / f"module{number}{suffix}").write_text(f"NUMBER = {number}\n")
        for words in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
            git(bench.source, *words)
        bench.init(FLOW)
        command = [*STRETTO, "--data-dir", bench.data, "run", "p", "A feature", "--worktree", "--", *AGENT]
        start = time.perf_counter()
        programs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(runs)]
        codes = [program.wait() for program in programs]
        seconds = time.perf_counter() - start
        assert codes == [0] * runs, codes
        assert len(list(bench.data.glob("p/worktrees/*/made.txt"))) == runs
        return seconds


def measure(rounds):
    for suffix, more in ((".txt", ""), (".py", ", with Python environments")):
        pairs = [(at_once(RUNS, suffix), at_once(1, suffix)) for _ in range(rounds)]
        yield ratio(f"{RUNS} runs at once / one{more}", pairs, 1.2)
