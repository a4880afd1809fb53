"""With a store that STRETTO_STORE names, each client's server and guard work on the dispatch's token alone."""

import pytest

from clients import chat_protocol, claude_code, codex, openclaw, opencode
from clients.scripted_model import ScriptedModel, Use
from support import task

DESIGN = {"artifact_id": "design", "content": "# Here"}


def start_elsewhere(desk):
    desk.setenv("STRETTO_STORE", "sqlite:other.db")
    desk.reopen(effects=False)
    roles = {"dev": opencode.role(writes=["src/**"])}
    desk.start(task("a", outputs=["design"]), artifacts={"design": {"format": "md"}}, roles=roles)


def check_done(desk):
    assert desk.read("design")["content"] == "# Here"
    assert (desk.data / "other.db").exists()
    [policy] = (desk.data / ".guard" / "sessions").glob("*/*.worker")
    assert "src/**" in policy.read_text()


@pytest.mark.client("claude-code")
def test_claude_code(desk):
    def work():
        shown = yield from claude_code.use("Bash", command="env")
        assert "STRETTO_URL" in shown and "STRETTO_STORE" not in shown
        yield from claude_code.call("artifact_write", **DESIGN)
        yield from claude_code.call("dispatch_report", status="completed")
        assert "has ended" in (yield from claude_code.use("Bash", command="touch late"))

    start_elsewhere(desk)
    with claude_code.scripted(desk, claude_code.cast({"# Task a": work()})):
        desk.stretto("run", "p", "--agent", "claude-code")
    assert not (desk.source / "late").exists()
    check_done(desk)


@pytest.mark.client("codex")
def test_codex(desk):
    def script(seen):
        return [codex.call(seen, "artifact_write", **DESIGN), "Done."][len(seen.results)]

    start_elsewhere(desk)
    with codex.scripted(desk, script):
        desk.stretto("run", "p", "--agent", "codex")
    check_done(desk)


@pytest.mark.client
@pytest.mark.timeout(240)
@pytest.mark.parametrize("client", ["opencode-1", "opencode-2"])
def test_opencode(desk, client):
    start_elsewhere(desk)
    with opencode.scripted(desk, {"# Task a": [opencode.call("artifact_write", **DESIGN)]}):
        desk.stretto("run", "p", "--agent", "opencode", timeout=200)
    check_done(desk)


@pytest.mark.client("opencode-1")
@pytest.mark.timeout(240)
def test_acp(desk):
    start_elsewhere(desk)
    with opencode.scripted(desk, {"# Task a": [opencode.call("artifact_write", **DESIGN)]}):
        desk.stretto("run", "p", "--agent", "acp", "--", desk.programs["opencode-1"], "acp", timeout=200)
    assert desk.read("design")["content"] == "# Here"


@pytest.mark.client("openclaw")
@pytest.mark.timeout(600)
def test_openclaw_whatever_was_set_when_it_was_set_up(desk, monkeypatch):
    replies = iter([Use("stretto__artifact_write", DESIGN), "Done."])
    with ScriptedModel(chat_protocol, lambda seen: next(replies)) as model:
        openclaw.use_model(desk, model.url)
        desk.setenv("STRETTO_TOKEN", "dummy")
        desk.stretto("setup", "--agent", "openclaw", "--yes")
        monkeypatch.delenv("STRETTO_TOKEN")
        start_elsewhere(desk)
        desk.stretto("run", "p", "--agent", "openclaw", timeout=400)
    check_done(desk)
