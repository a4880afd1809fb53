"""An async host with 1,000 runs at once, beside LangGraph with its SQLite saver."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from figures import Figure, ratio


def flows(engine):
    command = [sys.executable, Path(__file__).parents[1] / "flows.py", engine, "1000"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def measure(rounds):
    results = [(flows("stretto"), flows("langgraph")) for _ in range(rounds)]
    yield ratio("CPU of 1,000 flows / LangGraph's", [(a["seconds"], b["seconds"]) for a, b in results], 0.5)
    ours, theirs = (median(result["stall"] for result in side) * 1000 for side in zip(*results, strict=True))
    yield Figure("The loop's longest stall, ms", ours, 50, f"LangGraph's is {theirs:.0f} ms")
