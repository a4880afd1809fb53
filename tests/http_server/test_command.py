"""`stretto serve --http`, as a process."""

import signal
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from http_server.rig import assistant_at, client_of, following, process, refused, streamable
from mcp_plugin import clients
from mcp_plugin.clients import LEGACY, MODERN, both_generations, save
from mcp_plugin.test_reload import PLUGIN
from support import PERSON, STRETTO, eventually, gate, seq

pytestmark = pytest.mark.slow


def test_it_makes_an_agents_token_and_stops_at_ctrl_c_with_streams_open(bench):
    bench.start("a")
    with process("serve", "--groups=admin") as (server, url, token), client_of(url, token) as client:
        abort = {"project_name": "p", "choice": "abort"}
        assert refused(client.post("/api/run_decide", json=abort)) == (403, "needs_person")
        with assistant_at(url, LEGACY, token) as assistant:
            assert "event_list" in assistant.tools()

        again = [*STRETTO, "serve", "--http", "--port", str(urlsplit(url).port)]
        second = subprocess.run(again, capture_output=True, text=True)
        assert (second.returncode, "is in use" in second.stderr, "Token" in second.stderr) == (1, True, False)

        with following(client, project="p") as events, client.stream("GET", "/sse") as old_client:
            bench.call("issue_create", title="From another process.")
            assert next(event for event in events if event["type"].startswith("issue."))["project"] == "p"
            server.send_signal(signal.SIGINT)
            assert (server.wait(20), server.stderr.read()) == (0, "")
            assert b"/sse/messages" in old_client.read()


def test_the_users_token_is_neither_printed_nor_inherited(bench):
    has_no_token = [sys.executable, "-c", "import os, sys; sys.exit('STRETTO_TOKEN' in os.environ)"]
    bench.reopen(effects=False)
    bench.start(seq(gate({"type": "command", "run": has_no_token}), "a"))
    with process("serve", STRETTO_TOKEN="my-own\r\n") as (_, url, made), client_of(url, "my-own") as client:
        status = client.post("/api/project_status", json={"project_name": "p", "wait": 20}).json()
    assert (made, status["nextAction"]["type"]) == (None, "dispatch")


def test_with_the_first_token_a_running_server_becomes_a_teams(bench, tmp_path):
    starts, status = tmp_path / "starts", {"project_name": "p"}
    script = f"import os, time; print(os.getpid(), file=open({str(starts)!r}, 'a'), flush=True); time.sleep(600)"
    bench.reopen(effects=False)
    bench.start(seq(gate({"type": "command", "run": [sys.executable, "-Sc", script]}), "a"))
    with process("serve") as (server, url, own):
        with client_of(url, own) as client:
            client.post("/api/project_status", json=status)
        eventually(lambda: starts.exists() and starts.read_text().endswith("\n"))
        made = bench.engine.call("token_create", {"name": "Ann", "kind": "person", "projects": ["*"]}, caller=PERSON)
        assert url in next(line for line in server.stderr if line.startswith("Serving a team"))
        assert not psutil.pid_exists(int(starts.read_text()))
        with client_of(url, own) as client:
            assert refused(client.post("/api/project_status", json=status)) == (401, "unauthorized")
        with client_of(url, made["token"]) as client:
            assert client.post("/api/project_status", json=status).json()["status"] == "active"
            assert client.post("/api/run_drive", json=status).json()["error"]["code"] == "no_executor"
        server.terminate()
        assert (server.wait(20), server.stderr.read(), starts.read_text().count("\n")) == (0, "", 1)


def test_a_workers_server_binds_every_route_to_the_dispatch(bench):
    bench.start("a")
    with process("serve", "--dispatch", bench.dispatch("a")["dispatchId"]) as (_, url, token):
        with assistant_at(url, MODERN, token) as worker:
            assert "patch_start" not in worker.tools()
            assert worker.call("role_dispatch")["nodeId"] == "a"
        with client_of(url, token) as client:
            assert refused(client.post("/api/patch_start", json={"project_name": "p"})) == (403, "forbidden")
            assert refused(client.get("/api/events")) == (403, "forbidden")


@both_generations
def test_the_tools_follow_the_saves(version, tmp_path):
    plugin = tmp_path / "code" / "says.py"
    plugin.parent.mkdir()
    plugin.write_text(PLUGIN.format("first"))
    with (
        process("dev", str(plugin)) as (_, url, token),
        clients.following(streamable(url, token), version) as (assistant, changes),
    ):
        assert assistant.client.server_capabilities.tools.list_changed
        assert assistant.call("first") == {"text": "first"}
        save(plugin, PLUGIN.format("second"))
        changes.get(timeout=30)
        assert assistant.call("second") == {"text": "second"}


def test_a_port_without_http_is_refused():
    done = subprocess.run([*STRETTO, "serve", "--port", "0"], input="", capture_output=True, text=True)
    assert (done.returncode, "Add --http" in done.stderr) == (1, True)


@pytest.mark.parametrize("plugin", ["http", "mcp"])
def test_the_plugin_keeps_its_contracts(plugin):
    done = subprocess.run([*STRETTO, "plugin", "test", plugin], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
