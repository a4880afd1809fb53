"""Chats, over HTTP and in a terminal."""

import io
import json
import os
import threading

import pytest
from starlette.testclient import TestClient

from agent.rig import DONE, StandInTools, read, role, write
from agent.stand_in_models import Cut, Stall, Use
from cli.conftest import Process
from stretto import Caller
from support import PERSON, eventually, task

TOUCH = Use("run_command", {"command": "touch asked"})
TOKENS = {"person-token-0123456789": PERSON, "agent-token-0123456789": Caller()}
TOKENS["worker-token-0123456789"] = Caller.worker("p", "dispatch-001")


class Page:
    """What a host's page does."""

    def __init__(self, rig, **place):
        self.client = TestClient(rig.engine.asgi_app(tokens=TOKENS), "http://127.0.0.1")
        self.place = place

    def post(self, who="person", **body):
        headers = {"Authorization": f"Bearer {who}-token-0123456789"}
        return self.client.post("/agent/chat", json={**self.place, **body}, headers=headers)

    def send(self, **body):
        response = self.post(**body)
        assert response.headers["content-type"].startswith("text/event-stream"), response.text
        events = [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: ")]
        self.place["conversation_id"] = events[0]["id"]
        return events

    def refused(self, **body):
        return self.post(**body).json()["error"]["code"]


def types(events):
    return [event["type"] for event in events if event["type"] != "text"]


@pytest.fixture
def typing(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.StringIO(text))


def test_a_turn_streams_what_is_also_stored(rig):
    rig.reopen(plugins=[StandInTools("host", {"host": ["greet"]})])
    model = rig.script(["Let me see.", Use("greet")], Cut("Hal"), "Hello.\n\ndata: 你好")
    rig.init(task("a"))
    events = Page(rig, project_name="p", role="dev").send(text="Hi.", capabilities=[{"name": "tables"}])
    assert types(events) == [
        *("conversation", "opened", "user", "assistant", "tool_start", "tool_end"),
        *("text_reset", "waiting", "assistant", "done"),
    ]
    assert "".join(e["text"] for e in events if e["type"] == "text") == "Let me see.HalHello.\n\ndata: 你好"
    assert "You write code." in model.requests[0].system and "- tables" in model.requests[0].system
    assert model.requests[1].last == "host.greet ran for: agent"
    stored, streamed = rig.entries(id=events[0]["id"]), [event for event in events if "seq" in event]
    assert [{**entry, "at": 0} for entry in stored] == [{**entry, "at": 0} for entry in streamed]
    [listed] = rig.ask("conversation_list")["conversations"]
    assert (listed["title"], listed["role"], listed["status"]) == ("Hi.", "dev", "completed")


def test_a_role_keeps_its_rules_and_its_model_in_a_chat(rig):
    rig.script(name="default")
    model = rig.script(write("a"), "I may not.", name="own")
    rig.init(task("a"), roles={"dev": role(writes=["docs/**"], model="own")})
    Page(rig, project_name="p", role="dev").send(text="Write a.")
    assert "Error" in model.requests[1].last and not (rig.source / "a").exists()


def test_a_chats_large_results_are_cleared_after_a_week(rig, tmp_path):
    (tmp_path / "big").write_text("x" * 30_000)
    rig.script(read("big"), "It is long.")
    (folder := rig.data / ".results").mkdir()
    for name in ("old.txt", "recent.txt"):
        (folder / name).touch()
    os.utime(folder / "old.txt", (0, 0))
    Page(rig).send(text="Read it.")
    assert {path.name for path in folder.iterdir() if not path.stat().st_size} == {"recent.txt"}
    assert len(list(folder.iterdir())) == 2


def test_a_question_is_answered_by_the_next_message(rig):
    model = rig.script(Use("ask_human", {"question": "Which?"}), "Good.")
    page = Page(rig)
    assert [event.get("question") or event["status"] for event in page.send(text="Go.")[-2:]] == ["Which?", "waiting"]
    rig.reopen()
    Page(rig, **page.place).send(text="That.")
    assert model.requests[1].last == "The person answered: That."


@pytest.mark.parametrize("project", ["p", None])
def test_a_person_approves_edits_or_rejects_a_call(rig, project):
    model = rig.script(TOUCH, TOUCH, Use("run_command", {"command": "touch third"}), "As you say.")
    rig.init(task("a"))
    page, folder = Page(rig, project_name=project), rig.source if project else rig.source.parent
    assert page.send(text="Go.")[-2]["arguments"] == TOUCH.arguments
    assert page.refused(who="agent", approval={"confirmed": True}) == "needs_person"
    page.send(approval={"confirmed": True, "edited": {"command": "touch edited"}})
    page.send(approval={"confirmed": False, "comment": "Too risky"})
    assert page.send(text="Stop that.")[-1]["status"] == "completed"
    assert [(folder / name).exists() for name in ("edited", "asked", "third")] == [True, False, False]
    edited, rejected, dropped = model.requests[3].results
    assert "touch edited" in edited and "Too risky" in rejected and "declined" in dropped
    assert model.requests[3].last == "Stop that." and rig.ask("request_list")["requests"] == []
    assert page.refused(approval={"confirmed": True}) == "nothing_to_decide"


def test_an_approval_given_elsewhere_is_taken_up(rig):
    rig.script(TOUCH, "Done.")
    rig.init(task("a"))
    page = Page(rig, project_name="p")
    rig.person("request_confirm", request_id=page.send(text="Go.")[-2]["requestId"])
    assert page.send()[-1]["status"] == "completed" and (rig.source / "asked").exists()


def test_what_cannot_be_a_turn_is_refused_and_stores_nothing(rig):
    page = Page(rig, project_name="p")
    rig.start(task("a"))
    assert page.refused(text="Hi.") == "model_not_set_up"
    rig.script(DONE)
    rig.drive()
    for code, body in [
        ("invalid_arguments", {}),
        ("invalid_arguments", {"text": " "}),
        ("invalid_arguments", {"text": "Hi.", "colour": 1}),
        ("invalid_arguments", {"text": "Hi.", "project_name": None, "role": "dev"}),
        ("invalid_arguments", {"text": "Hi.", "conversation_id": "dispatch-001"}),
        ("too_large", {"text": "x" * 100_001}),
        ("unknown_role", {"text": "Hi.", "role": "nobody"}),
        ("unknown_project", {"text": "Hi.", "project_name": "q"}),
        ("unknown_conversation", {"text": "Hi.", "conversation_id": "chat-1"}),
        ("forbidden", {"text": "Hi.", "who": "worker"}),
    ]:
        assert page.refused(**body) == code
    assert len(rig.ask("conversation_list")["conversations"]) == 1


def test_a_page_follows_a_running_task(rig):
    has_seen = threading.Event()
    rig.script(write("a"), lambda asked: has_seen.wait(20) and DONE)
    rig.start(task("a"))
    seen, after = [], 0
    with rig.engine.drive("p", agents={"*": {"agent": "builtin"}}):
        while "done" not in seen:
            page = rig.ask("conversation_read", conversation_id="dispatch-001", after=after, wait=20)
            seen, after = seen + types(page["entries"]), page["after"]
            if "tool_end" in seen and not has_seen.is_set():
                assert "done" not in seen
                has_seen.set()
    assert seen == ["opened", "user", *["assistant", "tool_start", "tool_end"] * 2, "done"]


def test_piped_lines_are_messages_and_the_reply_cannot_steer_the_terminal(rig, cli, typing):
    model = rig.script(Use("list_directory"), "One\x1b]0;title\x07\r\x9b\u202e.", "Two.", "Three.")
    typing("\ufeffFirst\r\n\nSecond\n")
    shown = cli("chat")
    assert "✓ workspace.list_directory" in shown and "One\\x1b]0;title\\x07\\r\\x9b\\u202e.\nTwo.\n" in shown
    typing("Third\n/exit\nUnread\n")
    cli("chat", "--resume")
    assert [text for who, text in model.requests[3].turns if who == "user"] == ["First", "Second", "Third"]
    id = cli("agent", "list").split()[0]
    assert "> Third\nThree." in cli("agent", "show", id)


def test_a_pipe_cannot_approve(rig, cli, typing):
    rig.script(TOUCH)
    rig.init(task("a"))
    typing("Go.\napprove\n")
    assert "--resume chat-" in cli("chat", "p", status=3) and not (rig.source / "asked").exists()


def test_an_assistants_shell_reads_no_conversation(rig, cli, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "Only a person" in cli("agent", "list", status=1)


@pytest.mark.slow
def test_a_chat_on_a_terminal(rig):
    model = rig.script(TOUCH, Use("ask_human", {"question": "More?"}), Stall("Let me think"), "Run it? Yes.")
    rig.init(task("a"))
    chat = Process(["chat", "--role", "dev"], True, rig.source)
    try:
        chat.reply("> ", "Go.")
        chat.expect('command: "touch asked"')
        chat.reply("[r]eject: ", "e")
        chat.reply("JSON object: ", '{"command": "touch edited"}')
        chat.expect("✓ workspace.run_command")
        chat.expect("More?")
        chat.reply("> ", "Yes.")
        chat.expect("think")
        chat.popen.send_signal(2)
        chat.expect("Stopped.")
        eventually(model.hung_up.is_set)
        chat.reply("> ", "Again.")
        chat.expect("│ \x1b[0mRun")
        chat.reply("> ", "/exit")
        assert chat.finish() == 0 and "--resume chat-" in chat.text
    finally:
        chat.close()
    assert [path.name for path in rig.source.iterdir()] == ["edited"]
