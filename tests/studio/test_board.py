"""The board of all runs, and the browser's notifications."""

import sys

import pytest
from playwright.sync_api import expect

from studio.harness import press, submit
from support import Bench, approved, eventually, gate, git, goto, seq, task

pytestmark = pytest.mark.slow

# A stand-in for the browser's own, which a headless one does not show.
NOTIFICATIONS = """window.told = [];
window.Notification = class {
    static permission = "granted";
    static requestPermission = async () => "granted";
    constructor(title, {body}) { told.push([title, body].join(" | ")); }
}"""


class Other(Bench):
    """Another project of a bench's engine, in a repository of its own."""

    def __init__(self, bench, name, root, **keys):
        self.engine, self.data, self.name, self.source = bench.engine, bench.data, name, bench.source / name
        self.source.mkdir(parents=True)
        owner = (["config", "user.name", "Owner"], ["config", "user.email", "owner@example.invalid"])
        for words in (["init"], *owner, ["commit", "--allow-empty", "-m", "Start"]):
            git(self.source, *words)
        self.pack(root, name=name, **keys)
        self.call("project_init", project_dir=str(self.source), workflow=name)
        self.call("iteration_start", request=f"Build the {name}.")

    def call(self, operation, caller=None, **arguments):
        return super().call(operation, caller, **{"project_name": self.name, **arguments})

    def finish(self, dispatch=None):
        dispatch = dispatch or self.dispatch("build")
        (self.source / "app.py").write_text("print('hello')\n")
        self.report(dispatch)
        assert self.settled()["type"] == "completed"


def three_projects(bench):
    """They wait for a review, an answer and a decision."""
    end = gate({"type": "command", "run": [sys.executable, "-Sc", "pass"]}, id="check")
    written = task("write", outputs=["prd"])
    shop = Other(
        bench, "shop", seq(written, gate(approved("prd")), "build", end), artifacts={"prd": {}}, patchRoot=seq("mend")
    )
    shop.ok("write", prd="# Cards")
    blog = Other(bench, "blog", seq("build", end))
    blog.asking = blog.dispatch("build")
    blog.report(blog.asking, "running", question="Which colour?")
    stuck = task("build", onFailed=goto("build", 0, "help"))
    wiki = Other(bench, "wiki", seq(stuck, end), floatingNodes=[task("help")])
    wiki.fail("build", "The disk is full.")
    wiki.report(wiki.dispatch("help"), note="Free some space, then retry.")
    return shop, blog, wiki


def test_three_projects_go_from_waiting_to_committed_code(bench, studio):
    shop, blog, wiki = three_projects(bench)
    shop.call("patch_start", description="Mend a typo.")
    page = studio.open(view=None)

    def cards(column):
        return page.get_by_role("region", name=column).get_by_role("listitem")

    def back():
        page.get_by_role("button", name="Board").click()

    expect(cards("Needs you")).to_contain_text(["Review prd", "Question Which colour?", "The disk is full."])
    expect(cards("Working")).to_contain_text(["Mend a typo."])
    expect(page).to_have_title("(3) Waiting · Stretto")
    expect(page.get_by_role("navigation").get_by_role("img", name="Waiting for you")).to_have_count(4)
    assert studio.violations() == []

    # The patch hides nothing, even in a window too narrow for the list.
    page.set_viewport_size({"width": 420, "height": 800})
    cards("Working").get_by_role("button").click()
    expect(page.get_by_role("button", name="Board: 3 waiting for you")).to_be_visible()
    expect(page).to_have_title("(3) Waiting · shop · Stretto")
    assert page.get_by_text("iter-1 · Review · prd").bounding_box()["height"] < 40
    shop.person("run_abort", context="patch-1")
    press(page, "Open")
    press(page, "Approve")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    back()
    page.get_by_role("button", name="Question").click()
    page.get_by_label("Answer to question-1").fill("Green.")
    page.keyboard.press("Enter")
    page.set_viewport_size({"width": 1440, "height": 900})
    expect(page).to_have_title("(1) Waiting · blog · Stretto")
    back()
    page.get_by_role("button", name="Decision").click()
    press(page, "Retry")
    submit(page, "Retry")
    back()
    expect(cards("Working")).to_have_count(3)
    expect(page).to_have_title("Running · Stretto")

    for project, dispatch in ((shop, None), (blog, blog.asking), (wiki, None)):
        project.finish(dispatch)
    expect(cards("Ready to ship")).to_contain_text(["wiki", "blog", "shop"])
    assert studio.violations() == []
    for words in (["add", "."], ["commit", "-m", "By hand"]):
        git(wiki.source, *words)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(cards("Ready to ship")).to_have_count(2)
    for project in (shop, blog):
        press(cards("Ready to ship").filter(has_text=project.name), "See and ship")
        expect(page.get_by_role("heading", name="app.py")).to_be_visible()
        press(page, "Ship")
        expect(page.get_by_role("dialog")).to_contain_text("app.py (added)")
        press(page.get_by_role("dialog"), "Commit")
        expect(page.get_by_role("dialog")).to_contain_text("It is commit")
        assert "app.py" in git(project.source, "show", "--name-only")
        page.reload()
        back()
    expect(cards("Done")).to_contain_text(["wiki", "blog", "shop", "Mend a typo."])


def test_of_two_tabs_one_notifies_once_the_person_has_asked(bench, studio):
    bench.start(seq("one", "two"))
    studio.page.context.add_init_script(NOTIFICATIONS)
    first, second = studio.open(view=None), studio.page.context.new_page()
    second.goto(f"{studio.url}/?token={studio.token}")
    bench.report(dispatch := bench.dispatch("one"), "running", question="Is this too early?")
    for tab in (first, second):
        expect(tab.get_by_role("button", name="Is this too early?")).to_be_visible()
    press(first, "Notify me")
    expect(second.get_by_role("button", name="Notify me")).to_have_attribute("aria-pressed", "true")

    def told(tabs, count):
        return eventually(
            lambda: len(found := [one for tab in tabs for one in tab.evaluate("told")]) >= count and found
        )

    bench.person("question_answer", question_id="question-1", answer="Yes.")
    bench.report(dispatch, "running", question="What is the password?")
    for tab in (first, second):
        expect(tab.get_by_role("button", name="What is the password?")).to_be_visible()
    assert told((first, second), 1) == ["p iter-1 needs you | Question"]

    # The other takes over, and does not repeat it.
    lead, other = (first, second) if first.evaluate("told") else (second, first)
    lead.goto("about:blank")
    bench.person("question_answer", question_id="question-2", answer="No.")
    bench.report(dispatch, "running", question="And now?")
    assert told([other], 1) == ["p iter-1 needs you | Question"]
    bench.person("question_answer", question_id="question-3", answer="No.")
    bench.report(dispatch, "failed", note="It broke.")
    expect(other.get_by_role("button", name="The run has failed")).to_be_visible()
    assert told([other], 2)[1:] == ["p iter-1 has failed | "]
