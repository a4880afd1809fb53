"""A commit that lacks the person's work is held to the run's passing check, test by test."""

import shlex
import sys
from pathlib import Path

import pytest

from cli.conftest import cli as cli
from stretto_hookspecs import StrettoError
from support import gate, git, refusal, seq
from tests_plugin.playing import DOUBLES, FAILS, FIX, NEW, PYTEST, RUFF, TEST, Play
from tests_plugin.suites import on_path

MINE = "tests/test_mine.py"
DRAFT = "def test_mine():\n    pass\n"
OLD_FINDING = {"old.py": "import os\n"}
FAILS_ONCE = """from pathlib import Path


def test_once():
    mark = Path.home() / "fail"
    was_marked = mark.exists()
    mark.unlink(missing_ok=True)
    assert not was_marked
"""


def complete(bench, committed, uncommitted, work, commands=()):
    play = Play(bench)
    bench.pack(seq("work", gate({"type": "tests"})))
    play.register(committed, commands, workflow="flow")
    git(bench.source, "config", "user.name", "Owner")
    git(bench.source, "config", "user.email", "owner@example.invalid")
    play.put(uncommitted)
    play.start()
    play.do("work", work)
    assert play.answer()["type"] == "completed"
    return play


@pytest.mark.slow
def test_old_failures_and_the_persons_own_tests_do_not_keep_a_run_from_shipping(bench, cli, tmp_path):
    play = complete(bench, FAILS | OLD_FINDING, {MINE: DRAFT}, FIX | TEST, {"lint": RUFF})
    order = {"context": "iter-1", "standard": play.checks()[-1]["evidence"]["standard"], "name": "test"}
    order |= {"root": ".", "cwd": ".", "argv": ["true"], "timeout": 9}
    refusal("needs_person", bench.call, "tests_recheck", **order)
    refusal("not_found", bench.person, "tests_recheck", **{**order, "standard": 99})
    assert bench.person("run_ship")["checked"] == "again"
    git(tmp_path, "clone", bench.source, clone := tmp_path / "clone")
    said = cli("receipt", "--check", *clone.glob(".stretto/receipts/*"), "--repo", clone).out
    assert "(3 passed, 1 failed as in the run, 1 not in the commit)" in said and "(no new finding)" in said
    assert "exit code only" not in said and not (clone / MINE).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("committed", "uncommitted", "work", "says"),
    [
        ({}, FIX, TEST, f"These tests fail:\n  {NEW}::test_double"),
        (
            {},
            {MINE: DRAFT},
            {**FIX, MINE: f"{DRAFT}\n\n{DOUBLES}"},
            f"do not run:\n  {MINE}::test_double: the run's own",
        ),
        (OLD_FINDING, {"old.py": ""}, FIX, "old.py"),
    ],
    ids=["a test needs the work", "the run's test is in the work", "a finding"],
)
def test_a_commit_that_does_worse_than_the_run_is_refused(bench, committed, uncommitted, work, says):
    complete(bench, committed, uncommitted, work, {"lint": RUFF} if committed else {})
    with pytest.raises(StrettoError) as refused:
        bench.person("run_ship")
    assert says in refused.value.message.partition("does worse on it than in the run")[2]
    assert git(bench.source, "log", "--format=%s") == "Work\n"


@pytest.mark.slow
def test_an_old_test_that_fails_once_on_the_commit_gets_a_second_run(bench):
    complete(bench, {"tests/test_once.py": FAILS_ONCE}, {MINE: DRAFT}, FIX)
    (mark := Path.home() / "fail").touch()
    assert bench.person("run_ship")["checked"] == "again" and not mark.exists()


@pytest.mark.slow
def test_a_failure_that_was_waived_in_the_run_is_waived_on_the_commit(bench):
    play = complete(bench, {}, {MINE: DRAFT}, FIX, {"test-old": [sys.executable, "-Sc", "raise SystemExit(3)"]})
    assert len(play.asked) == 1 and bench.person("run_ship")["checked"] == "again"
    [receipt] = bench.source.glob(".stretto/receipts/*")
    assert '"waiver"' in receipt.read_text()


@pytest.mark.slow
def test_a_step_that_an_old_failure_hides_is_tried_on_the_commit(bench):
    makefile = {"Makefile": f"test:\n\t{shlex.join([*PYTEST, 'tests'])}\n\t{shlex.join(RUFF)}\n"}
    mine = {"old.py": "", MINE: DRAFT}
    complete(bench, FAILS | OLD_FINDING | makefile, mine, FIX, {"test": [on_path("make"), "test"]})
    assert "It fails in a step after its tests" in refusal("not_as_checked", bench.person, "run_ship").message
    assert bench.person("run_ship", include=["old.py"])["checked"] == "again"
