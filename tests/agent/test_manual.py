"""The samples and tables of agent.md."""

import re

from agent.rig import DONE, role
from stretto_agent.profiles import Settings, parse
from stretto_agent.tools import ESSENTIAL
from support import task
from test_docs import ROOT, samples


def test_the_table_has_every_tool_and_marks_those_that_always_stay(rig):
    rig.start(task("a"))
    listed = rig.ask("tool_list", server="agent", dispatch_id=rig.dispatch("a")["dispatchId"])["tools"]
    table = (ROOT / "docs/agent.md").read_text().partition("| Tool |")[2].partition("\n\n")[0]
    cells = " ".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))
    named = {f"agent.{name}" for name in re.findall(r"`(\w+)`", cells)}
    assert named == {tool["name"] for tool in listed}
    assert set(re.findall(r"`(\w+)`\\\*", cells)) == ESSENTIAL


def test_the_role_and_the_skill(rig):
    skill = rig.data / ".workflows/flow/skills/review-sql/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(samples("agent.md", "markdown")[0])
    text = role().replace("---\n", f"---\n{samples('agent.md', 'yaml')[0]}", 1)
    model = rig.play(DONE, script={"name": "main"}, roles={"dev": text})
    assert "- review-sql: Checks a migration" in model.requests[0].system
    assert model.requests[0].tool("edit_file") and not model.requests[0].tool("write_file")


def test_the_profile_and_its_settings():
    assert parse(samples("agent.md", "json")[0].encode()).models["local"].context_window == 32768
    row = re.search(r"^\| `settings` \|[^|]*\|(.*)", (ROOT / "docs/agent.md").read_text(), re.MULTILINE)[1]
    assert re.findall(r"`(\w+)`", row) == list(Settings.model_fields)


def test_a_plugin_sends_an_image(rig):
    model, sample = rig.script("A cat."), {}
    exec(samples("agent.md", "python")[0], sample)
    assert sample["describe"](rig.engine, b"\x89PNG") == "A cat."
    assert model.requests[0].images == [("image/png", b"\x89PNG")]
