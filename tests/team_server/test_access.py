"""Every route and operation, as the engine lists them, against each kind of token that must not pass."""

import json
import re

import pytest
from mcp.types import ElicitResult

from http_server.rig import assistant_at, bearer, following, refused
from mcp_plugin.clients import LEGACY, MODERN
from stretto_hookspecs import StrettoError
from stretto_mcp.toolbox import groups_of
from team_server.rig import SECRET

#: Arguments are validated before rights are checked, so each call must be well-formed to test anything.
_BY_NAME = {
    "project_name": "p",
    "artifact_id": "prd",
    "dispatch_id": "dispatch-001",
    "node_id": "write",
    "pack": "flow",
    "role": "dev",
    "key": "approvals",
    "actionType": "screenshot",
    "url": "http://127.0.0.1",
}
_BY_TYPE = {"string": "x", "boolean": True, "integer": 1, "number": 1, "object": {"x": "x"}}
_METHODS = ("GET", "POST", "DELETE")
VERDICT = {"project_name": "p", "artifact_id": "prd"}


def well_formed(operation, **more):
    def sample(name, schema):
        if schema.get("type") == "array":
            return [sample(name, schema["items"])] if "type" in schema["items"] else []
        return _BY_NAME.get(name) or (schema["enum"][0] if "enum" in schema else _BY_TYPE[schema["type"]])

    schema = operation.input.model_json_schema()
    arguments = {name: sample(name, schema["properties"][name]) for name in schema.get("required", ())}
    arguments |= {name: value for name, value in more.items() if name in schema.get("properties", ())}
    operation.input.model_validate(arguments)
    return arguments


def is_about_a_project(operation):
    return "project_name" in operation.input.model_fields


def state_of(server):
    return server.events(), server.operator("token_list"), server.operator("pack_list")


@pytest.fixture(autouse=True)
def under_review(server, monkeypatch, tmp_path):
    (tmp_path / "index.html").write_text("A stand-in for the studio's page.")
    monkeypatch.setenv("STRETTO_STUDIO_BUNDLE", str(tmp_path))
    server.await_review()
    server.listen(rate_limit=0, groups=groups_of(server.engine))


def test_without_a_valid_token_only_the_page_and_the_probes_answer(server):
    server.revoke("Olga")
    before, client, routes = state_of(server), server.client(), server.engine.routes.values()
    paths = ["/api", "/api/events", "/api/openapi.json", "/sse/messages"]
    paths += [route.path for route in routes if not route.public]
    requests = [(method, path) for path in paths for method in _METHODS]
    requests += [("POST", f"/api/{name}") for name in server.engine.operations]
    for headers in ({}, bearer(server.tokens["Olga"]), bearer(server.tokens["Ann"][:-1])):
        for method, path in requests:
            assert refused(client.request(method, path, headers=headers)) == (401, "unauthorized"), path
    assert [route.path for route in routes if route.public] == ["/"]
    assert [client.get(path).status_code for path in ("/", "/health", "/health/ready")] == [200] * 3
    assert state_of(server) == before


def test_what_is_not_shared_is_refused_even_to_a_person_with_all_projects(server):
    client, operations = server.client("Olga"), server.engine.operations
    private = [name for name, operation in operations.items() if not operation.shared]
    assert {"run_command", "read_file", "tool_call", "mcp_config_set", "pack_save", "model_set"} <= set(private)
    for name in private:
        assert refused(client.post(f"/api/{name}", json=well_formed(operations[name]))) == (403, "forbidden"), name
    paths = [route.path for route in server.engine.routes.values() if not (route.shared or route.public)]
    assert "/agent" in paths
    for path in paths:
        assert {refused(client.request(method, path)) for method in _METHODS} == {(403, "forbidden")}, path
    offered = {entry["name"] for entry in client.get("/api").json()["operations"]}
    assert offered == operations.keys() - private
    assert not {f"/api/{name}" for name in private} & client.get("/api/openapi.json").json()["paths"].keys()


def test_another_projects_token_learns_and_changes_nothing(server):
    before, client, answered = state_of(server), server.client("Sam"), set()
    for name, operation in server.engine.operations.items():
        if is_about_a_project(operation):
            response = client.post(f"/api/{name}", json=well_formed(operation, project_name="p"))
            assert (refused(response), list(response.json())) == ((403, "forbidden"), ["error"]), name
        if "project_name" not in (arguments := well_formed(operation)):
            response = client.post(f"/api/{name}", json=arguments)
            assert response.status_code < 500, name
            assert not any(word in response.text for word in (SECRET, '"p"', '\\"p\\"', str(server.source))), name
            answered |= {name} if response.is_success else set()
    # One more here is one more thing that every token can see.
    assert answered == {
        *("project_status", "project_folders", "inbox_list", "run_list", "ship_list", "light_state", "team_info"),
        *("pack_list", "pack_check", "pack_read", "pack_schema", "plugin_list", "role_list"),
    }
    assert refused(client.get("/api/events", params={"project": "p"})) == (403, "forbidden")
    as_worker = {"Stretto-Caller": json.dumps({"kind": "agent", "project": "p", "dispatch": "dispatch-001"})}
    assert refused(client.post("/api/project_status", headers=as_worker)) == (403, "forbidden")
    assert state_of(server) == before


@pytest.mark.parametrize("project", ["q", ""])
def test_the_refusal_of_a_project_that_does_not_exist_names_no_other(server, project):
    client = server.client("Sam")
    for name, operation in server.engine.operations.items():
        if operation.shared and is_about_a_project(operation):
            said = client.post(f"/api/{name}", json=well_formed(operation, project_name=project)).text
            assert not re.search(r"\bp\b", said), name


def test_the_stream_of_all_projects_has_only_the_tokens_own(server):
    client = server.client("Sam")
    with following(client) as events:
        server.call("issue_create", title=SECRET)
        registered = client.post("/api/project_init", json={"project_name": "q", "project_dir": "ssh://git.test/q"})
        assert (registered.status_code, next(events)["project"]) == (200, "q")


@pytest.mark.slow
@pytest.mark.parametrize("way", [MODERN, LEGACY, "sse"])
def test_mcp_keeps_to_the_tokens_projects_and_to_what_is_shared(server, way):
    before, operations = state_of(server), server.engine.operations
    with assistant_at(server.url, way, server.tokens["Sam"]) as assistant:
        tools = assistant.tools()
        assert "event_list" in tools and all(operations[name].shared for name in tools)
        # All three ways lead to one toolbox, so one of them tries every operation.
        for name in operations if way == LEGACY else ("project_status", "run_command"):
            if is_about_a_project(operations[name]) or not operations[name].shared:
                arguments = well_formed(operations[name], project_name="p")
                reply = assistant.portal.call(assistant.client.call_tool, name, arguments)
                assert reply.is_error and reply.structured_content["error"]["code"] == "forbidden", name
    assert state_of(server) == before


@pytest.mark.parametrize(
    ("holder", "claim"), [("bot", {"kind": "person", "channel": "terminal"}), ("Olga", {"kind": "agent"})]
)
def test_an_agent_can_only_ask_for_what_is_a_persons(server, holder, claim):
    (events, *before), client = state_of(server), server.client(holder)
    for name, operation in server.engine.operations.items():
        if operation.access == "person":
            arguments = well_formed(operation, project_name="p")
            response = client.post(f"/api/{name}", json=arguments, headers={"Stretto-Caller": json.dumps(claim)})
            assert refused(response) == (403, "needs_person" if operation.shared else "forbidden"), name
    now, *after = state_of(server)
    assert after == before and {event["type"] for event in now[len(events) :]} == {"request.opened", "person.needed"}


def test_an_agents_token_does_the_agents_work_under_its_name(server):
    server.approve("prd")
    client, before = server.client("bot"), len(server.events())
    dispatch = client.post("/api/role_dispatch", json={"project_name": "p", "role": "dev"}).json()
    assert server.events()[before]["caller"] == {"kind": "agent", "name": "bot"}
    for name, operation in server.engine.operations.items():
        if operation.access != "person":
            response = client.post(f"/api/{name}", json=well_formed(operation, project_name="p"))
            is_barred = response.status_code == 403 and refused(response)[1] == "forbidden"
            assert response.status_code < 500 and is_barred == (not operation.shared or name == "data_verify"), name
    assert dispatch["nodeId"] == "build" and len(server.verdicts()) == 1


def test_only_a_persons_token_gives_a_verdict(server):
    for verdict in ({"approved": True}, {"approved": False, "comment": "No."}):
        server.client("bot").post("/api/artifact_approve", json={**VERDICT, **verdict})
        server.client("Sam").post("/api/artifact_approve", json={**VERDICT, **verdict})
    assert server.verdicts() == []
    posing = {"Stretto-Caller": json.dumps({"name": "Olga", "scope": ["*"]})}
    server.client("Ann").post("/api/artifact_approve", json={**VERDICT, "approved": True}, headers=posing)
    assert server.verdicts() == [("approved", "Ann", "api")]


@pytest.mark.parametrize(("holder", "verdicts"), [("Ann", [("approved", "Ann", "elicitation")]), ("bot", [])])
def test_an_assistants_form_counts_only_with_a_persons_token(server, holder, verdicts):
    async def agree(context, params):
        return ElicitResult(action="accept", content={"approve": True})

    with assistant_at(server.url, LEGACY, server.tokens[holder], elicitation_callback=agree) as assistant:
        assistant.call("artifact_approve", **VERDICT, approved=True)
    assert server.verdicts() == verdicts


@pytest.mark.parametrize(
    "keys",
    [
        {"env": {"API_KEY": "hush-hush"}},
        {"env": {"API_KEY": "${KEY:-hush-hush}"}},
        {"args": ["--token", "hush-hush"]},
        {"url": "http://127.0.0.1/mcp?key=hush-hush"},
        {"headers": {"Authorization": "Bearer hush-hush"}},
    ],
)
def test_a_pushed_pack_brings_no_key_into_the_store(server, keys):
    def files(entry):
        workflow = json.dumps({"root": {"type": "task", "id": "a", "role": "dev"}})
        return {"workflow.json": workflow, "roles/dev.md": "Do it.", "mcp.json": json.dumps({"s": entry}, indent=1)}

    with pytest.raises(StrettoError, match=r"Line \d of .*Write \$\{NAME\}") as refusal:
        server.operator("pack_upload", name="house", files=files(keys))
    assert "hush" not in refusal.value.message
    env = {"API_KEY": "${KEY}", "TOKEN": "${A:-}", "AUTH": "oauth", "CREDENTIALS": "${run.pack}/credentials.json"}
    plain = {"env": env, "args": ["--token", "${TOKEN}"], "headers": {"Authorization": "Bearer ${TOKEN}"}}
    assert server.operator("pack_upload", name="house", files=files(plain))["version"]
