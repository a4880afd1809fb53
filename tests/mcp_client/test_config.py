"""mcp.json: where it is read from, how it may be written, and what a fault in it costs."""

import json
import sys

import pytest

from stretto_tools import listing
from support import PERSON, refusal, task


def test_a_later_file_wins_and_the_source_folder_counts_for_nothing(desk):
    desk.init(task("a"))
    pack = desk.data / ".workflows" / "flow"
    desk.declare(one=desk.stand_in("user"), two=desk.stand_in("user"), three=desk.stand_in("user"))
    desk.declare(pack, two=desk.stand_in("${run.pack}", "${run.python}"), three=desk.stand_in("pack"))
    desk.declare(desk.data / "p", three=desk.stand_in("${run.dir}"))
    for name in ("mcp.json", ".mcp.json"):
        (desk.source / name).write_text(json.dumps({"mcpServers": {"planted": desk.stand_in()}}))
    seen = {name: desk.data_of(f"{name}.about", project_name="p") for name in desk.servers(project_name="p")}
    assert {name: about["args"] for name, about in seen.items()} == {
        "one": ["user"],
        "two": [str(pack), sys.executable],
        "three": [str(desk.source)],
    }
    assert seen["one"]["cwd"] == str(desk.source)
    assert desk.data_of("three.about")["args"] == ["user"]


def test_variables_are_filled_in_and_no_others_are_passed_on(desk, monkeypatch, tmp_path):
    for name, value in {"COLOUR": "red", "EMPTY": "", "PRIVATE": "mine"}.items():
        monkeypatch.setenv(name, value)
    words = ["${COLOUR}", "${env:COLOUR}-${SIZE:-big}", "${EMPTY:-full}", "${SIZE:-}", "$${COLOUR}", "$COLOUR"]
    desk.declare(s=desk.stand_in(*words, env={"PORT": 80, "DEBUG": True}, cwd="~"))
    about = desk.data_of("s.about")
    assert about["args"] == ["red", "red-big", "full", "", "${COLOUR}", "$COLOUR"]
    assert (about["env"]["PORT"], about["env"]["DEBUG"], about["cwd"]) == ("80", "true", str(tmp_path / "home"))
    assert "PRIVATE" not in about["env"]


def test_secrets_are_masked_and_ordinary_values_are_not(desk, monkeypatch, tmp_path):
    for name, value in {"DB": "from-the-environment", "PIN_TOKEN": "4711", "LEVEL": "debug"}.items():
        monkeypatch.setenv(name, value)
    words = ["${DB}", "${PIN_TOKEN}", "--api-key", "literal-1", "pg://me:literal-2@db", "${LEVEL}", "${HOME}/notes"]
    plain = {"PLAIN": "plain text", "MAX_TOKENS": "4096", "MONKEY": "banana", "USE_AUTH": "true"}
    desk.declare(s=desk.stand_in(*words, env={"GH_PAT": "literal-3", "JSON": '{"apiKey": "literal-4"}', **plain}))
    about = desk.data_of("s.about")
    hidden = ["[secret]", "[secret]", "--api-key", "[secret]", "pg://me:[secret]@db"]
    assert about["args"] == [*hidden, "debug", f"{tmp_path}/home/notes"]
    assert about["env"].items() >= {"GH_PAT": "[secret]", "JSON": '{"apiKey": "[secret]"}', **plain}.items()


def test_a_variable_that_is_plainly_a_setting_is_not_masked(desk, monkeypatch):
    plain = {"TARGET": "acme/shop", "AWS_REGION": "eu-central-1", "API_URL": "https://api.example.com/v1"}
    plain |= {"A": "Big Shop Ltd", "B": "release-2.10"}
    hidden = {"REPO_TOKEN": "acme/one1", "C": "acme/two2", "D": "acme/three", "DB_USER": "acme-four", "E": "acme/five"}
    hidden |= {"F": "correct-horse", "PROJECT": "x9Fq/2LmZ7pRt", "HOOK_URL": "https://example.com/my-own-topic"}
    for name, value in (plain | hidden).items():
        monkeypatch.setenv(name, value)
    uses = ["--api-key", "a:${C}", "Authorization:Custom ${D}", "pg://${DB_USER}@db", "--org", "${A}"]
    env = {"OF_" + name: f"${{{name}}}" for name in plain | hidden} | {"BRANCH": "${B}", "PASSWORD": "1${E}"}
    desk.declare(s=desk.stand_in(*uses, env=env))
    seen = desk.data_of("s.about")["env"]
    assert {name: seen["OF_" + name] for name in plain | hidden} == plain | dict.fromkeys(hidden, "[secret]")


@pytest.mark.parametrize("use", [{"headers": {"X-Auth-User": "${ORG}"}}, {"oauth": {"clientId": "${ORG}"}}])
def test_a_setting_that_signs_in_is_masked(desk, monkeypatch, use):
    monkeypatch.setenv("ORG", "acme/shop")
    desk.declare(s=desk.stand_in("${ORG}"), remote={"url": "http://127.0.0.1:1/mcp", **use})
    assert desk.data_of("s.about")["args"] == ["[secret]"]


def test_no_server_gets_the_stores_credentials(desk, monkeypatch):
    monkeypatch.setenv("STRETTO_TOKEN", "hush-team-2")
    desk.declare(s=desk.stand_in("${STRETTO_TOKEN}"))
    assert "STRETTO_TOKEN leads to Stretto's own store" in desk.tool("s.about")["error"]


def test_a_program_or_folder_from_a_variable_is_named_when_it_is_missing(desk, monkeypatch):
    monkeypatch.setenv("TOOLS", "/no/such/folder")
    desk.declare(program={"command": "${TOOLS}/server"}, place=desk.stand_in(cwd="${TOOLS}"))
    assert '"/no/such/folder/server" cannot start' in desk.tool("program.look")["error"]
    assert "start in /no/such/folder," in desk.tool("place.look")["error"]


@pytest.mark.parametrize(
    ("entry", "route"),
    [
        ({"command": "x", "alwaysAllow": [], "env": None}, "stdio: x"),
        ({"type": "STDIO", "command": "x", "disabled": False}, "stdio: x"),
        ({"url": "http://me:pw@127.0.0.1:1/mcp?key=abc"}, "streamable-http: 127.0.0.1:1"),
        ({"type": "http", "url": "http://127.0.0.1:1/sse"}, "streamable-http: 127.0.0.1:1"),
        ({"type": "streamableHttp", "serverUrl": "http://127.0.0.1:1"}, "streamable-http: 127.0.0.1:1"),
        ({"transport": "streamable_http", "httpUrl": "http://127.0.0.1:1"}, "streamable-http: 127.0.0.1:1"),
        ({"url": "http://127.0.0.1:1/sse?a=b"}, "sse: 127.0.0.1:1"),
    ],
)
def test_the_spellings_of_other_clients(desk, entry, route):
    desk.declare(s=entry)
    assert desk.servers()["s"] == {"name": "s", "source": "mcp", "state": "idle", "detail": route}


def test_each_bad_entry_is_named_with_its_cause_and_the_good_one_works(desk):
    url = "http://127.0.0.1:1"
    bad = {
        "must be an object": "npx server",
        'either "command" or "url"': {},
        'Did you mean "command"': {"Command": "x"},
        'Did you mean "askFirst"': {"command": "x", "ask_first": True},
        '"args"': {"command": "x", "args": "a b"},
        "in seconds": {"command": "x", "timeout": 30_000},
        '"retries"': {"command": "x", "retries": -1},
        "variable ONE and TWO": {"command": "${ONE}", "args": ["${TWO}", "${ONE}"]},
        "${input:key} means nothing": {"command": "${input:key}"},
        "http:// or https://": {"url": "localhost:1"},
        'header "A"': {"url": url, "headers": {"A": "one\r\nB: two"}},
        "needs issuer and clientSecret": {"url": url, "oauth": {"grant": "client_credentials", "clientId": "me"}},
        'type "pigeon"': {"type": "pigeon"},
    }
    path = desk.declare(good=desk.stand_in(), **{f"s{index}": entry for index, entry in enumerate(bad.values())})
    servers = desk.servers()
    for index, cause in enumerate(bad):
        server = servers[f"s{index}"]
        assert server["state"] == "failed"
        assert cause in server["detail"] and f'"s{index}" in {path}' in server["detail"]
    assert "variable ONE" in desk.tool("s7.look")["error"]
    assert desk.data_of("good.look") == "done"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"mcpServers": {\n"a": }}', "line 2"),
        (b'{"mcpServers": {"a": {}, "a": {}}}', '"a" is given twice'),
        (b'{"mcpservers": {"a": {}}}', "does not have the form"),
        (b"[]", "does not have the form"),
        ("{}".encode("utf-16"), "UTF-8"),
        (b"[" * 100_000, "not valid JSON"),
        (b" " * 300_000, "256 KiB"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_and_the_others_work(desk, content, cause):
    desk.init(task("a"))
    desk.declare(good=desk.stand_in())
    path = desk.data / "p" / "mcp.json"
    path.write_bytes(content)
    servers = desk.servers(project_name="p")
    assert servers["good"]["state"] == "idle"
    assert servers[str(path)]["state"] == "failed" and cause in servers[str(path)]["detail"]


def test_a_file_as_an_editor_saves_it(desk):
    text = '\ufeff// Mine\r\n{"servers": {\r\n\r\n  "天气": {"command": "x",},\r\n  "off": {"enabled": false}}}\r\n'
    desk.declare().write_bytes(text.encode())
    assert {name: server["state"] for name, server in desk.servers().items()} == {"天气": "idle", "off": "disabled"}


def test_setting_a_variable_mends_the_entry(desk, monkeypatch):
    desk.declare(s=desk.stand_in("${WORD}"))
    assert not desk.tool("s.about")["success"]
    for word in ("one", "two"):
        monkeypatch.setenv("WORD", word)
        assert desk.data_of("s.about")["args"] == [word]


def test_doctor_looks_at_every_file_and_starts_nothing(desk):
    desk.init(task("a"))
    desk.declare(good=desk.stand_in(), odd=desk.stand_in(envFile=".env"), off={"disabled": True})
    desk.declare(desk.data / "p", absent={"command": "no-such-program"}, unset={"url": "${WHERE}"})
    (desk.data / ".workflows" / "flow" / "mcp.json").write_text("{")
    findings = desk.engine.checks["mcp"].run(desk.engine)
    expected = [
        ("ok", '"good"'),
        ("warning", "ignores envFile"),
        ("ok", "disabled"),
        ("error", "flow/mcp.json is not valid JSON"),
        ("error", '"no-such-program" is not installed'),
        ("error", "variable WHERE"),
    ]
    for finding, (status, words) in zip(findings, expected, strict=True):
        assert finding.status == status and words in finding.message
    assert desk.notes() == []


def test_a_file_with_its_servers_at_the_top(desk):
    path = desk.declare()
    path.write_text(json.dumps({"$schema": "any", "s": desk.stand_in()}))
    assert desk.data_of("s.look") == "done"
    desk.engine.call("mcp_config_set", {"server": "t", "entry": {"command": "x"}}, caller=PERSON)
    assert json.loads(path.read_text()) == {
        "$schema": "any",
        "mcpServers": {"s": desk.stand_in(), "t": {"command": "x"}},
    }


def test_ask_first_is_read_in_any_case(desk):
    desk.declare(s=desk.stand_in(askFirst=["Send"]))
    refusal("needs_approval", desk.tool, "s.send")
    assert desk.data_of("s.put") == "done" and "send" not in desk.notes()


def test_a_server_has_its_own_timeout_to_list(desk, monkeypatch):
    monkeypatch.setattr(listing, "SHARED_SECONDS", 0)
    desk.declare(s=desk.stand_in())
    assert "s.look" in desk.tools(None)
