"""The bar of agents and the conversation, with the built-in agent on a stand-in model."""

import re
import sys

import pytest
from playwright.sync_api import expect

from agent.rig import DONE, role, write
from agent.stand_in_models import Stall, StandInModel, Use
from support import PERSON, eventually, par, seq, task

pytestmark = pytest.mark.slow

SCRIPT = '<img src="x" onerror="window.ran = 1">'
HOLD_ROUTING = """() => {
    const real = fetch, held = new Promise((resolve) => (window.release = resolve));
    window.fetch = async (path, init) => (path === "api/route" && await held, real(path, init));
}"""
ROLES = {
    "dev": role(description="Fixes bugs and writes code.", askFirst="[write_file]"),
    "clerk": role("You keep the books.", description="Sorts invoices.", tools="[read_file]", workflow="month-end"),
}


@pytest.fixture
def model(bench):
    bench.source.mkdir()
    with StandInModel() as model:
        yield model.install(bench.data)


def agent(page, name):
    return page.get_by_role("toolbar", name="Agents").get_by_role("button", name=name)


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def test_the_bar_shows_each_status_and_takes_every_gesture_and_its_key(bench, studio):
    bench.pack(task("close", role="dev"), name="month-end")
    bench.start(seq("code", task("books", role="clerk")), roles=ROLES)
    page = studio.open()
    bar, dialog = page.get_by_role("toolbar", name="Agents"), page.get_by_role("dialog")
    expect(agent(page, "dev")).to_have_accessible_name("dev Ready")
    expect(agent(page, "clerk")).to_have_accessible_name("clerk Idle")
    dispatch = bench.dispatch("code")
    expect(agent(page, "dev")).to_have_accessible_name("dev Running")

    agent(page, "clerk").click(delay=700)
    expect(dialog).to_have_accessible_name("Tools of clerk")
    expect(dialog.get_by_role("button", name="workspace.")).to_have_text([re.compile("workspace.read_file")])
    expect(agent(page, "clerk")).to_have_attribute("aria-pressed", "false")
    assert studio.violations() == []
    page.keyboard.press("Escape")
    agent(page, "clerk").click()
    expect(page.get_by_text("To clerk")).to_be_visible()

    page.keyboard.down("Control")
    page.mouse.wheel(0, 400)
    page.keyboard.up("Control")
    expect(bar).to_have_css("opacity", "0.6")
    box, touch = bar.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for type, gap in (("touchStart", 40), ("touchMove", 100), ("touchEnd", 0)):
        points = [{"id": side + 1, "x": x + side * gap / 2, "y": y} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": type, "touchPoints": points})
    expect(bar).to_have_css("opacity", "0.8")
    page.reload()
    expect(bar).to_have_css("opacity", "0.8")

    expect(agent(page, "dev")).to_be_visible()
    for key in ("b", "+", "+", "+", "-"):
        page.keyboard.press(key)
    expect(bar).to_have_css("opacity", "0.9")
    for key in ("End", "ArrowLeft", "Enter", "t"):
        page.keyboard.press(key)
    expect(agent(page, "dev")).to_have_attribute("aria-pressed", "true")
    expect(dialog.get_by_role("button", name="workspace.write_file")).to_be_visible()
    page.keyboard.press("Escape")

    # An open run is never displaced unasked.
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Shift+Enter")
    expect(dialog.get_by_label("Workflow")).to_have_value("month-end")
    page.keyboard.press("Escape")
    bench.report(dispatch)
    bench.ok("books", role="clerk")
    expect(page.get_by_role("button", name="Completed iter-1")).to_be_visible()
    page.get_by_label("Message", exact=True).fill("Close March.")
    page.reload()
    agent(page, "clerk").dblclick()
    expect(dialog.get_by_label("Request")).to_have_value("Close March.")
    dialog.get_by_role("button", name="Start").click()
    eventually(lambda: bench.status()["context"] == "iter-2")
    assert bench.ready() == ["close"]


def test_auto_minds_neither_a_later_click_nor_a_role_that_is_gone(bench, studio, model):
    bench.init("code", roles=ROLES)
    model.then("Sorted.", "Hello.")
    page = studio.open(project="p")
    page.evaluate(HOLD_ROUTING)
    say(page, "Sort the invoices")
    agent(page, "dev").click()
    page.evaluate("release()")
    expect(page.get_by_role("log")).to_contain_text("Sorted.")
    assert "You keep the books." in str(model.requests[0].body)
    agent(page, "Auto").click()
    (bench.data / ".workflows/flow/roles/clerk.md").unlink()
    say(page, "Good morning")
    expect(page.get_by_role("log")).to_contain_text("Hello.")
    assert "You keep the books." not in str(model.requests[1].body)


def test_a_message_is_routed_and_its_reply_streams_with_its_tool_calls(bench, studio, model):
    bench.init("code", roles=ROLES)
    (bench.source / "march.txt").write_text("Three invoices.")
    plan = Use("update_plan", {"steps": [{"title": "Read", "status": "done"}, {"title": "Sum", "status": "active"}]})
    model.then(["I will look.", Use("read_file", {"path": "march.txt"})], Stall(f"There are **three** {SCRIPT}"))
    page = studio.open(project="p")
    log = page.get_by_role("log")
    say(page, "Sort the invoices")
    # The reply has not ended, and never will.
    expect(log).to_contain_text(f"There are three {SCRIPT}")
    log.get_by_text("workspace.read_file").click()
    expect(log).to_contain_text("Three invoices.")
    expect(agent(page, "clerk")).to_have_accessible_name("clerk Running")
    assert "You keep the books." in str(model.requests[0].body) and page.evaluate("window.ran") is None
    assert studio.violations() == []
    page.get_by_role("button", name="Stop", exact=True).click()
    assert model.hung_up.wait(20)

    model.then(Use("ask_human", {"question": "Which month?"}), "March it is.")
    log.get_by_role("button", name="Carry on").click()
    expect(log).to_contain_text("Which month?")
    say(page, "March, bugs and all")
    expect(log).to_contain_text("March it is.")
    expect(log.get_by_text("March, bugs and all", exact=True)).to_be_visible()

    model.then(plan, write("fix.py"), write("more.py"), "Fixed.")
    page.get_by_label("Message", exact=True).fill("Fix the crash")
    expect(page.get_by_text("New chat with dev")).to_be_visible()
    page.keyboard.press("Enter")
    expect(log).to_contain_text("It asks to call workspace.write_file")
    expect(log).not_to_contain_text("March")
    expect(log.get_by_role("list", name="Plan")).to_have_text("ReadSum")
    expect(agent(page, "dev")).to_have_accessible_name("dev Waiting for you")
    assert studio.violations() == []
    log.get_by_role("button", name="Edit").click()
    page.get_by_label("Arguments").fill('{"path": "mended.py", "content": "y"}')
    page.get_by_role("button", name="Confirm as edited").click()
    expect(log.get_by_role("definition").first).to_have_text("more.py")
    expect(log.get_by_role("button", name="Decline")).to_be_visible()
    # Settled elsewhere, the chat goes on by itself.
    bench.person("request_confirm", request_id="request-2", confirmed=False)
    expect(log).to_contain_text("Fixed.")
    assert sorted(path.name for path in bench.source.iterdir()) == ["march.txt", "mended.py"]

    page.reload()
    agent(page, "clerk").click()
    expect(log).to_contain_text("March it is.")


def test_a_driven_task_is_followed_and_its_question_is_answered(bench, studio, model):
    bench.start(par("code"), roles=ROLES)
    model.then(["Let me ask.", Use("ask_human", {"question": f"Tabs or {SCRIPT}?"})], ["Tabs, then.", DONE])
    page = studio.open()
    expect(page.get_by_text("Talk to the agents")).to_be_visible()
    with bench.engine.drive("p", agents={"*": {"agent": "builtin"}}):
        expect(page.get_by_role("log")).to_contain_text("Let me ask.")
        expect(page.get_by_role("heading", name="dev asks")).to_be_visible()
        expect(agent(page, "dev")).to_have_accessible_name("dev Waiting for you")
        assert studio.violations() == []
        page.get_by_label("Answer to question-1").fill("Tabs.")
        page.keyboard.press("Enter")
        expect(page.get_by_role("log")).to_contain_text("Tabs, then.")
        eventually(lambda: bench.status()["status"] == "completed")
    assert "Tabs." in model.requests[1].last and page.evaluate("window.ran") is None


def test_a_message_that_cannot_be_sent_is_not_lost_and_the_way_on_is_told(bench, studio, monkeypatch):
    bench.init("code")
    page = studio.open(project="p")
    expect(page.get_by_text("No model is set up")).to_be_visible()
    say(page, "Hello")
    expect(page.get_by_role("log").get_by_role("alert")).to_contain_text("stretto model set")
    expect(page.get_by_label("Message", exact=True)).to_have_value("Hello")
    page.get_by_role("button", name="Set up a model").click()
    expect(page.get_by_role("button", name="Add a profile")).to_be_visible()

    # As if the extra were not installed.
    monkeypatch.setitem(sys.modules, "stretto_agent.models.completing", None)
    bench.engine.call("model_set", {"name": "m", "model": "m", "base_url": "http://127.0.0.1:9"}, caller=PERSON)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("log").get_by_role("alert")).to_contain_text('pip install ".[agent]"')
