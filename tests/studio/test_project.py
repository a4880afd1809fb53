"""A project is set up, decided on, moved and removed with no terminal."""

import shlex
import shutil
import sys

import pytest
from playwright.sync_api import expect

from studio.harness import node, press, submit
from support import eventually, gate, git, goto, seq, task

pytestmark = pytest.mark.slow


def test_from_a_missing_command_through_a_decision_to_the_projects_removal(bench, studio, tmp_path):
    root = seq("build", gate({"type": "tests"}, fail=goto("build", 0, "help")))
    bench.init(root, floatingNodes=[task("help")])
    test = bench.source / "test_sum.py"
    test.write_text("def test_sum(): assert 1 + 1 == 2\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(bench.source, *words)
    page = studio.open()
    dialog = page.get_by_role("dialog").last
    press(page, "Start a run")
    press(page, "Set it")
    dialog.get_by_label("Command line").fill("make && make test")
    press(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("needs a shell")
    argv = [sys.executable, "-Bm", "pytest", "-k", "sum or total"]
    dialog.get_by_label("Command line").fill(shlex.join(argv))
    assert studio.violations() == []
    press(dialog, "Save")
    expect(page.get_by_text("the project has none")).to_have_count(0)
    assert bench.call("config_get")["overrides"]["commands"] == {"test": argv}
    page.get_by_label("Request").fill("Add the total.")
    submit(page, "Start")

    eventually(lambda: bench.ready() == ["build"], 120)
    dispatch = bench.dispatch("build")
    (total := bench.source / "test_total.py").write_text("def test_total(): assert 2 + 2 == 5\n")
    bench.report(dispatch)
    eventually(lambda: bench.ready() == ["help"], 120)
    bench.report(bench.dispatch("help"), note="The test expects the wrong total.")
    decision = page.locator(".notice", has=page.get_by_role("button", name="Skip"))
    for text in ("test_total.py::test_total", "The test expects the wrong total."):
        expect(decision).to_contain_text(text)
    assert studio.violations() == []
    press(decision, "Retry")
    submit(page, "Retry")
    dispatch = bench.dispatch("build")
    total.write_text("def test_total(): assert 2 + 2 == 4\n")
    bench.report(dispatch)
    eventually(lambda: bench.next()["type"] == "completed", 120)
    expect(node(page, "gate")).to_contain_text("Verified")
    test.write_text("def test_sum(): assert 1 + 2 == 3\n")
    page.reload()
    expect(node(page, "gate")).to_contain_text("Code changed")

    moved = shutil.move(bench.source, tmp_path / "moved")
    press(page, "Folder and commands")
    press(page, "Change")
    dialog.get_by_label("Folder").fill(str(moved))
    submit(page, "Save")
    page.reload()
    press(page, "Edit test")
    dialog.get_by_label("Timeout").fill("90")
    submit(page, "Save")
    press(page, "Try test")
    expect(page.get_by_text("2 passed, 0 failed.")).to_be_visible()
    command = bench.call("config_get")["inForce"]["commands"]["test"]
    assert (command["argv"], command["folder"], command["timeout"]) == (argv, str(moved), 90)
    assert studio.violations() == []
    press(page, "Remove project")
    submit(page, "Remove")
    expect(page.get_by_text("Welcome to Stretto")).to_be_visible()
    bench.call("project_init", project_dir=str(moved))
    assert bench.status()["contexts"] == {"iter-1": "completed"}


def test_a_run_starts_with_the_values_given_for_its_workflows_parameters(bench, studio):
    params = {
        "area": {"description": "The part of the shop"},
        "rounds": {"type": "integer", "default": 2},
        "share": {"type": "number", "default": 0.5},
        "quick": {"type": "boolean", "default": True, "description": "Leave out the slow tests"},
        "loud": {"type": "boolean"},
        "pages": {"type": "array", "default": ["cart"]},
    }
    bench.init(seq("build"), params=params)
    bench.person("config_set", key="params.rounds", value=3)
    page = studio.open()
    press(page, "Start a run")
    page.get_by_label("Request").fill("Add the total.")
    expect(page.get_by_label("area")).to_have_accessible_description("The part of the shop")
    expect(page.get_by_label("rounds")).to_have_attribute("placeholder", "3")
    expect(page.locator("input:invalid")).to_have_accessible_name("area")
    page.get_by_label("area").fill("Checkout")
    page.get_by_label("share").fill("0.25")
    page.get_by_label("quick").uncheck()
    page.get_by_label("pages").fill("cart\npay")
    submit(page, "Start")
    wanted = {"area": "Checkout", "rounds": 3, "share": 0.25, "quick": False, "loud": False, "pages": ["cart", "pay"]}
    assert bench.events("run.started")[0]["data"]["params"] == wanted
