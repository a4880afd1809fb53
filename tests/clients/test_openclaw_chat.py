"""The real OpenClaw's Gateway, set up by `stretto setup`, as the coordinator of a passive run."""

import json
import re

import pytest

from clients import chat_protocol, openclaw
from clients.scripted_model import ScriptedModel, Use
from support import approved, eventually, gate, seq, task

pytestmark = [pytest.mark.client("openclaw"), pytest.mark.timeout(600)]

ROLES = {
    "lead": "---\nwrites: []\n---\nYou coordinate.",
    "dev": '---\nwrites: ["src/**"]\n---\nYou write code.',
}


def hidden(tool, **arguments):
    """By default, most tools are behind OpenClaw's tool search."""
    return Use("tool_call", {"id": tool, "args": arguments})


def stretto(tool, **arguments):
    return hidden(f"stretto__{tool}", project_name="p", **arguments)


class Chat:
    """The coordinator gives the replies that it is handed; the subagent has one task."""

    def __init__(self, desk):
        self.desk = desk
        self.replies = iter(())
        self.seen = self.seen_by_subagent = None

    def script(self, seen):
        if "[Subagent Task]" not in seen.text:
            self.seen = seen
            return next(self.replies, "Noted.")
        self.seen_by_subagent = seen
        dispatch = re.search(r"dispatch-\d+", "".join(seen.results))
        return [
            stretto("role_dispatch", role="dev", node_id="a"),
            Use("write", {"path": "README.md", "content": "Out of role."}),
            Use("write", {"path": "src/sum.py", "content": "total = 3"}),
            stretto("artifact_write", artifact_id="plan", content="# Plan"),
            stretto("dispatch_report", dispatch_id=dispatch and dispatch[0], status="completed"),
            "Built.",
        ][len(seen.results)]

    def say(self, words, *replies):
        self.replies = iter(replies)
        self.desk.run("openclaw", "agent", "--session-id", "chat", "--message", words, timeout=200)

    def say_as_a_guest(self, words):
        """This way in has no owner's rights."""
        message = {"sessionKey": "agent:main:explicit:chat", "message": words, "idempotencyKey": "guest"}
        self.seen = None
        self.desk.run("openclaw", "gateway", "call", "chat.send", "--params", json.dumps(message))
        eventually(lambda: self.seen, seconds=100)


def doctor(desk):
    return next(line for line in desk.stretto("doctor", check=False).stdout.splitlines() if " openclaw " in line)


def put_a_switch_on_the_guard(desk):
    """Returns a file without which the guard cannot start."""
    switch = desk.bin / "switch"
    switch.symlink_to(desk.bin / "env")
    path = desk.home / ".openclaw/stretto-plugin/settings.json"
    settings = json.loads(path.read_text())
    path.write_text(json.dumps({**settings, "guard": [str(switch), *settings["guard"]]}))
    return switch


def check_that_each_role_keeps_to_its_own(desk, chat):
    chat.say(
        "Carry on with p.",
        stretto("project_status"),
        Use("write", {"path": str(desk.source / "src/lead.py"), "content": "By the coordinator."}),
        hidden("sessions_spawn", task="Project p, node a.", label="stretto-dev: a", cwd=str(desk.source)),
    )
    assert "stretto-<role>: <node id>" in chat.seen.text
    assert "The lead may not write" in chat.seen.results[1]
    eventually(lambda: "Built." in chat.seen.text, seconds=100)
    assert "as the role `dev`" in chat.seen_by_subagent.text
    assert "The dev may not write" in chat.seen_by_subagent.results[1]
    assert [path.name for path in (desk.source / "src").iterdir()] == ["sum.py"]
    assert not (desk.source / "README.md").exists()


def check_that_only_the_owner_approves(desk, chat):
    chat.say("Show me the plan.", stretto("artifact_read", artifact_id="plan"))
    chat.say_as_a_guest("approve")
    assert desk.next()["type"] == "review"
    chat.say("approve", stretto("project_status"))
    assert desk.ready() == ["b"]
    assert "the person approved revision 1" in chat.seen.results[-1]


def check_that_an_idle_turn_is_sent_back_once(chat):
    chat.say("Thank you.", "First answer.", "Second answer.", "Third answer.")
    assert "There is more to do" in chat.seen.text
    assert list(chat.replies) == ["Third answer."]


# One test, since the Gateway is slow to start.
def test_a_run_is_coordinated_in_the_chat(desk):
    desk.start(
        seq(task("a", outputs=["plan"]), gate(approved("plan"), "b")),
        roles=ROLES,
        coordinator="lead",
        artifacts={"plan": {"format": "md", "review": True}},
    )
    chat = Chat(desk)
    with ScriptedModel(chat_protocol, chat.script) as model:
        openclaw.use_model(desk, model.url)
        assert "enforced" not in doctor(desk)
        desk.stretto("setup", "--agent", "openclaw", "--yes")
        assert "enforced (user scope). The guard has never fired" in doctor(desk)
        switch = put_a_switch_on_the_guard(desk)

        with openclaw.gateway(desk):
            check_that_each_role_keeps_to_its_own(desk, chat)
            check_that_only_the_owner_approves(desk, chat)
            check_that_an_idle_turn_is_sent_back_once(chat)

            switch.unlink()
            chat.say("Look around.", Use("ls", {"path": "."}))
            assert "stretto doctor" in chat.seen.results[-1]

            parked = desk.stretto("run", "p", "--agent", "openclaw", check=False)
            assert "OPENCLAW_STATE_DIR" in parked.stdout + parked.stderr

    assert "enforced" not in doctor(desk)
    desk.stretto("setup", "--agent", "openclaw", "--yes")
    assert "enforced (user scope). The guard last fired" in doctor(desk)
