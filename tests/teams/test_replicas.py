"""Replicas of `stretto serve --http` on a real PostgreSQL, and members who reach them only through STRETTO_URL."""

import re
import time
from urllib.parse import urlsplit

import pytest

from cli.conftest import cli as cli
from http_server.rig import client_of, following, refused
from support import approved, eventually, gate, seq, task, write_pack
from teams.cluster import AGENT, PATIENCE, Cluster
from teams.services import Proxy
from teams.stand_in_collector import StandInCollector

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

TRACE = "0af7651916cd43dd8448eb211c80319c"


def first_token(cli, store_url):
    with pytest.MonkeyPatch.context() as operator:
        operator.setenv("STRETTO_STORE", store_url)
        return cli("token", "create", "person", "Olga", "--all-projects", "--yes").out.strip()


def replicas(team, *names, **variables):
    """Their URLs."""

    def url_of(name):
        assert team.processes[name].poll() is None, team.log(name)
        return re.search(r"Serving a team: the studio at (\S+),", team.log(name))

    for name in names:
        team.spawn(name, "serve", "--http", "--port", "0", **variables)
    return [eventually(lambda name=name: url_of(name), PATIENCE)[1] for name in names]


def test_a_run_goes_through_two_replicas_and_a_worker(tmp_path, store_url, executor_url, cli, monkeypatch):
    def use(url, token):
        monkeypatch.setenv("STRETTO_URL", url)
        monkeypatch.setenv("STRETTO_TOKEN", token)

    check = gate({"type": "command", "run": ["grep", "-x", "worker", "build.txt"]}, id="check")
    root = seq(task("write", outputs=["prd"]), gate(approved("prd"), "build"), check)
    pack = write_pack(tmp_path / "flow", root, artifacts={"prd": {"review": True}})
    with StandInCollector() as collector, Cluster(tmp_path, store_url, executor_url) as team:
        olga, traced = first_token(cli, store_url), {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        team.worker("worker", **traced)
        one, two = replicas(team, "one", "two", **traced)
        use(one, olga)
        cli("pack", "push", pack, "--yes")
        ann = cli("token", "create", "person", "Ann", "--projects", "p", "--yes").out.strip()

        use(two, ann)
        cli("init", "p", team.make_remote(), "--workflow", "flow")
        with client_of(one, ann) as client, following(client, project="p") as events:
            cli("run", "p", "A confidential request.", "--", "sh", "-c", AGENT, status=3)
            cli("approve", "p", "prd", "--yes")
            verdict = next(event for event in events if event["type"] == "artifact.judged")
            assert verdict["caller"] == {"kind": "person", "name": "Ann", "channel": "script"}
            assert client.post("/api/team_info", headers={"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}).is_success

        team.processes["two"].terminate()
        assert team.processes["two"].wait(PATIENCE) == 0
        assert "cannot be reached" in cli("status", "p", status=1).err
        with Proxy(urlsplit(one).port) as line:
            release, member = team.hold("build"), {"STRETTO_URL": line.through(f"{one}/"), "STRETTO_TOKEN": ann}
            runner = team.spawn("laptop", "run", "p", "--", "sh", "-c", AGENT, STRETTO_STORE="", **member)
            eventually(lambda: "command launched" in team.log("laptop"), PATIENCE)
            # For three of its looks at the run, as while a replica is replaced.
            line.loses_answers = True
            time.sleep(1.5)
            line.loses_answers = False
            release()
            assert runner.wait(PATIENCE) == 0
        assert [launch.machine for launch in team.launches()] == ["worker", "worker"]
        assert team.pushed()["build.txt"] == "worker"

        # They send their last spans as they leave.
        for name in ("one", "worker"):
            team.processes[name].terminate()
        for name in ("one", "worker"):
            team.processes[name].wait(PATIENCE)
        logs = "".join(map(team.log, team.processes))

    spans = collector.spans()
    work = [span for span in spans if span.name in ("dispatch write", "dispatch build", "effect check")]
    assert len(work) == 3 and len({span.trace_id for span in work}) == 1
    assert "POST /api/artifact_approve" in {span.name for span in spans}
    assert [span.name for span in spans if span.trace_id.hex() == TRACE] == ["POST /api/team_info"]
    told = b"".join(collector.bodies) + logs.encode()
    assert not [secret for secret in (olga, ann, "confidential", "pg-s3cret") if secret.encode() in told]


def test_a_revocation_reaches_every_replica_and_a_lost_store_fails_closed(tmp_path, postgres, store_url, cli):
    olga = first_token(cli, store_url)
    with Cluster(tmp_path, store_url, "") as team:
        one, two = replicas(team, "one", "two")
        with client_of(one, olga) as manager:
            made = manager.post("/api/token_create", json={"name": "bot", "kind": "agent", "projects": ["p"]}).json()
            with client_of(two, made["token"]) as bot:
                assert bot.post("/api/team_info").json()["name"] == "bot"
                manager.post("/api/token_revoke", json={"id": made["id"]})
                assert refused(bot.post("/api/team_info")) == (401, "unauthorized")

            postgres.stop()
            try:
                for response in (manager.post("/api/team_info"), manager.get("/health/ready")):
                    assert refused(response) == (503, "store_unavailable") and str(postgres.port) not in response.text
                assert manager.get("/health").is_success
            finally:
                postgres.start()
            eventually(lambda: manager.get("/health/ready").is_success, PATIENCE)
            tokens = manager.post("/api/token_list").json()["tokens"]
            assert [token["name"] for token in tokens if token["revokedAt"]] == ["bot"]
