import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from jsonschema import Draft202012Validator

from http_server.rig import PERSON, WORKER, bearer, client_of, refused, serving
from stretto_http import api
from support import approved, eventually, gate, seq, task

P = {"project_name": "p"}
JSON = {"Content-Type": "application/json; charset=utf-8"}


def test_each_token_has_its_callers_rights(bench, client):
    bench.start(seq(task("a", outputs=["plan"]), gate(approved("plan"))), artifacts={"plan": {"review": True}})
    plan, text = {**P, "artifact_id": "plan"}, "# 计划\n" * 10_000

    def post(operation, arguments, token=None):
        return client.post(f"/api/{operation}", json=arguments, headers=token and bearer(token))

    dispatch = post("role_dispatch", {**P, "role": "dev"}).json()["dispatchId"]
    assert post("artifact_write", {**plan, "content": text}, WORKER).json()["revision"] == 1
    assert refused(post("issue_list", P, WORKER)) == (403, "forbidden")
    assert post("artifact_read", plan).json()["content"] == text
    post("dispatch_report", {**P, "dispatch_id": dispatch, "status": "completed"}).raise_for_status()
    assert post("artifact_approve", {**plan, "approved": True}).json()["review"] == "pending"
    assert refused(post("run_decide", {**P, "choice": "abort"})) == (403, "needs_person")
    assert post("artifact_approve", {**plan, "approved": True}, PERSON).json()["review"] == "approved"
    assert [event["data"]["by"] for event in bench.events("artifact.judged")] == ["reviewer"]


def test_a_client_that_hangs_up_stops_waiting_for_the_next_task(bench, url, monkeypatch):
    bench.start(seq("a", gate({"type": "command", "run": [sys.executable, "-c", "import time; time.sleep(60)"]}), "b"))
    report = {**P, "dispatch_id": bench.dispatch("a")["dispatchId"], "status": "completed", "next": True}
    call, ended = bench.engine.call, []

    def noting(name, *args, **keys):
        result = call(name, *args, **keys)
        ended.append(name)
        return result

    monkeypatch.setattr(bench.engine, "call", noting)
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", "/api/dispatch_report", json.dumps(report), {**JSON, **bearer(PERSON)})
    eventually(lambda: bench.events("dispatch.ended"))
    assert "dispatch_report" not in ended
    connection.close()
    eventually(lambda: "dispatch_report" in ended)


def test_refusals_have_fitting_statuses(bench, client):
    bench.start(seq("a", "b"))
    assert refused(client.post("/api/project_statu")) == (404, "unknown_operation")
    assert refused(client.post("/api/issue_list", json={"project_name": "q"})) == (404, "unknown_project")
    assert refused(client.post("/api/issue_create", json=P)) == (400, "invalid_arguments")
    early = client.post("/api/role_dispatch", json={**P, "role": "dev", "node_id": "b"})
    assert refused(early) == (409, "not_ready")
    assert early.json()["nextAction"]["tasks"] == [{"nodeId": "a", "role": "dev"}]
    wrong_way = client.get("/api/project_status")
    assert (*refused(wrong_way), wrong_way.headers["allow"]) == (405, "wrong_method", "POST")
    assert refused(client.post("/api/interrupt")) == (500, "internal")
    assert client.post("/api/oddities").json() == {"path": "a", "ratio": None, "name": "?"}


def test_the_body_is_a_json_object_or_nothing(client):
    assert refused(client.post("/api/project_folders", data={"offset": 0})) == (415, "not_json")
    for body in (b"{", b"[]", b"null", b'{"offset": NaN}', b"\xff{}", b"[" * 100_000):
        assert refused(client.post("/api/project_folders", content=body, headers=JSON)) == (400, "invalid_json")
    for body in (b"", b"\r\n", b"\xef\xbb\xbf{}\r\n"):
        assert client.post("/api/project_folders", content=body, headers=JSON).json() == {"projects": {}}


def test_slow_calls_hold_up_no_other_until_the_limit(bench, stand_ins, monkeypatch):
    monkeypatch.setattr(api, "CALLS_AT_ONCE", 2)
    with serving(bench.engine) as url, client_of(url) as client, ThreadPoolExecutor() as pool:
        calls = []
        for status in (200, 503):
            calls.append(pool.submit(client.post, "/api/hang"))
            assert stand_ins.entered.acquire(timeout=20)
            assert client.post("/api/project_folders").status_code == status
        stand_ins.release.set()
        assert [call.result().json() for call in calls] == [{"released": True}] * 2
        assert client.post("/api/project_folders").status_code == 200


def test_the_list_and_the_openapi_document_describe_every_operation(bench, client):
    bench.start("a")
    listed = {entry["name"]: entry for entry in client.get("/api").json()["operations"]}
    assert listed.keys() == bench.engine.operations.keys()
    assert listed["issue_create"]["inputSchema"]["required"] == ["project_name", "title"]
    assert {entry["access"] for entry in client.get("/api", headers=bearer(WORKER)).json()["operations"]} == {"worker"}

    response = client.get("/api/openapi.json")
    document = response.json()
    assert {f"/api/{name}" for name in listed} < document["paths"].keys()
    references = set(re.findall(r'"\$ref":"([^"]*)"', response.text))
    assert references <= {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}
    for arguments, status in ((P, "200"), ({}, "default")):
        content = document["paths"]["/api/issue_list"]["post"]["responses"][status]["content"]["application/json"]
        validator = Draft202012Validator({**content["schema"], "components": document["components"]})
        validator.validate(client.post("/api/issue_list", json=arguments).json())
        assert not validator.is_valid({})
