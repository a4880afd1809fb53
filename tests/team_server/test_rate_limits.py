"""Oversized requests and rate limits. The clock of the limits stands still, unless a test moves it."""

import socket
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from http_server.rig import bearer, following, refused
from stretto_http import admission, rate_limits
from stretto_team.keyring import Keyring
from support import eventually


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(rate_limits, "time", clock)
    return clock


def test_a_token_over_its_rate_limit_is_refused_for_a_while_and_others_go_on(server, clock):
    server.start("a")
    server.listen(rate_limit=1)
    bot, issue = server.client("bot"), {"project_name": "p", "title": "Again."}
    responses = [bot.post("/api/issue_create", json=issue) for _ in range(20)]
    taken = sum(response.is_success for response in responses)
    assert taken == 11 == len(server.call("issue_list")["issues"])
    assert (refused(responses[-1]), responses[-1].headers["retry-after"]) == ((429, "rate_limited"), "1")
    assert server.client("Ann").post("/api/team_info").is_success
    clock.now += 1
    assert [bot.post("/api/team_info").status_code for _ in range(2)] == [200, 429]


def test_a_flood_of_strangers_reaches_neither_the_store_nor_members_nor_probes(server, monkeypatch):
    looks, holder = [], Keyring.holder
    monkeypatch.setattr(Keyring, "holder", lambda keyring, token: looks.append(token) or holder(keyring, token))
    server.listen(rate_limit=1)
    member, stranger = server.client("Ann"), server.client()
    assert member.post("/api/team_info").is_success
    guesses = Counter(stranger.get("/api", headers=bearer(f"guess-{n}")).status_code for n in range(50))
    assert (guesses, len(looks)) == ({401: 20, 429: 30}, 21)
    assert Counter(stranger.get("/api").status_code for _ in range(20)) == {401: 10, 429: 10}
    assert member.post("/api/team_info").is_success
    assert stranger.get("/health").is_success and stranger.get("/health/ready").is_success


def test_one_token_cannot_hold_every_connection(server, monkeypatch):
    monkeypatch.setattr(rate_limits, "OPEN_AT_ONCE", 2)
    server.listen()
    client = server.client("Ann")
    with ExitStack() as streams:
        for _ in range(2):
            streams.enter_context(following(client))
        assert refused(client.post("/api/team_info")) == (429, "rate_limited")
        assert server.client("bot").post("/api/team_info").is_success
    eventually(lambda: client.post("/api/team_info").is_success)


@pytest.mark.parametrize("path", ["/api/artifact_write", "/mcp", "/sse/messages"])
def test_an_oversized_request_is_refused_before_its_body_is_sent(server, path):
    def status(header, token=server.tokens["bot"]):
        with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=20) as raw:
            raw.sendall(
                f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n{header}".encode()
            )
            return int(raw.recv(100).split()[1])

    server.listen()
    assert status(f"Content-Length: {admission.BODY_BYTES + 1}\r\n\r\n") == 413
    assert status("Content-Length: 1000000\r\n\r\n", token="wrong") == 401
    assert status(f"X-Endless: {'x' * 20_000}") == 400


def test_a_body_of_undeclared_length_is_cut_off_on_mcp_too(server, monkeypatch):
    monkeypatch.setattr(admission, "BODY_BYTES", 100)
    server.listen()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    response = server.client("bot").post("/mcp", content=iter([b" " * 60] * 2), headers=headers)
    assert refused(response) == (413, "too_large")
