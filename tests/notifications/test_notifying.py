"""`stretto notify`, with real processes, the real Apprise and a webhook on loopback."""

import json
import os
import socket
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from harmonia.generated import Folder
from stretto import Caller
from stretto_hookspecs import Event
from stretto_notifications.messages import message_for
from support import STRETTO, approved, eventually, gate, seq, task

pytestmark = pytest.mark.timeout(300)  # Each starts many processes.

REVIEWED = seq(task("a", outputs=["plan"]), gate(approved("plan")))
PLAN = {"plan": {"review": True}}
TOKEN = "ghp_" + "a1" * 15


def senders(data):
    """Those that this test's engines started: no other process is given its data folder."""
    found = psutil.process_iter(["cmdline", "ppid"])
    return [process for process in found if str(data) in (process.info["cmdline"] or ())]


class McpServer:
    def __init__(self, stack):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = stack.enter_context(subprocess.Popen([*STRETTO, "serve"], **pipes))
        client = {"name": "stand-in", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=self._process.stdin, flush=True)

    def _ask(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return next(reply for reply in map(json.loads, self._process.stdout) if reply.get("id") == 1)["result"]

    def call(self, tool, **arguments):
        result = self._ask("tools/call", name=tool, arguments={"project_name": "p", **arguments})
        assert not result.get("isError"), result
        return result["structuredContent"]


@pytest.mark.slow
def test_three_processes_send_one_message_for_each_item_and_end(bench, stretto, webhook, sent):
    bench.start(REVIEWED, artifacts=PLAN)
    bench.fail("a")
    bench.reopen()
    with ExitStack() as stack:
        one, two = McpServer(stack), McpServer(stack)
        for server in (one, two):
            server.call("project_status")
        # The servers are running by now, and the project has a past.
        stretto("notify", "set", "hook", "--yes", stdin=webhook.url)
        bench.decide("retry")
        dispatch = one.call("role_dispatch", role="dev", node_id="a")["dispatchId"]
        two.call("dispatch_report", dispatch_id=dispatch, question=f"May I use {TOKEN}?")
        eventually(lambda: len(webhook.received) == 1, 90)
        stretto("answer", "p", "No.", "--yes")
        one.call("dispatch_report", dispatch_id=dispatch, status="completed", outputs={"plan": "The document."})
        eventually(lambda: len(webhook.received) == 2, 90)
        # All three notice this edit, at once.
        bench.set_overrides({"review": {"plan": False}})
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda process: process.call("project_status"), (one, two, bench)))
        bench.call("inbox_list")
        eventually(lambda: len(webhook.received) == 3, 90)
        stretto("approve", "p", "plan", "--yes")
    kinds = [event["data"]["kind"] for event in bench.events("person.needed")]
    bench.reopen()
    sent()
    assert kinds == ["decision", "question", "review", "confirmation"]
    assert [title.partition(": ")[2] for title in webhook.titles] == [
        "an agent has a question",
        "a review waits",
        "a confirmation waits",
        "completed",
    ]
    review = webhook.received[1]
    assert (review["title"], review["message"], review["path"]) == (
        "p iter-1: a review waits",
        '"plan" waits for your verdict. See: stretto inbox p',
        "/hook/path-secret?key=query-secret",
    )
    assert not any(words in json.dumps(webhook.received) for words in (TOKEN, "May I", "The document"))


KILLED_AS_IT_COMMITS = """
import os, stretto, stretto_notifications.telling as telling
telling.tell = lambda *_: os._exit(9)
with stretto.Engine() as engine:
    engine.call("artifact_write", {"project_name": "p", "artifact_id": "plan", "content": "Again."})
"""


@pytest.mark.slow
def test_the_next_engine_tells_what_a_killed_one_did_not(bench, stretto, webhook, sent):
    bench.start(REVIEWED, artifacts=PLAN)
    bench.dispatch("a")
    stretto("notify", "set", "hook", "--yes", stdin=webhook.url)
    assert subprocess.run([sys.executable, "-c", KILLED_AS_IT_COMMITS]).returncode == 9
    [mark] = bench.data.glob(".notifications/engines/*.open")
    for _ in range(2):  # The second time, it is as if the kill had come after the telling.
        mark.touch()
        bench.reopen()
        sent()
        assert (webhook.titles, mark.exists()) == (["p iter-1: a review waits"], False)


@pytest.mark.slow
def test_a_service_that_hangs_delays_no_command_and_no_other_address(bench, stretto, webhook, sent):
    with type(webhook)() as stuck:
        stuck.may_answer.clear()
        stretto("notify", "set", "a", "--yes", stdin=f"json://127.0.0.1:{stuck.server_port}?rto=600")
        stretto("notify", "set", "b", "--yes", stdin=webhook.url)
        bench.start(task("a"))
        stretto("abort", "p", "--yes")
        eventually(lambda: stuck.received and webhook.received, 90)
        # Killed in the middle, it cannot know that the message arrived, so that is repeated.
        bench.call("iteration_start")
        bench.fail("a")
        bench.reopen()
        eventually(lambda: len(webhook.received) == 2, 90)
        for sender in senders(bench.data):
            if sender.info["cmdline"][-1] == "a":
                sender.kill()
        stuck.may_answer.set()
        eventually(lambda: stretto("notify") and len(stuck.received) > 2, 90)
        sent()
    assert stuck.titles[1:] == webhook.titles == ["p iter-1: cancelled", "p iter-2: failed"]


@pytest.mark.slow
def test_only_what_surely_did_not_arrive_is_sent_again(bench, stretto, webhook, sent):
    stretto("notify", "set", "hook", "--yes", stdin=webhook.url)
    webhook.statuses = [503, 200, None, 404]
    bench.init(task("a"))
    for _ in range(3):
        bench.call("iteration_start")
        bench.ok("a")
    bench.reopen()
    sent()
    assert webhook.titles == [f"p iter-{number}: completed" for number in (1, 1, 2, 3)]
    assert "refused the message (HTTP 404)" in stretto("doctor", status=None)
    assert "hook: Sent." in stretto("notify", "test", "--yes")
    assert "refused" not in stretto("notify")


@pytest.mark.slow
def test_a_dead_service_is_told_of_and_its_address_never(bench, stretto, sent, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/path-secret"
        said = stretto("notify", "set", "Chat", "--yes", stdin=f"\ufeff\r\n{url}\r\n")
        bench.start(task("a"))
        bench.ok("a")
        eventually(lambda: "could not be reached" in stretto("notify", "list"), 90)
        # It is no child of the engine's process, so that it outlasts an agent whose whole family is ended.
        assert any(sender.info["ppid"] == 1 or sender.info["ppid"] != os.getpid() for sender in senders(bench.data))
        said += stretto("notify", "test", "chat", "--yes", status=1)
        said += stretto("doctor", status=None) + stretto("notify", "--json") + stretto("backup", "b.zip")
        assert "`stretto notify test chat`" in said and ".notifications" in said and "path-secret" not in said
        with zipfile.ZipFile(tmp_path / "b.zip") as backup:
            assert not any(b"path-secret" in backup.read(name) for name in backup.namelist())
        [file] = [path for path in bench.data.rglob("*") if path.is_file() and b"path-secret" in path.read_bytes()]
        assert (file.name, file.stat().st_mode & 0o777) == ("chat.json", 0o600)
        stretto("notify", "remove", "chat", "--yes")
    sent()
    eventually(lambda: not senders(bench.data), 90)
    assert "No address is set" in stretto("notify")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It has a stand-in for notify-send.")
def test_the_desktop_hears_from_a_bare_script_that_never_closes_its_engine(bench, stretto, sent, tmp_path, monkeypatch):
    program, shown = tmp_path / "bin/notify-send", tmp_path / "shown"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$DISPLAY" "$@" >> "{shown}"\n')
    program.chmod(0o755)
    with monkeypatch.context() as terminal:
        terminal.setenv("PATH", str(tmp_path))
        assert "libnotify" in stretto("notify", "set", "desktop", "--yes", status=1)
        terminal.setenv("PATH", str(program.parent))
        terminal.setenv("DISPLAY", ":stand-in")
        stretto("notify", "set", "desktop", "--yes")
    bench.start(task("a"))
    script = "from stretto import *; Engine().call('run_abort', {'project_name': 'p'}, caller=Caller.person('me'))"
    subprocess.run([sys.executable, "-c", script], check=True)
    sent()
    words = [":stand-in", "--app-name=Stretto", "--", "p iter-1: cancelled", "The run was cancelled."]
    assert shown.read_text().splitlines() == words


@pytest.mark.slow
def test_only_a_person_sets_an_address_and_no_refusal_repeats_one(stretto, webhook, tmp_path, monkeypatch):
    said = [
        stretto("notify", "set", "hook", stdin=webhook.url, status=1),
        stretto("notify", "set", webhook.url, "--yes", status=1),
        stretto("notify", "set", "hook", webhook.url, "--yes", status=1),
        stretto("notify", "set", "hook", "--yes", stdin="nothing://path-secret", status=1),
        stretto("notify", "set", "hook", "--yes", status=1),
        stretto("notify", "remove", "hook", "--yes", status=1),
    ]
    monkeypatch.setenv("STRETTO_AGENT", "1")
    said.append(stretto("notify", "set", "hook", "--yes", stdin=webhook.url, status=1))
    causes = ["Only a person", "not the address", "is a secret", "no address of", "Give one", "no address", "Only a"]
    assert [cause for cause, text in zip(causes, said, strict=True) if cause not in text or "path-secret" in text] == []
    assert not (tmp_path / "data/.notifications").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("https://hooks.slack.com/services/T000/B000/XXXX", "Slack"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/0000-1111", "Feishu"),
        ("ntfys://ntfy.example.invalid/topic", "ntfy"),
        ("mailtos://me:password@example.invalid", "E-Mail"),
    ],
)
def test_a_service_is_known_by_its_address(stretto, url, service):
    # Setting sends nothing.
    listed = json.loads(stretto("notify", "set", "chat", "--yes", "--json", stdin=url))
    assert listed == {"addresses": [{"name": "chat", "service": service, "failure": None}]}


def test_nothing_is_kept_or_started_without_an_address(bench):
    bench.start(task("a"))
    bench.fail("a")
    bench.reopen()
    assert not {".notifications", ".unfinished"} & {path.name for path in bench.data.iterdir()}


@pytest.mark.slow
def test_an_imported_history_is_no_news(stretto, webhook, sent, tmp_path):
    folder = Folder(tmp_path)
    folder.workflow()
    folder.with_everything()
    stretto("notify", "set", "hook", "--yes", stdin=webhook.url)
    stretto("import", "harmonia", folder.path, "--yes")
    stretto("abort", "p", "--yes")
    sent()
    assert webhook.titles == ["p iter-2: cancelled"]


def test_a_name_from_an_agent_is_no_markup_command_or_token():
    data = {"item": "x", "kind": "decision", "subject": f"build[<!channel> $(id) `id` 'a\"\n@all {TOKEN}]"}
    message = message_for(Event("-p", 1, "person.needed", 1, 0.0, "iter-1", Caller(), data))
    assert message.body.startswith('"build[??channel? ??id? ?id? ?a???all [redacted]]" cannot go on')
