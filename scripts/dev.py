"""Runs the tour, the tests, the linters and the rest, in a virtual environment that it keeps in `.venv`.

python scripts/dev.py tour | test | slow-test | install-test | clients | lint | bench | soak | fuzz  [more arguments]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
#: One more than there are cores, since many tests wait for a process or a timeout.
WORKERS = str(min((os.cpu_count() or 1) + 1, 4))

#: Job → the extra that it needs, and its commands. More arguments go to the last one.
JOBS: dict[str, tuple[str, list[list[str]]]] = {
    "tour": ("", [["python", "examples/tour/tour.py"]]),
    "test": ("test", [["pytest", "-n", WORKERS, "--in-memory", "-m", "not install and not client and not slow"]]),
    "slow-test": ("test", [["pytest", "-n", "3", "--dist", "loadfile", "-m", "slow"]]),
    "install-test": ("test", [["pytest", "-m", "install"]]),
    "clients": ("test", [["python", "tests/clients/run.py"]]),
    "lint": ("lint", [["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy", "--strict"]]),
    "bench": ("test,bench", [["python", "tests/benchmarks/run.py"]]),
    "soak": ("test", [["python", "tests/soak/run.py"]]),
    "fuzz": ("test,fuzz", [["python", "tests/fuzz/run.py"]]),
}


def prepare(extra: str) -> None:
    """Install the project, unless that has been done for this `pyproject.toml` in this place."""
    stamp = VENV / f"installed-{extra or 'base'}"
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {VENV} ...", flush=True)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    run(["python", "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else "."])
    stamp.write_text(wanted)


def run(command: list[str]) -> None:
    # Bytecode is kept, since the tests start hundreds of interpreters and the benchmarks time their start.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    if status := subprocess.call([PROGRAMS / command[0], *command[1:]], cwd=ROOT, env=environment):
        sys.exit(status)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Stretto needs Python 3.11 or later. Run this with a newer interpreter.")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    extra, commands = JOBS[sys.argv[1]]
    prepare(extra)
    for command in commands:
        run(command + sys.argv[2:] if command is commands[-1] else command)
    if sys.argv[1] == "test":
        print("Skipped: the tests that need PostgreSQL, Temporal or a browser, or take long. `slow-test` runs them.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
