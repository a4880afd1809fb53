import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "tour"
TOUR = [sys.executable, str(EXAMPLE / "tour.py")]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_without_a_terminal_the_tour_plays_the_person_and_leaves_nothing_behind(tmp_path):
    before = contents(EXAMPLE)
    environment = {**os.environ, "TMPDIR": str(tmp_path), "COLUMNS": "400"}
    result = subprocess.run(TOUR, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    rest = result.stdout
    for moment in (
        "stands in for the agent",
        "1 red",
        "These tests no longer run: tests/test_split.py::SplitTest::test_no_cent_is_lost",
        "3 passed; 1 red to green",
        "playing the person",
        "+    return [share + 1] * rest + [share] * (people - rest)",
        "iter-1 completed",
        "from red to green",
        "approved this very code",
    ):
        assert moment in rest
        rest = rest.partition(moment)[2]
    assert len(result.stdout.splitlines()) < 110
    assert contents(EXAMPLE) == before
    assert [path.name for path in tmp_path.rglob("*")] == ["home"]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_on_a_terminal_the_person_gives_the_verdicts():
    ours, theirs = os.openpty()
    environment = {**os.environ, "NO_COLOR": "1", "COLUMNS": "400"}
    tour = subprocess.Popen(TOUR, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    screen = b""
    try:
        for question, answer in (
            (b"for later:", b"no"),
            (b"What should change?", b"splitbill.py:8: Who pays more?"),
            (b"What else?", b""),
            (b"for later:", b"yes"),
        ):
            seen = len(screen)
            while question not in screen[seen:]:
                screen += os.read(ours, 4096)
            os.write(ours, answer + b"\n")
        # Linux ends a pseudo-terminal's output with an error.
        with suppress(OSError):
            while more := os.read(ours, 4096):
                screen += more
        assert tour.wait() == 0
    finally:
        tour.kill()
        os.close(ours)
    assert b"playing the person" not in screen
    assert b"+    # The first in the list pay a cent more." in screen
    assert b"approved this very code" in screen
