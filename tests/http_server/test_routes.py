from concurrent.futures import ThreadPoolExecutor

from starlette.testclient import TestClient

from http_server.rig import AGENT, PERSON, TOKENS, bearer, client_of, following, hosted, refused, serving
from support import eventually


def test_the_longest_path_wins_and_no_route_sees_a_token(client, url):
    def seen(path, token=AGENT):
        with client_of(url, token) as client:
            answer = client.get(path).json()
        assert not any(token in answer["all"] for token in TOKENS)
        return answer["route"], answer["root"], answer["caller"]

    assert seen("/reports/2024", PERSON) == ("reports", "/reports", "person")
    assert seen("/reports") == ("reports", "/reports", "agent")
    assert seen("/reports-old") == ("page", "", "agent")
    assert seen("/", token=None) == seen("/", token="wrong") == ("page", "", None)


def test_no_route_takes_the_place_of_an_operation(client, stand_ins):
    stand_ins.reports.path = "/api/project_folders"
    assert client.post("/api/project_folders").json() == {"projects": {}}


def test_a_route_is_opened_once_when_it_is_needed_and_closed_at_the_end(bench, stand_ins):
    with serving(bench.engine) as url, client_of(url) as client, ThreadPoolExecutor() as pool:
        assert {response.status_code for response in pool.map(client.get, ["/reports"] * 4)} == {200}
        assert stand_ins.reports.life == ["opened"]
    assert (stand_ins.reports.life, stand_ins.page.life) == (["opened", "closed"], [])


def test_a_route_that_fails_harms_no_other(client, url, stand_ins, caplog):
    with client_of(url, token=None) as stranger:
        for path, answer in (("/broken", (503, "route_failed")), ("/crash", (500, "internal"))):
            assert refused(response := stranger.get(path)) == answer
            assert "private" not in response.text
    assert "a private detail" in client.get("/broken").text
    assert stand_ins.broken.attempts == 1
    assert 'The route "broken" is disabled' in caplog.text
    assert client.get("/").status_code == client.post("/api/project_folders").status_code == 200


def test_neither_a_stream_nor_a_call_holds_up_the_end(bench, stand_ins, caplog):
    server = serving(bench.engine)
    with client_of(server.__enter__()) as client, ThreadPoolExecutor() as pool:
        call = pool.submit(client.post, "/api/hang")
        assert stand_ins.entered.acquire(timeout=20)
        with client.stream("GET", "/reports/endless") as response:
            server.__exit__(None, None, None)
            assert response.read() == b"begun\n"
        assert refused(call.result()) == (503, "closed")
    assert caplog.messages == []


def test_a_host_mounts_it_below_a_prefix(bench, stand_ins):
    bench.init("a")
    with hosted(bench.engine, "/tools/stretto") as url, client_of(url) as client:
        assert client.post("/api/project_folders").json() == {"projects": {"p": str(bench.source)}}
        assert client.get("/api/openapi.json").json()["servers"] == [{"url": "/tools/stretto"}]
        assert client.get("/reports/a").json()["root"] == "/tools/stretto/reports"
        assert client.get("/reports", headers=bearer("wrong")).status_code == 401
        with following(client, project="p", after=0) as stream:
            assert next(stream)["id"] == 1
    assert stand_ins.reports.life == ["opened", "closed"]


def test_closing_the_engine_closes_a_mounted_apps_routes_and_streams(bench, stand_ins):
    with hosted(bench.engine, "/s") as url, client_of(url) as client, following(client) as stream:
        client.get("/reports").raise_for_status()
        bench.engine.close()
        assert list(stream) == []
        eventually(lambda: stand_ins.reports.life == ["opened", "closed"])
        assert refused(client.get("/reports")) == (503, "closed")


def test_it_outlives_an_event_loop(bench, stand_ins):
    # Outside a `with` block, this client makes a loop for each request.
    client = TestClient(bench.engine.asgi_app(tokens=TOKENS), "http://localhost", headers=bearer(AGENT))
    assert [client.get("/reports").status_code for _ in range(2)] == [200, 200]
    assert stand_ins.reports.life == ["opened", "closed"] * 2
