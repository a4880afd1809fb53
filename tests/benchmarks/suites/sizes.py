"""The calls and bytes that each size of work takes. They do not vary, so each is played once."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from figures import Figure

from packs.sizes import TARGETS, play


def measure(rounds):
    for size, (calls, most_bytes) in TARGETS.items():
        with TemporaryDirectory() as folder:
            os.environ["STRETTO_DATA_DIR"] = f"{folder}/data"
            tally = play(size, Path(folder, "slugs"))
        yield Figure(f"{size}: calls of the main thread", tally.calls, calls)
        yield Figure(f"{size}: bytes of text", tally.bytes, most_bytes, f"{tally.json_bytes} as JSON")
