"""One run, two real assistants, each with a scripted model."""

import pytest

from clients import claude_code, codex
from clients.scripted_model import Use
from support import seq, task


@pytest.mark.client("claude-code", "codex")
def test_claude_code_designs_and_codex_builds(desk):
    def architect(seen):
        design = Use("mcp__stretto__artifact_write", {"artifact_id": "design", "content": "Greet with 你好."})
        return "Designed." if seen.results else design

    def developer(seen):
        return [
            codex.call(seen, "artifact_read", artifact_id="design"),
            codex.write(seen, "src/greet.py", "print('你好')"),
            "Built.",
        ][len(seen.results)]

    desk.start(
        seq(task("design", role="architect", outputs=["design"]), task("build", inputArtifacts=["design"])),
        roles={"architect": "---\nwrites: []\n---\nYou design.", "dev": '---\nwrites: ["src/**"]\n---\nYou build.'},
        artifacts={"design": {"format": "md"}},
        overrides={"roles": {"architect": {"agent": "claude-code"}, "dev": {"agent": "codex"}}},
    )
    with claude_code.scripted(desk, architect), codex.scripted(desk, developer) as model:
        # A worker must stay a worker where the assistant is also set up to coordinate.
        desk.stretto("setup", "--agent", "codex", "--yes")
        desk.stretto("run", "p")

    assert "Greet with 你好." in model.conversations[-1].results[0]
    assert (desk.source / "src" / "greet.py").read_text() == "print('你好')\n"
    launches = [event["data"] for event in desk.events("agent.ended")]
    assert [(launch["agent"], launch["message"], "cost_usd" in launch["usage"]) for launch in launches] == [
        ("claude-code", "Designed.", True),
        ("codex", "Built.", False),
    ]
    assert desk.status()["usage"]["unpricedLaunches"] == 1
