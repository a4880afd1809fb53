import re

import pytest
from playwright.sync_api import expect

from stretto_hookspecs import Adapter, AgentResult, Usage, hookimpl
from studio.harness import node, press, serving, submit
from studio.scene import stage
from support import Bench, approved, gate, goto, loop, seq, task

pytestmark = pytest.mark.slow


def test_it_follows_rounds_retries_questions_and_the_cause_of_a_failed_gate(bench, studio):
    review = gate(approved("plan"), fail=goto("write", 2))
    bench.start(seq(task("write", outputs=["plan"]), review, loop(3, "polish")), artifacts={"plan": {"review": True}})
    page = studio.open()
    expect(node(page, "write")).to_contain_text("Ready")
    bench.ok("write", plan="One.")
    expect(node(page, "gate")).to_contain_text("Waiting for you")
    bench.reject("plan", "Too short.")
    expect(node(page, "gate")).to_contain_text("was rejected: Too short.")
    expect(node(page, "write").get_by_role("img", name="Retried once")).to_be_visible()
    bench.ok("write", plan="One, two.")
    bench.approve("plan")
    bench.ok("polish")
    expect(node(page, "loop")).to_contain_text("round 2 of 3")
    dispatch = bench.dispatch("polish")
    expect(node(page, "polish")).to_contain_text("Running")
    bench.report(dispatch, "running", question="How shiny?")
    expect(node(page, "polish")).to_contain_text("Waiting for you")


def test_it_tells_what_was_verified_and_shows_a_nodes_details(bench, studio):
    stage(bench)
    page = studio.open()
    expect(node(page, "Requirements review")).to_contain_text("Approved")
    expect(node(page, "Build the payment flow")).to_contain_text("Reported")
    expect(node(page, "Test suite")).to_contain_text("Verified")
    expect(page.get_by_role("img", name="2 of 4 steps checked")).to_be_visible()
    details = page.get_by_role("complementary")
    node(page, "Test suite").click()
    expect(details).to_contain_text("2 passed")
    page.keyboard.press("ArrowUp")
    expect(details).to_contain_text("You write small, tested changes.")
    expect(details).to_contain_text("FAILED test_an_expired_card_is_refused")
    assert studio.violations() == []
    press(details, "note")
    expect(page.get_by_role("dialog")).to_contain_text("An expired card is refused.")
    page.keyboard.press("Escape")
    studio.use_chinese()
    expect(node(page, "Test suite")).to_contain_text("已验证")


class StandIn(Adapter):
    name = "stand-in"

    def launch(self, request):
        return AgentResult(log="I did it.", usage=Usage(input_tokens=1200, output_tokens=300, cost_usd=0.25))

    @hookimpl
    def stretto_adapters(self):
        return [self]


def test_a_run_is_driven_and_stopped_and_its_cost_is_shown(bench, studio):
    with Bench(bench.data.parent / "other", [StandIn()]) as other, serving(other.engine) as studio.url:
        root = seq(task("one"), gate(approved("plan")), "two")
        other.start(root, artifacts={"plan": {"review": True}})
        other.write("plan", "A plan.")
        page = studio.open()
        press(page, "Drive")
        page.get_by_role("dialog").get_by_label("Agent", exact=True).select_option("stand-in")
        page.get_by_label("Budget in US dollars").fill("5")
        submit(page, "Drive")
        expect(page.get_by_text("$0.25 / $5.00")).to_be_visible()
        node(page, "one").click()
        expect(page.get_by_role("complementary")).to_contain_text(re.compile(r"\$0.25.*1.2K in · 300 out.*I did it."))
        press(page, "Stop")
        expect(page.get_by_role("button", name="Drive")).to_be_visible()
        other.approve("plan")
        expect(node(page, "two")).to_contain_text("Ready")


def test_it_shows_the_past_and_rewinds_to_a_node(bench, studio):
    bench.start(seq("one", "two"))
    bench.dispatch("one")
    then = bench.events()[-1]["seq"]
    bench.ok("one")
    bench.ok("two")
    page = studio.open(project="p", at=then)
    expect(node(page, "one")).to_contain_text("Running")
    expect(node(page, "two")).to_contain_text("Pending")
    page.keyboard.press("[")
    expect(node(page, "one")).to_contain_text("Ready")
    node(page, "two").click()
    press(page, "Rewind to here")
    page.get_by_label("What should be different").fill("Use SQLite.")
    assert studio.violations() == []
    submit(page, "Rewind")
    expect(node(page, "two")).to_contain_text("Ready")
    expect(node(page, "one")).to_contain_text("Reported")
    assert "Use SQLite." in bench.dispatch("two")["prompt"]
    studio.open(project="p", at=1)
    expect(page.get_by_text("The run had not started at event 1.")).to_be_visible()
    press(page, "Back to now")
    expect(node(page, "two")).to_contain_text("Running")


def test_a_person_decides_pauses_and_aborts_and_the_light_follows(bench, studio):
    bench.start(seq(task("flaky", onFailed=goto("flaky", 0, "help")), "last"), floatingNodes=[task("help")])
    bench.fail("flaky")
    bench.ok("help")
    page = studio.open()
    light = page.get_by_role("status", name="Status light")
    expect(light).to_have_text("Waiting")
    expect(page.locator(".glow i")).to_have_attribute("data-edge", "left")
    press(page, "Skip")
    submit(page, "Skip")
    expect(node(page, "flaky")).to_contain_text("Waived")
    glow = page.locator(".glow i")
    expect(glow).to_have_css("animation-duration", "1.5s")
    page.emulate_media(reduced_motion="reduce")
    expect(glow).to_have_css("animation-name", "none")
    bench.fail("last")
    expect(page).to_have_title("(1) Error · p · Stretto")
    expect(glow).to_have_count(4)
    expect(page.locator("link[rel=icon]")).to_have_attribute("href", re.compile("FF1744"))
    press(page, "Retry")
    press(page, "Pause: start nothing new")
    expect(light).to_have_text("Waiting")
    press(page, "Resume")
    expect(light).to_have_text("Running")
    press(page, "Abort the run")
    submit(page, "Abort")
    expect(light).to_have_text("Idle")
    assert {event["caller"].get("channel") for event in bench.events("run.paused", "run.resumed")} == {"studio"}


def test_a_project_an_iteration_and_a_patch_are_started_and_told_apart(bench, studio):
    bench.pack(seq("build"), patchRoot=seq("mend", id="patch"))
    page = studio.open()
    expect(page.get_by_text("Welcome to Stretto")).to_be_visible()
    assert studio.violations() == []
    press(page, "Add a project")
    page.get_by_label("Folder").fill(str(bench.source / "p"))
    page.get_by_role("dialog").get_by_label("Workflow").select_option("flow")
    press(page.get_by_role("dialog"), "Add a project")
    expect(page.get_by_role("alert")).to_contain_text("There is no folder")
    page.get_by_label("Make this folder").check()
    submit(page, "Add a project")
    press(page, "Start a run")
    press(page.get_by_role("dialog"), "Start")
    expect(page.get_by_role("alert")).to_contain_text("Say what the run is to do")
    page.get_by_label("Request").fill("Build it.")
    for _ in range(2):
        page.keyboard.press("Escape")
    expect(page.get_by_label("Request")).to_have_value("Build it.")
    submit(page, "Start")
    bench.ok("build")
    expect(node(page, "build")).to_contain_text("Reported")
    press(page, "New run")
    page.get_by_role("tab", name="Patch").click()
    page.get_by_label("Request").fill("Mend the typo.")
    submit(page, "Start")
    expect(node(page, "mend")).to_contain_text("Ready")
    page.get_by_role("button", name="iter-1").click()
    expect(node(page, "build")).to_be_visible()
    page.go_back()
    expect(node(page, "mend")).to_be_visible()

    # An iteration that a later one has replaced cannot go back.
    bench.ok("mend")
    bench.call("iteration_start")
    page.get_by_role("button", name="iter-1").click()
    node(page, "build").click()
    expect(page.get_by_text("Attempts")).to_be_visible()
    expect(page.get_by_role("button", name="Rewind to here")).to_have_count(0)


def test_a_long_run_draws_only_what_is_in_view_which_follows_the_work_and_the_minimap(bench, studio):
    bench.start(seq(*(f"step-{number}" for number in range(999))))
    # A glide that is under way would make it a matter of timing what is in view.
    studio.page.emulate_media(reduced_motion="reduce")
    page = studio.open()
    expect(node(page, "step-0")).to_be_visible()
    assert page.locator(".node").count() < 40
    for number in range(20):
        bench.ok(f"step-{number}")
    expect(node(page, "step-20")).to_be_in_viewport()
    minimap = page.get_by_role("img", name="Minimap")
    minimap.click(position={"x": 66, "y": 86})
    expect(node(page, "step-998")).to_be_visible()
    press(page, "Show all (F)")
    expect(page.locator(".wires .silhouette").first).to_be_attached()


def test_markup_from_an_agent_stays_text(bench, studio):
    markup = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
    bench.init(seq(task("a", name=markup, brief=markup, outputs=["page"])), artifacts={"page": {}})
    bench.call("iteration_start", request=markup)
    dispatch = bench.dispatch("a")
    bench.write("page", markup)
    bench.report(dispatch, "failed", note=markup)
    page = studio.open(project="p")
    page.locator('[data-key="a"]').click()
    press(page.get_by_role("complementary"), "page")
    expect(page.get_by_role("dialog")).to_contain_text(markup)
    expect(page.locator(".node-title").last).to_have_text(markup)
    expect(page.locator("#root img, #root script")).to_have_count(0)
    expect(page).to_have_title("(1) Error · p · Stretto")
