"""Measurements of reloading, of many plugins, and of `pack check`. Each works in a data folder of its own."""

import gc
import json
import os
import py_compile
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from statistics import median
from threading import Event, Thread

import psutil

STRETTO = str(Path(sys.executable).with_name("stretto"))
TOOL = """
from pydantic import BaseModel
from stretto_hookspecs import Operation, hookimpl

class Version(BaseModel):
    number: int = {}

@hookimpl
def stretto_operations():
    return [Operation(name="version", description="", input=Version, result=Version, handler=lambda call, it: it)]
"""
STAND_IN = """
from stretto_hookspecs import Action, ActionResult, hookimpl

class Nothing(Action):
    name = __name__

    def run(self, request):
        return ActionResult()

@hookimpl
def stretto_actions():
    return [Nothing()]
"""


@contextmanager
def _plugin_file():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "code", "tool.py")
        file.parent.mkdir()
        file.write_text(TOOL.format(0))
        yield file


@contextmanager
def _watching_engine():
    """Yields a function that saves a plugin, and returns once a call gets the new behaviour."""
    from stretto import Engine

    reloads = Queue()
    with _plugin_file() as file, Engine(file.parents[1] / "data") as engine, engine.watch(file, on_reload=reloads.put):

        def save(number):
            file.write_text(TOOL.format(number))
            while engine.call("version")["number"] != number:
                reloads.get(timeout=30)

        yield save


def _time_saves(save, count=9):
    seconds = []
    for number in range(1, count + 1):
        # Saves fall at different points of the watcher's cycle.
        time.sleep(0.2 + number * 0.007)
        started = time.perf_counter()
        save(number)
        seconds.append(time.perf_counter() - started)
    return {"seconds": median(seconds)}


def save_to_new_behaviour():
    with _watching_engine() as save:
        return _time_saves(save)


def save_to_notice():
    """The baseline: watchfiles alone, with its defaults."""
    from watchfiles import watch

    noticed, stop = Queue(), Event()
    with _plugin_file() as file:

        def listen():
            for changes in watch(file.parent, stop_event=stop):
                noticed.put(changes)

        def save(number):
            file.write_text(TOOL.format(number))
            noticed.get(timeout=30)

        listener = Thread(target=listen)
        listener.start()
        try:
            return _time_saves(save)
        finally:
            stop.set()
            listener.join()


def gained_over_reloads(count=500, warm_up=10):
    def held():
        gc.collect()
        process = psutil.Process()
        handles = process.num_handles() if os.name == "nt" else process.num_fds()
        return {"threads": process.num_threads(), "handles": handles, "mib": process.memory_info().rss / 2**20}

    with _watching_engine() as save:
        for number in range(1, warm_up + 1):
            save(number)
        before = held()
        for number in range(warm_up + 1, warm_up + count + 1):
            save(number)
        return {key: figure - before[key] for key, figure in held().items()}


def _stretto(folder, *words):
    environment = {**os.environ, "STRETTO_DATA_DIR": f"{folder}/data", "PYTHONPATH": f"{folder}/site"}
    started = time.perf_counter()
    done = subprocess.run([STRETTO, *words], check=True, stdout=subprocess.PIPE, env=environment, cwd=folder)
    return time.perf_counter() - started, done.stdout


def start_up(plugins):
    """`stretto status` with this many installed plugins, each a distribution with one action."""
    with tempfile.TemporaryDirectory() as folder:
        for name in (f"stand_in_{number}" for number in range(plugins)):
            info = Path(folder, "site", f"{name}-1.dist-info")
            info.mkdir(parents=True)
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
            (info / "entry_points.txt").write_text(f"[stretto]\n{name} = {name}\n")
            info.with_name(f"{name}.py").write_text(STAND_IN)
            py_compile.compile(info.with_name(f"{name}.py"))
        listed = json.loads(_stretto(folder, "plugin", "list", "--json")[1])["plugins"]
        assert sum(entry["name"].startswith("stand_in") and not entry["error"] for entry in listed) == plugins
        return {"seconds": _stretto(folder, "status")[0]}


def check_dev():
    with tempfile.TemporaryDirectory() as folder:
        return {"seconds": _stretto(folder, "pack", "check", "dev")[0]}


def check_large_pack(nodes=1000):
    """Stages of a task and a gate that reviews its output, jumps back and escalates."""
    stages = range(nodes // 2)
    children = [node for stage in stages for node in _stage(stage)]
    workflow = {
        "artifacts": {f"doc-{stage}": {"review": True} for stage in stages},
        "root": {"type": "sequence", "id": "main", "children": children},
        "floatingNodes": [{"type": "task", "id": "escalate", "role": "dev"}],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large/roles").mkdir(parents=True)
        Path(folder, "large/roles/dev.md").write_text("You write.")
        Path(folder, "large/workflow.json").write_text(json.dumps(workflow))
        return {"seconds": _stretto(folder, "pack", "check", "large")[0]}


def _stage(number):
    yield {"type": "task", "id": f"write-{number}", "role": "dev", "outputs": [f"doc-{number}"]}
    yield {
        "type": "gate",
        "id": f"review-{number}",
        "conditions": [{"type": "artifact_approved", "artifact": f"doc-{number}"}],
        "fail": {"goto": f"write-{number}", "maxRetries": 2, "onExhausted": "escalate"},
    }
