"""What the page says of a gate's checks."""

import sys

import pytest
from playwright.sync_api import expect

from studio.harness import node, press
from support import gate, git, goto, seq, task

pytestmark = pytest.mark.slow


def test_a_gates_panel_gives_the_counts_and_names_the_tests(bench, studio):
    bench.init(seq("work", gate({"type": "tests"})))
    (bench.source / "test_old.py").write_text("def test_fine(): pass\ndef test_broken(): assert False\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "1"]):
        git(bench.source, *words)
    bench.person("config_set", key="commands.test", value=[sys.executable, "-Bm", "pytest", "-q"])
    bench.call("iteration_start")
    bench.settled()
    bench.ok("work")
    bench.settled()
    page = studio.open()
    node(page, "gate").click()
    result = page.get_by_role("region", name="Result of a check")
    for text in ("1 passed, 1 failed", "Already failing (1)", "test_old.py::test_broken"):
        expect(result).to_contain_text(text)
    assert studio.violations() == []


def test_files_that_every_check_changes_are_put_to_the_person(bench, studio):
    writes = "import os; open('run.log', 'w').write(str(os.getpid()))"
    bench.start(seq(gate({"type": "command", "run": [sys.executable, "-Sc", writes]})))
    bench.settled()
    page = studio.open(view="reviews")
    expect(page.get_by_role("heading", name="Files that every check changes")).to_be_visible()
    expect(page.get_by_text("no check or receipt covers them")).to_be_visible()
    press(page, "Confirm")
    expect(page.get_by_text("no check or receipt covers them")).to_be_hidden()
    assert bench.settled()["type"] == "completed"


def test_a_failure_quotes_its_log_without_the_file_in_the_data_folder(bench, studio):
    fails = {"type": "command", "run": [sys.executable, "-Sc", "raise SystemExit('Too ' + 'few.')"]}
    bench.start(seq(gate(fails, fail=goto("gate", 0, "help"))), floatingNodes=[task("help")])
    bench.settled()
    bench.ok("help")
    expect(studio.open(project="p").locator(".run-decision")).to_contain_text("Its log ends: Too few.")
