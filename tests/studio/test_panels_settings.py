"""The settings, the tools by server, and what is shown in place of a plugin that is absent."""

import json
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from agent.rig import role
from mcp_client.stand_in_site import Site
from support import Bench, eventually, task

pytestmark = pytest.mark.slow

STAND_IN = str(Path(__file__).parents[1] / "mcp_client" / "stand_in_server.py")


def save(page):
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_server_is_added_connected_and_called(bench, studio):
    bench.init("one")
    bench.source.mkdir(exist_ok=True)
    (bench.source / "a.txt").write_text("<script>window.ran = 1</script>")
    file = bench.data / "mcp.json"
    file.write_text(json.dumps({"mcpServers": {"broken": {"command": sys.executable, "args": ["-c", "exit(3)"]}}}))
    page = studio.open()
    tools, dialog = page.get_by_role("navigation"), page.get_by_role("dialog")
    tools.get_by_role("button", name="workspace").click()
    tools.get_by_role("button", name="read_file").click()
    dialog.get_by_label("path").fill("a.txt")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("region", name="Result")).to_contain_text("<script>window.ran = 1</script>")
    assert studio.violations() == []
    page.keyboard.press("Escape")
    tools.get_by_role("button", name="workspace").click()

    tools.get_by_role("button", name="Add an MCP server").click()
    page.get_by_role("button", name="Add a server").click()
    dialog.get_by_label("Name").fill("broken")
    dialog.get_by_label("Program").fill(sys.executable)
    dialog.get_by_label("Arguments").fill(f"-S\n{STAND_IN}")
    dialog.get_by_label("Environment").fill('{"API_KEY": "a-dummy-secret"}')
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("There is already one named")
    dialog.get_by_label("Name").fill("desk")
    save(page)
    tools.get_by_role("button", name="desk Not started").click()
    expect(tools.get_by_role("button", name="desk Connected")).to_be_visible()
    tools.get_by_role("button", name="look").click()
    dialog.get_by_label("Arguments").fill('{"result": {"content": [{"type": "text", "text": "Seen."}]}}')
    dialog.get_by_role("button", name="Call").click()
    expect(dialog.get_by_role("region", name="Result")).to_contain_text("Seen.")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Connect", exact=True).click()
    expect(tools.get_by_role("button", name="broken Failed")).to_be_visible()
    assert studio.violations() == []

    page.get_by_role("button", name="Edit desk").click()
    assert "a-dummy-secret" not in dialog.get_by_label("Environment").input_value()
    dialog.get_by_label("Disabled").check()
    assert studio.violations() == []
    save(page)
    page.get_by_role("button", name="Remove broken").click()
    dialog.get_by_role("button", name="Remove").click()
    expect(tools.get_by_role("button", name="broken")).to_be_hidden()
    desk = {"command": sys.executable, "args": ["-S", STAND_IN], "env": {"API_KEY": "a-dummy-secret"}, "disabled": True}
    assert json.loads(file.read_text())["mcpServers"] == {"desk": desk}


def test_a_server_that_needs_a_login(bench, studio):
    page = studio.open(view="settings", item="servers")
    with Site() as site:
        site.gate = ("Authorization", set())
        page.get_by_role("button", name="Add a server").click()
        page.get_by_label("Name").fill("remote")
        page.get_by_role("tab", name="An address").click()
        page.get_by_label("URL").fill(site.url)
        page.get_by_label("OAuth").fill("true")
        save(page)
        page.get_by_role("button", name="Log in").click()
        urlopen(page.get_by_role("link", name="Open the page").get_attribute("href")).close()
        eventually(lambda: bench.engine.call("tool_call", {"tool": "remote.look"})["success"])
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Log out").click()
        eventually(lambda: not site.refresh_tokens)


def test_profiles_skills_and_role_bindings(bench, studio):
    bench.init("one", roles={"dev": role(description="Writes code.", capabilities="[{id: search}]")})
    skill = bench.data / "skills" / "tidy" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Sorts the <b>imports</b>.\n---\nSort them.")
    page = studio.open(view="settings")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Add a profile").click()
    dialog.get_by_label("Name").fill("local")
    dialog.get_by_label("Model").fill("small")
    dialog.get_by_label("Variable that holds the key").fill("sk-pasted-by-mistake")
    dialog.get_by_label("Sampling settings").fill('{"temperature": 0.2, "seed": 1}')
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("not the key itself")
    dialog.get_by_label("Variable that holds the key").fill("")
    save(page)
    expect(page.get_by_text("OPENAI_API_KEY is not set")).to_be_visible()
    assert studio.violations() == []
    # The maker's key, which the profile only defaulted to, must not follow it to another endpoint.
    page.get_by_role("button", name="Edit local").click()
    dialog.get_by_label("Base URL").fill("http://127.0.0.1:9/v1")
    expect(dialog.get_by_label("Variable that holds the key")).to_have_value("")
    dialog.get_by_label("Sampling settings").fill('{"seed": 2}')
    assert studio.violations() == []
    save(page)
    assert json.loads((bench.data / "models.json").read_text())["models"] == {
        "local": {"api": "openai", "model": "small", "baseUrl": "http://127.0.0.1:9/v1", "settings": {"seed": 2}}
    }

    page.get_by_role("tab", name="Skills").click()
    expect(page.get_by_text("Sorts the <b>imports</b>.")).to_be_visible()
    assert studio.violations() == []
    page.get_by_role("tab", name="Roles").click()
    page.get_by_role("button", name="Edit dev").click()
    dialog.get_by_label("Agent", exact=True).select_option("builtin")
    dialog.get_by_label("Model").select_option("local")
    dialog.get_by_label("Kind").select_option("skill")
    dialog.get_by_label("Skill or tool").fill("tidy")
    assert studio.violations() == []
    save(page)
    assert bench.call("config_get")["overrides"]["roles"] == {
        "dev": {"agent": "builtin", "model": "local", "capabilities": {"search": {"type": "skill", "tool": "tidy"}}}
    }
    # The run keeps a binding that is removed, and the page tells the two apart.
    bench.call("iteration_start")
    page.get_by_role("button", name="Remove the binding of dev").click()
    dialog.get_by_role("button", name="Remove").click()
    row = page.get_by_role("main").get_by_role("listitem").first
    expect(row).to_contain_text("iter-1 keeps builtin, local.")
    expect(row).to_contain_text("As chosen when a run is driven")
    bench.pack(task("a", role="critic"), name="other", roles={"critic": "You find faults."})
    page.reload()
    page.get_by_role("main").get_by_label("Workflow").select_option("other")
    page.get_by_role("button", name="Edit critic").click()
    dialog.get_by_label("Agent", exact=True).select_option("builtin")
    save(page)
    page.get_by_role("main").get_by_label("Workflow").select_option("flow")
    expect(page.locator(".section", has_text="Bound for other workflows")).to_contain_text("critic")
    page.get_by_role("tab", name="Appearance").click()
    page.get_by_label("Motion").select_option("reduced")
    expect(page.locator("html")).to_have_attribute("data-motion", "reduced")
    page.get_by_label("Language").select_option("zh")
    page.get_by_role("tab", name="角色").click()
    assert studio.violations() == []


class TestWithoutPlugins:
    @pytest.fixture
    def bench(self, tmp_path, monkeypatch):
        monkeypatch.setenv("STRETTO_DISABLE_PLUGINS", "agent,models,tools,receipts,patterns")
        with Bench(tmp_path) as bench:
            yield bench

    def test_each_panel_says_what_it_lacks_and_questions_are_still_answered(self, bench, studio):
        bench.start("one")
        dispatch = bench.dispatch("one")
        bench.report(dispatch, "running", question="Which?")
        page = studio.open(view="timeline")
        expect(page.get_by_role("navigation")).to_contain_text("The plugin “tools” is not loaded")
        expect(page.get_by_role("log")).to_contain_text("The plugin “agent” is not loaded")
        assert studio.violations() == []
        page.get_by_label("Answer to question-1").fill("This.")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="question-1 was answered")).to_contain_text("This.")
        page.get_by_role("button", name="Receipt").click()
        expect(page.get_by_role("dialog")).to_contain_text("stretto plugin list")
