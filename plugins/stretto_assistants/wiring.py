"""The commands by which an assistant reaches Stretto. Clients strip the environment, so most is in the arguments."""

import os
import sys
from dataclasses import dataclass
from importlib.metadata import files
from pathlib import Path

SERVER_NAME = "stretto"
#: They say where the state is. They hold passwords, so clients are told to pass them on by name.
STORE_VARIABLES = ("STRETTO_STORE", "STRETTO_EXECUTOR")
SERVER_VARIABLES = ("STRETTO_URL", "STRETTO_TOKEN", "STRETTO_ALLOW_HTTP")
#: All that a launched agent is given, where the store is not the data folder's own.
WORKER_VARIABLES = ("STRETTO_URL", "STRETTO_TOKEN")


def store_variables() -> list[str]:
    """Those that are set now, with the ones that a store's or an executor's client library reads."""
    names = [name for name in STORE_VARIABLES if os.environ.get(name)]
    return [*names, *sorted(name for name in os.environ if names and name.startswith(("PG", "TEMPORAL_")))]


@dataclass(frozen=True)
class Worker:
    project: str
    dispatch: str


def server_command(data_dir: Path, worker: Worker | None = None) -> list[str]:
    bound = ["--dispatch", worker.dispatch, "--project", worker.project] if worker else []
    script = next(file for file in files("stretto") or () if file.name in ("stretto", "stretto.exe"))
    return [os.path.normpath(script.locate()), "--data-dir", str(data_dir), "serve", *bound]


def guard_command(client: str, data_dir: Path, worker: Worker | None = None) -> list[str]:
    """It reads one hook event on stdin and answers on stdout, both as JSON in the shape of Claude Code's hooks."""
    bound = [worker.project, worker.dispatch] if worker else []
    # -S saves start-up time. -E and -P keep the project's own Python settings and modules out of the guard.
    return [sys.executable, "-ESP", str(Path(__file__).with_name("hook.py")), client, str(data_dir), *bound]
