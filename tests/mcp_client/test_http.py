"""Keys, OAuth and HTTP's own ways to fail, on loopback."""

import re
import socket
import subprocess
from urllib.request import urlopen

import pytest

from stretto_mcp.client.client import client_of
from support import PERSON, STRETTO, eventually, refusal


@pytest.mark.parametrize(("header", "value"), [("Authorization", "Bearer {}"), ("X-API-Key", "{}")])
def test_a_key_in_a_header(desk, site, monkeypatch, header, value):
    site.gate = (header, {value.format("right-key")})
    desk.declare(s={"url": site.url, "headers": {header: value.format("${KEY}")}})
    monkeypatch.setenv("KEY", "wrong-key")
    error = desk.tool("s.look")["error"]
    assert "HTTP 401" in error and "stretto mcp login s" in error
    monkeypatch.setenv("KEY", "right-key\n")
    assert desk.data_of("s.look") == "done"


@pytest.mark.parametrize(
    ("tool", "status", "attempts"), [("send", 429, 2), ("send", 400, 2), ("look", 503, 2), ("send", 500, 1)]
)
def test_a_status_is_retried_only_if_that_is_safe(desk, site, tool, status, attempts):
    desk.declare(s={"url": site.url})
    site.troubles = [status]
    result = desk.tool(f"s.{tool}")
    assert (result["success"], result["attempts"], len(site.calls)) == (attempts == 2, attempts, attempts)
    assert result.get("mayHaveRun", False) == (status == 500)


def test_a_forgotten_session_is_begun_again(desk, site):
    desk.declare(s={"url": site.url})
    desk.data_of("s.look")
    site.sessions.clear()
    assert (desk.tool("s.send")["attempts"], site.calls) == (2, ["look", "send"])


def test_a_wrong_address_says_so(desk, site):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        desk.declare(
            http={"url": url, "retries": 0},
            sse={"url": f"{url}/sse", "retries": 0},
            path={"url": f"{site.origin}/elsewhere"},
            kind={"url": site.url, "type": "sse"},
        )
        for name in ("http", "sse"):
            assert "cannot be reached" in desk.tool(f"{name}.look")["error"]
    for name in ("path", "kind"):
        assert 'Correct its "url" or its "type"' in desk.tool(f"{name}.look")["error"]


def as_person(desk, operation):
    return desk.engine.call(operation, {"server": "s"}, caller=PERSON)


def test_oauth_from_login_to_logout(desk, site):
    site.gate = ("Authorization", set())
    desk.declare(s={"url": site.url, "oauth": True})
    assert "stretto mcp login s" in desk.tool("s.look")["error"]
    refusal("needs_person", desk.engine.call, "mcp_login", {"server": "s"})
    assert "/authorize" not in site.paths

    with urlopen(as_person(desk, "mcp_login")["url"]) as page:
        assert b"close this tab" in page.read()
    eventually(lambda: desk.tool("s.look")["success"])
    store = desk.data / ".oauth"
    assert [path.stat().st_mode & 0o777 for path in (store, *store.iterdir())] == [0o700, 0o600]
    [token] = site.gate[1]
    echo = {"result": {"content": [{"type": "text", "text": token}]}}
    assert desk.data_of("s.look", echo) == "Bearer [secret]"

    desk.reopen()
    site.gate[1].clear()
    assert desk.data_of("s.send") == "done"
    assert site.grants == ["authorization_code", "refresh_token"]

    assert as_person(desk, "mcp_logout") == {"revoked": True}
    assert not site.refresh_tokens
    assert "needs a login" in desk.tool("s.look")["error"]


def log_in(desk):
    urlopen(as_person(desk, "mcp_login")["url"]).close()
    for login in client_of(desk.engine).logins.values():
        login.result()


def test_a_call_that_needs_more_scopes_names_them(desk, site):
    site.gate, site.call_scope = ("Authorization", set()), "files:write"
    desk.declare(s={"url": site.url, "oauth": True})
    log_in(desk)
    error = desk.tool("s.send")["error"]
    assert '["files:write"]' in error and '"scopes"' in error and "stretto mcp login s" in error
    desk.declare(s={"url": site.url, "oauth": {"scopes": ["files:write"]}})
    log_in(desk)
    assert desk.data_of("s.send") == "done"


def test_a_client_id_does_not_follow_the_server_to_another_issuer(desk, site):
    site.gate = ("Authorization", set())
    desk.declare(s={"url": site.url, "oauth": {"clientId": "ours"}})
    log_in(desk)
    site.issuer += "/other"
    assert f"now names {site.issuer}" in refusal("login_failed", as_person, desk, "mcp_login").message
    desk.declare(s={"url": site.url, "oauth": {"clientId": "ours", "issuer": site.issuer}})
    log_in(desk)
    assert desk.data_of("s.look") == "done"


def test_client_credentials(desk, site, monkeypatch):
    site.gate = ("Authorization", set())
    oauth = {"grant": "client_credentials", "issuer": site.origin, "clientId": "robot", "clientSecret": "${SECRET}"}
    desk.declare(s={"url": site.url, "oauth": oauth})
    monkeypatch.setenv("SECRET", "a-wrong-secret")
    assert "OAuth failed" in desk.tool("s.look")["error"]
    monkeypatch.setenv("SECRET", "robot-secret")
    assert [desk.data_of("s.look"), desk.data_of("s.send"), site.grants] == ["done", "done", ["client_credentials"]]
    assert "needs no login" in refusal("invalid_server", as_person, desk, "mcp_login").message


@pytest.mark.slow
@pytest.mark.parametrize("agrees", [True, False])
def test_the_login_command(desk, site, agrees):
    site.gate, site.person_agrees = ("Authorization", set()), agrees
    desk.declare(s={"url": site.url, "oauth": True})
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*STRETTO, "mcp", "login", "s"], **pipes) as login:
        try:
            assert "open this" in login.stdout.readline()
            urlopen(login.stdout.readline().strip()).close()
            output = login.communicate(timeout=30)[0]
        finally:
            login.kill()
    assert (login.returncode == 0, desk.tool("s.look")["success"]) == (agrees, agrees)
    assert ("Logged in." if agrees else 'The login to "s" failed') in output


@pytest.mark.parametrize("has_client", [True, False])
def test_a_login_with_a_callback_port(desk, site, has_client):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    site.gate = ("Authorization", set())
    oauth = {"callbackPort": port, "scopes": "read write", **({"clientId": "ours"} if has_client else {})}
    desk.declare(s={"type": "http", "url": site.url, "oauth": oauth})
    urlopen(as_person(desk, "mcp_login")["url"]).close()
    asked = site.asked
    assert (asked["client_id"], asked["scope"]) == ("ours" if has_client else "registered", "read write")
    assert re.fullmatch(f"http://localhost:{port}/{'' if has_client else '.+/'}callback", asked["redirect_uri"])
    eventually(lambda: desk.tool("s.look")["success"])
    desk.reopen()
    site.gate[1].clear()
    assert desk.data_of("s.look") == "done" and site.grants == ["authorization_code", "refresh_token"]


def test_the_issuer_is_read_from_the_address_of_its_metadata(desk, site):
    site.gate = ("Authorization", set())
    oauth = {"grant": "client_credentials", "clientId": "robot", "clientSecret": "robot-secret"}
    metadata = f"{site.origin}/.well-known/oauth-authorization-server"
    desk.declare(s={"url": site.url, "oauth": {**oauth, "authServerMetadataUrl": metadata}})
    assert desk.data_of("s.look") == "done"
