"""Runs of one project in different folders."""

from pathlib import Path

import pytest

from tests_plugin.playing import DOUBLES, FIX, TEST, Play


@pytest.mark.slow
def test_a_test_that_a_run_left_in_its_worktree_is_not_missed_in_the_main_folder(bench):
    play, main = Play(bench), bench.source
    play.register()
    bench.source = Path(bench.call("iteration_start", request="double(4) gives 6.", worktree=True)["dir"])
    play.do("reproduce", TEST)
    play.do("fix", FIX)
    assert play.settled()["type"] == "completed"
    bench.source = main
    play.put({"notes.md": "Mine.\n"})
    play.start()
    play.do("reproduce", {"tests/test_again.py": DOUBLES})
    assert play.ending()[0] == "fix"
