"""From an empty data folder to a finished run, through `stretto studio` and with nothing but the browser."""

import shlex
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

from studio.harness import Studio, command, drag, node, piece, press, submit

pytestmark = pytest.mark.slow

# It starts when the test lets it, and heeds a reviewer's comment if its prompt has one.
STAND_IN_AGENT = """\
import os, sys, time
while not os.path.exists("go"):
    time.sleep(0.05)
os.remove("go")
print("# Plan\\n\\nShip it" + (" on Friday." if "Name the day." in sys.stdin.read() else "."))
"""


@pytest.fixture
def tab(browser, bundle, monkeypatch):
    monkeypatch.setenv("STRETTO_STUDIO_BUNDLE", bundle)
    with command("--no-open", "--port", "0") as (_, url, token), closing(Studio(browser, url, token)) as tab:
        yield tab
    assert tab.faults == []


def draw_a_reviewed_task(page):
    press(page, "New workflow")
    page.get_by_label("Name").fill("release")
    submit(page, "Create")
    drag(page, piece(page, "Task"), page.get_by_text("Drag a node here"))
    press(page, "New artifact")
    page.get_by_role("dialog").get_by_label("Id", exact=True).fill("plan")
    page.get_by_label("A person must approve it").check()
    submit(page, "Add")
    drag(page, piece(page, "Gate"), node(page, "task-1"), at=(0.5, 1.3))
    page.get_by_label("Go back to").select_option("task-1")
    expect(page.get_by_role("button", name="No problems")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_role("button", name="Saved")).to_be_visible()


def run_it(page, folder, program):
    press(page, "Run")
    folder.mkdir()
    page.get_by_label("Folder").fill(str(folder))
    press(page.get_by_role("dialog"), "Add a project")
    page.get_by_label("Request").fill("Plan the release.")
    page.get_by_role("dialog").get_by_label("Agent", exact=True).select_option("command")
    page.get_by_label("Program").fill(program)
    submit(page, "Start")


def use_the_bar(page):
    bar = page.get_by_role("toolbar", name="Agents")
    developer = bar.get_by_role("button", name="developer")
    developer.click()
    expect(developer).to_have_attribute("aria-pressed", "true")
    page.mouse.down()
    expect(page.get_by_role("dialog")).to_contain_text("developer")
    page.mouse.up()
    page.keyboard.press("Escape")
    developer.hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, 300)
    page.keyboard.up("Control")
    expect(bar).to_have_css("opacity", "0.7")
    page.get_by_role("complementary").get_by_role("textbox").fill("Plan the next one.")
    developer.dblclick()
    expect(page.get_by_role("dialog").get_by_label("Workflow")).to_have_value("release")
    submit(page, "Start")
    expect(page.get_by_role("main").get_by_role("heading", name="iter-2")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("Plan the next one.")


def test_a_workflow_is_drawn_run_and_reviewed(tab, tmp_path):
    page = tab.open()
    light = page.get_by_role("status", name="Status light")
    expect(light).to_have_text("Idle")
    draw_a_reviewed_task(page)
    assert "fail: {goto: task-1, maxRetries: 2}" in (tmp_path / "data/.workflows/release/workflow.yaml").read_text()
    assert tab.violations() == []

    (tmp_path / "agent.py").write_text(STAND_IN_AGENT)
    run_it(page, tmp_path / "shop", shlex.join([sys.executable, str(tmp_path / "agent.py")]))
    expect(node(page, "task-1")).to_contain_text("Running")
    expect(light).to_have_text("Running")
    (tmp_path / "shop/go").touch()
    expect(light).to_have_text("Waiting")
    assert tab.violations() == []

    press(page, "Review")
    expect(page.get_by_text("Ship it.")).to_be_visible()
    assert tab.violations() == []
    page.get_by_label("Overall comment").fill("Name the day.")
    press(page, "Reject")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    (tmp_path / "shop/go").touch()
    expect(page.get_by_role("main")).to_contain_text("on Friday")
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    page.keyboard.press("Alt+a")
    expect(light).to_have_text("Success")
    expect(page.locator('.glow[data-effect="wave"] i')).to_have_count(4)
    page.get_by_role("tab", name="Canvas").click()
    expect(node(page, "gate-1")).to_contain_text("Approved")

    use_the_bar(page)
    expect(node(page, "task-1")).to_contain_text("Running")
