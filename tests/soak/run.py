"""Puts 8 processes on one data folder through each fault, and audits the store. docs/data.md describes it."""

import argparse
import math
import os
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from soak import faults
from soak.crew import Failure
from soak.shipping import kills_while_shipping
from soak.workload import PROJECTS, Player, set_up
from stretto import Engine

#: Each with how often it strikes at full size.
FAULTS = {
    "kills": (faults.kills, 1000),
    "full-disk": (faults.full_disk, 20),
    "read-only": (faults.read_only_folder, 6),
    "damage": (faults.damaged_database, 400),
    "clock": (faults.jumping_clock, 50),
    "shipping": (kills_while_shipping, 100),
}


def warm_up(folder):
    """Do the imports once, and not after every fork."""
    set_up(folder / "data", folder / "sources")
    with Engine(folder / "data") as engine:
        player = Player(engine, "warm-up", random.Random(0), lambda fact: None)
        while player.play(PROJECTS[0], starts_runs=False) != "completed":
            pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"{', '.join(FAULTS)}; default: all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=float, default=1, help="a share of the full size, such as 0.05")
    args = parser.parse_args()
    if unknown := set(args.faults) - set(FAULTS):
        parser.error(f"there is no fault {unknown.pop()}")
    failed = 0
    with tempfile.TemporaryDirectory(prefix="stretto-soak-") as temporary:
        top, path = Path(temporary), os.environ.get("PATH", os.defpath)
        top.chmod(0o755)
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(top / "home"))
        warm_up(top / "warm-up")
        for name in args.faults or FAULTS:
            (strike, count), started = FAULTS[name], time.monotonic()
            (top / name).mkdir(exist_ok=True)
            try:
                outcome = f"ok: {strike(top / name, args.seed, max(2, math.ceil(count * args.size)))}"
            except Failure as failure:
                failed, outcome = 1, f"FAILED with seed {args.seed}:\n{failure}"
            print(f"{name:10} {time.monotonic() - started:4.0f} s  {outcome}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
