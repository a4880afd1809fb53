import socket
from urllib.parse import urlsplit

import pytest

from http_server.rig import AGENT, PERSON, bearer, client_of, refused, serving
from stretto import Caller, Engine
from stretto_http import admission, listening
from support import refusal


def test_every_route_checks_the_token_the_host_and_the_origin(tmp_path, stand_ins, caplog):
    caplog.set_level(1)
    with Engine(tmp_path / "data", plugins=[stand_ins.plugin]) as engine, serving(engine) as url:
        routes = engine.routes.values()
        assert {"/mcp", "/sse"} <= {route.path for route in routes}
        guarded = [("POST", f"/api/{name}") for name in engine.operations]
        guarded += [("GET", path) for path in ("/api", "/api/events", "/api/openapi.json")]
        guarded += [
            (method, route.path) for route in routes if not route.public for method in ("GET", "POST", "DELETE")
        ]
        guarded += [("POST", "/sse/messages")]
        public = [("GET", route.path) for route in routes if route.public]
        with client_of(url, token=None) as client:
            for method, path in guarded:
                for headers in ({}, bearer(AGENT + "x")):
                    assert refused(client.request(method, path, headers=headers)) == (401, "unauthorized"), path
            for method, path in guarded + public:
                for header, answer in (
                    ({"Host": "elsewhere.test"}, (421, "wrong_host")),
                    ({"Origin": "http://elsewhere.test"}, (403, "wrong_origin")),
                ):
                    assert refused(client.request(method, path, headers={**bearer(PERSON), **header})) == answer, path
    assert stand_ins.page.life == stand_ins.reports.life == []
    assert AGENT not in caplog.text and PERSON not in caplog.text


def test_only_the_whole_token_in_its_header_counts(url):
    with client_of(url, token=None) as client:
        for value in (AGENT, f"Basic {AGENT}", f"Bearer {AGENT[:-1]}", "Bearer", "Bearer é".encode()):
            response = client.get("/reports", headers={"Authorization": value})
            assert (response.status_code, response.headers["www-authenticate"]) == (401, 'Bearer realm="Stretto"')
        assert client.get("/reports", params={"token": AGENT}).status_code == 401
        assert client.get("/reports", headers={"Authorization": f"bearer  {AGENT}"}).status_code == 200
        assert client.get("/health", headers={"Host": "192.0.2.7:7878"}).json() == {"status": "ok"}


def test_the_hosts_and_origins_that_pass(bench):
    with serving(bench.engine, allowed_hosts=["Build.test"]) as url, client_of(url) as client:

        def status(**headers):
            return client.get("/reports", headers=headers).status_code

        assert {status(Host=host) for host in ("LOCALHOST:1", "[::1]:80", "127.0.0.1", "build.test:443")} == {200}
        assert {status(Host=host) for host in ("localhost.x.test", "127.0.0.1.test", "x@localhost", "")} == {421}
        assert status(Origin=url) == status(Host="build.test", Origin="https://build.test") == 200
        assert {status(Origin=origin) for origin in ("null", "http://127.0.0.1:1", f"{url}.test", "")} == {403}


def test_a_large_body_is_refused_before_it_is_read(url, client, monkeypatch):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20) as raw:
        head = f"POST /api/x HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {AGENT}\r\n"
        raw.sendall(f"{head}Content-Length: {admission.BODY_BYTES + 1}\r\n\r\n".encode())
        assert raw.recv(1000).startswith(b"HTTP/1.1 413")
    monkeypatch.setattr(admission, "BODY_BYTES", 100)
    assert refused(client.post("/api/x", content=iter([b" " * 60] * 2))) == (413, "too_large")


@pytest.mark.parametrize(
    "settings",
    [{}, {"tokens": None, "allowed_hosts": ["a.test"]}, {"tokens": {"short": Caller()}, "allowed_hosts": ["a.test"]}],
)
def test_it_does_not_listen_beyond_loopback_unprepared(bench, monkeypatch, settings):
    monkeypatch.setattr(listening, "_listen", lambda *_: pytest.fail("It went on to listen."))
    error = refusal("unsafe_address", serving(bench.engine, address="0.0.0.0", **settings).__enter__)
    assert "STRETTO_TOKEN" in error.message and "--allow-host" in error.message


def test_a_token_and_a_name_let_it_listen_beyond_loopback(bench, monkeypatch):
    asked, listen = [], listening._listen
    monkeypatch.setattr(listening, "_listen", lambda address, port: asked.append(address) or listen("127.0.0.1", port))
    with serving(bench.engine, address="0.0.0.0", allowed_hosts=["a.test"]):
        assert asked == ["0.0.0.0"]


def test_bad_settings_are_refused_without_showing_a_token(bench, url):
    assert "is in use" in refusal("port_in_use", serving(bench.engine, port=urlsplit(url).port).__enter__).message
    refusal("invalid_arguments", serving(bench.engine, port=70_000).__enter__)
    for tokens in (None, {}, ["hush"], {"hush": "person"}, {"": Caller()}, {"hush hush": Caller()}):
        assert "hush" not in refusal("invalid_arguments", bench.engine.asgi_app, tokens=tokens).message
    for name in ("*", "http://a.test", "a.test:80"):
        refusal("invalid_arguments", bench.engine.asgi_app, tokens={"t": Caller()}, allowed_hosts=[name])
