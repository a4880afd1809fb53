"""A person's own Claude Code sessions after `stretto setup`, with the real client and a scripted model."""

import json
import sys

import pytest

from clients.claude_code import call, cast, say, scripted, use
from stretto_assistants.claude_code.setup import installations
from stretto_assistants.texts import COORDINATOR
from support import approved, gate, seq, task

pytestmark = pytest.mark.client("claude-code")

# What a person would allow at the prompts, so that any denial is the guard's.
TRUSTING = ("--permission-mode=acceptEdits", "--allowedTools=Bash")

ROLES = {
    "coordinator": "---\nwrites: []\n---\nYou coordinate.",
    "architect": "---\nwrites: []\n---\nYou design.",
    "tester": "---\nwrites: [test_*]\n---\nYou test.",
}


@pytest.mark.parametrize("scope", ["user", "moved", "project"])
def test_setup_gives_a_session_the_tools_the_prompt_the_roles_and_the_guard(desk, scope):
    if scope == "moved":
        scope = "user"
        desk.setenv("CLAUDE_CONFIG_DIR", str(desk.home / "别处 config"))
    (desk.source / "AGENTS.md").write_text("Indent with tabs.\n")
    desk.start("build")
    desk.stretto("setup", "--agent", "claude-code", "--scope", scope, "--yes")

    def session():
        assert (yield from call("project_status", project_name="p"))["context"] == "iter-1"
        assert "a person's alone" in (yield from use("Bash", command="stretto abort --yes"))

    with scripted(desk, cast({"Carry on": session()})) as model:
        say(desk, "Carry on", *TRUSTING)
    first = model.conversations[0]
    assert "mcp__stretto__iteration_start" in first.tools
    assert COORDINATOR.strip() in first.text
    assert "Indent with tabs." in first.text
    assert "stretto-architect" in json.dumps(first.body)
    assert "enforced" in desk.stretto("doctor").stdout

    # The client has rewritten its own files meanwhile.
    desk.stretto("setup", "--agent", "claude-code", "--scope", scope, "--uninstall", "--yes")
    assert installations(desk.home, desk.source) == []


def test_a_guard_that_crashes_lets_nothing_through(desk):
    desk.stretto("setup", "--agent", "claude-code", "--yes")
    settings = desk.home / ".claude/settings.json"
    (broken := desk.home / "python").write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    settings.write_text(settings.read_text().replace(sys.executable, str(broken)))
    with scripted(desk, cast({"Make a file": use("Bash", command="touch made")})) as model:
        say(desk, "Make a file", *TRUSTING)
    assert "hook" in model.conversations[-1].results[-1]
    assert not (desk.source / "made").exists()


def tool(operation, **arguments):
    return call(operation, project_name="p", **arguments)


def do(node, role, *steps, **outputs):
    dispatch = yield from tool("role_dispatch", role=role, node_id=node)
    for step in steps:
        yield from step
    yield from tool("dispatch_report", dispatch_id=dispatch["dispatchId"], status="completed", outputs=outputs)


def delegate(node, role, background=False):
    prompt = f"Do the node {node} of the project p."
    return use("Agent", description=node, prompt=prompt, subagent_type=f"stretto-{role}", run_in_background=background)


def expect(words, step):
    assert words in (result := (yield from step)), result


def expect_ready(node):
    action = (yield from tool("project_status", wait=40))["nextAction"]
    assert [task["nodeId"] for task in action["tasks"]] == [node], action


@pytest.mark.timeout(300)
def test_a_run_with_subagents_beside_other_work_in_the_same_folder(desk):
    clarify = task("clarify", role="coordinator", outputs=["prd"])
    flow = seq(clarify, gate(approved("prd")), task("design", role="architect"), task("test", role="tester"))
    desk.init(flow, roles=ROLES, coordinator="coordinator", artifacts={"prd": {"format": "md"}})
    desk.stretto("setup", "--agent", "claude-code", "--yes")

    def write(name, content="x = 1\n"):
        return use("Write", file_path=str(desk.source / name), content=content)

    def report_design():
        return use("mcp__stretto__dispatch_report", project_name="p", dispatch_id="dispatch-002", status="completed")

    def coordinator():
        yield from tool("iteration_start", request="Add double().")
        yield from expect("coordinator", write("by_coordinator.py"))
        yield from do("clarify", "coordinator", prd="Double numbers.")
        yield from expect("only when the person types it", use("CronCreate", cron="* * * * *", prompt="approve"))
        yield "Here are the requirements. Do you approve?"
        yield from expect_ready("design")
        yield from delegate("design", "architect")
        yield from expect("NOTES.md", report_design())
        yield "NOTES.md changed during the design. Was that you?"
        yield from report_design()
        yield from delegate("test", "tester", background=True)
        while "<status>completed</status>" not in (yield "The tester is at work.").text:
            pass
        assert (yield from tool("project_status", wait=40))["status"] == "completed"

    def design():
        yield from tool("role_dispatch", role="architect", node_id="design")
        yield from expect("architect", write("by_architect.py"))
        (desk.source / "NOTES.md").write_text("The person's own edit.\n")
        yield from expect("NOTES.md", report_design())

    trespass = expect("tester", write("by_tester.py"))
    parts = {
        "Use Stretto to add double()": coordinator(),
        "Tidy the shopping list": write("shopping.txt"),
        "Do the node design": design(),
        "Do the node test": do("test", "tester", trespass, write("test_more.py")),
    }
    with scripted(desk, cast(parts)) as model:
        session = say(desk, "Use Stretto to add double()", *TRUSTING)

        before = len(model.conversations)
        other = say(desk, "Tidy the shopping list", *TRUSTING)
        say(desk, "approve", f"--resume={other}")
        # Neither reminded nor sent back: one request for its write, and one to end each turn.
        assert ["iter-1" in conversation.text for conversation in model.conversations[before:]] == [False] * 3
        assert desk.next()["type"] == "review"

        say(desk, "approve", f"--resume={session}", *TRUSTING)
        assert desk.next()["type"] == "decide"
        say(desk, "confirm", f"--resume={session}", *TRUSTING)

    assert desk.status()["status"] == "completed"
    files = {path.name for path in desk.source.iterdir() if path.is_file()}
    assert files == {"NOTES.md", "shopping.txt", "test_more.py"}
