"""The core, the server's start, plugins, the guard and the runner."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

import guard
import plugins
import runner
import startup
from figures import Figure, ratio

STRETTO = str(Path(sys.executable).with_name("stretto"))


def steps(case, size, warm_up):
    command = [sys.executable, Path(__file__).parents[1] / "steps.py", case, str(size), str(warm_up)]
    return lambda: json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


CASES = {
    "commit": steps("commit", 1000, 3),
    "task": steps("chain", 1000, 3),
    "LangGraph step": steps("langgraph", 1000, 3),
    "Burr step": steps("burr", 1000, 3),
    "driven task": steps("driven", 1000, 3),
    "commit, warm": steps("commit", 1000, 1000),
    "chain of 100, warm": steps("chain", 100, 1000),
    "chain of 10,000, warm": steps("chain", 10_000, 1000),
    "fan-out of 100, warm": steps("fan-out", 100, 1000),
    "fan-out of 10,000, warm": steps("fan-out", 10_000, 1000),
    "empty server": lambda: startup.until_tools_listed(startup.python(startup.EMPTY_SERVER)),
    "server": lambda: startup.until_tools_listed([STRETTO]),
    "import LangGraph": lambda: startup.whole_process(startup.python(startup.IMPORT_LANGGRAPH)),
    "open an Engine": lambda: startup.whole_process(startup.python(startup.OPEN_ENGINE)),
    "stretto status": lambda: startup.whole_process([STRETTO, "status", "demo"]),
    "watchfiles' notice": plugins.save_to_notice,
    "save to new behaviour": plugins.save_to_new_behaviour,
    "no plugins": lambda: plugins.start_up(0),
    "50 plugins": lambda: plugins.start_up(50),
    "pack check dev": plugins.check_dev,
    "pack check, 1,000 nodes": plugins.check_large_pack,
    "python -c pass": guard.bare_python,
    "guard, a write": lambda: guard.before_tool("write"),
    "guard, a command": lambda: guard.before_tool("command"),
    "one agent": runner.one_agent,
    "8 agents": lambda: runner.eight_tasks(in_worktrees=False),
    "8 agents in worktrees": lambda: runner.eight_tasks(in_worktrees=True),
}
#: The case, its baseline, and the greatest ratio allowed; None for another engine's figure.
RATIOS = [
    ("task", "LangGraph step", 1 / 3),
    ("task", "commit", 3),
    ("driven task", "commit", 4),
    ("Burr step", "commit", None),
    ("LangGraph step", "commit", None),
    ("chain of 100, warm", "commit, warm", 3),
    ("chain of 10,000, warm", "chain of 100, warm", 1.3),
    ("fan-out of 10,000, warm", "fan-out of 100, warm", 1.3),
    ("server", "empty server", 1.25),
    ("open an Engine", "import LangGraph", 0.4),
    ("stretto status", "import LangGraph", 0.22),
    ("save to new behaviour", "watchfiles' notice", 3),
    ("50 plugins", "no plugins", 1.25),
    ("pack check dev", "stretto status", 3),
    ("pack check, 1,000 nodes", "stretto status", 3),
    ("guard, a write", "python -c pass", 3),
    ("guard, a command", "python -c pass", 3),
    ("8 agents", "one agent", 1.1),
    ("8 agents in worktrees", "one agent", 1.1),
]
SIZES = [
    ("chain of 10,000, warm", "bytes", "bytes stored a task", 2000),
    ("fan-out of 10,000, warm", "bytes", "bytes stored a task", 2000),
    ("driven task", "commits", "synced commits", 1.01),
    ("server", "mib", "MiB resident", 100),
    ("server", "bytes", "bytes of tools/list", 6900),
]


def measure(rounds):
    for command in (["init", "demo", f"{os.environ['HOME']}/demo"], ["start", "demo", "A to-do list."]):
        subprocess.run([STRETTO, *command], check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    results = [{name: case() for name, case in CASES.items()} for _ in range(rounds)]
    for name, baseline, target in RATIOS:
        pairs = [(result[name]["seconds"], result[baseline]["seconds"]) for result in results]
        yield ratio(f"{name} / {baseline}", pairs, target)
    for name, key, unit, target in SIZES:
        yield Figure(f"{name}: {unit}", median(result[name][key] for result in results), target)
    gained = plugins.gained_over_reloads()
    for key, target in {"threads": 0, "handles": 0, "mib": 10}.items():
        yield Figure(f"gained over 500 reloads: {key}", gained[key], target)
