"""A real `stretto serve --http` with an open event stream: how soon it tells of a change, and what it costs idle."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2
import psutil
from figures import Figure

from stretto import Engine

STRETTO = str(Path(sys.executable).with_name("stretto"))
IDLE_SECONDS = 5


def one_round(engine, url, server):
    delays, headers = [], {"Authorization": "Bearer benchmark"}
    with httpx2.stream("GET", f"{url}/api/events", headers=headers, timeout=30) as response:
        events = (line for line in response.iter_lines() if line.startswith("data:"))
        for step in range(10):
            time.sleep(step / 100)  # So that the changes fall all over the server's polling interval.
            engine.record("p", "benchmark/tick", {})
            began = time.perf_counter()
            next(events)
            delays.append(time.perf_counter() - began)
        before = sum(server.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        return max(delays) * 1000, (sum(server.cpu_times()[:2]) - before) / IDLE_SECONDS * 100


def measure(rounds):
    with TemporaryDirectory() as folder, Engine(Path(folder, "data")) as engine:
        engine.project("p", Path(folder, "source"))
        command = [STRETTO, "--data-dir", engine.data_dir, "serve", "--http", "--port", "0"]
        environment = {**os.environ, "STRETTO_TOKEN": "benchmark"}
        with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = re.search(r"(http://\S+)/mcp", server.stderr.readline())[1]
                delays, loads = zip(*(one_round(engine, url, server) for _ in range(rounds)), strict=True)
            finally:
                server.terminate()
    return [
        Figure("HTTP: another process's change to its event, worst of 10, ms", median(delays), 200),
        Figure("HTTP: idle with a stream open, % of a core", median(loads), 1),
    ]
