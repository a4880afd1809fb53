"""Programs get no credential of the store, and an agent gets one for its dispatch alone."""

import json
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from stretto_hookspecs import program_environment
from support import Bench, gate, seq, task

CREDENTIALS = {"PGPASSWORD": "hush-store-1", "COPY_PASSWORD": "hush-store-1", "STRETTO_TOKEN": "hush-team-2"}


def noting(file):
    return [sys.executable, "-c", "import os, sys; print(dict(os.environ), file=open(sys.argv[1], 'w'))", str(file)]


@pytest.mark.parametrize(
    ("given", "withheld"),
    [
        ({}, []),
        ({"STRETTO_STORE": "postgres://db/s"}, ["PGPASSWORD", "PGHOST", "COPY_PASSWORD"]),
        ({"STRETTO_STORE": "other://me:hush-store-1@db"}, ["PGPASSWORD", "COPY_PASSWORD"]),
        ({"STRETTO_EXECUTOR": "temporal://queues"}, ["TEMPORAL_API_KEY"]),
    ],
)
def test_a_librarys_variables_are_withheld_only_if_stretto_uses_it(monkeypatch, given, withheld):
    variables = {**CREDENTIALS, "PGHOST": "db", "TEMPORAL_API_KEY": "hush-queue-3", "OPENAI_API_KEY": "its-own-4"}
    for name, value in {**variables, **given}.items():
        monkeypatch.setenv(name, value)
    assert {*variables, *given} - program_environment().keys() == {*withheld, *given, "STRETTO_TOKEN"}


def test_an_agent_on_the_default_store_is_served_nothing(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("STRETTO_URL", "https://team.test")
    monkeypatch.setenv("STRETTO_TOKEN", "hush-team-2")
    bench.start("a")
    with bench.engine.drive("p", agents={"*": {"agent": "command", "with": {"run": noting(tmp_path / "a")}}}) as driver:
        assert driver.wait(60)
    seen = (tmp_path / "a").read_text()
    assert "STRETTO_DISPATCH" in seen and "STRETTO_URL" not in seen and "STRETTO_TOKEN" not in seen


@pytest.mark.slow
@pytest.mark.parametrize("is_in_environment", [True, False])
def test_on_postgresql_an_agent_reaches_its_dispatch_and_commands_nothing(
    store_url, tmp_path, monkeypatch, is_in_environment
):
    for name, value in {**CREDENTIALS, **({"STRETTO_STORE": store_url} if is_in_environment else {})}.items():
        monkeypatch.setenv(name, value)
    action = task("act", action="command", **{"with": {"run": noting(tmp_path / "action")}})
    check = gate({"type": "command", "run": noting(tmp_path / "check")})
    agent = [sys.executable, str(Path(__file__).with_name("stand_in_worker.py")), str(tmp_path / "agent")]
    with Bench(tmp_path) as bench:
        bench.reopen(store=store_url)
        roles = {"dev": "---\nwrites: [src/**]\n---\nYou write code."}
        bench.start(
            seq(task("a", outputs=["design"]), action, check), artifacts={"design": {"format": "md"}}, roles=roles
        )
        bench.call("project_init", project_name="q", project_dir=str(tmp_path / "q"), workflow="flow")
        with bench.engine.drive("p", agents={"*": {"agent": "command", "with": {"run": agent}}}) as driver:
            assert driver.wait(120)
        assert bench.settled()["type"] == "completed", bench.events("agent.ended")

    for program in ("agent", "action", "check"):
        noted = (tmp_path / program).read_text()
        assert "STRETTO_AGENT" in noted and "hush" not in noted and urlsplit(store_url).password not in noted
        assert ("STRETTO_TOKEN" in noted) == (program == "agent")
    seen = json.loads((tmp_path / "agent").read_text())
    assert "artifact_write" in seen["tools"] and "iteration_start" not in seen["tools"]
    assert "# Here" in seen["read"]
    assert "cannot call project_status" in seen["other project"] and "cannot call token_list" in seen["no worker's"]
    assert seen["routes"] == [200, 403, 404, 404]
    assert seen["guard"][0] == "" and "src/**" in seen["guard"][1]
    assert seen["late status"] == 401 and "has ended" in seen["late"]
    assert seen["late guard"][0] == "" and "has ended, so nothing more" in seen["late guard"][1]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(seen["environment"]["STRETTO_URL"]).port))
