import threading
from itertools import islice

from http_server.rig import WORKER, bearer, client_of, following, refused, serving
from stretto import Engine
from stretto_http import events
from support import eventually


def followers():
    return sum(thread.name == "stretto-follower" for thread in threading.enumerate())


def test_streams_share_one_subscription_and_hear_another_engine(bench, client):
    bench.start("a")
    before = followers()
    with following(client) as everything, following(client, project="p") as only_p, Engine(bench.data) as other:
        assert followers() == before + 1
        other.project("其他", bench.source.with_name("other"), workflow="flow")
        assert next(everything)["project"] == "其他"
        other.record("p", "test/said", {"text": "two\n\ndata: lines"})
        (listed,) = bench.events("test/said")
        expected = {"project": "p", **{key: listed[key] for key in ("seq", "type", "at", "context", "caller", "data")}}
        assert next(everything) == expected
        assert next(only_p) == {**expected, "id": listed["seq"]}
    eventually(lambda: followers() == before)


def test_a_stream_resumes_without_a_gap_or_a_repeat(bench, client):
    bench.init("a")
    with following(client):  # Its subscription has yet to deliver what the log already holds.
        for number in range(1005):
            bench.engine.record("p", "test/count", {"number": number})
        with following(client, project="p", after=0, headers={"Last-Event-ID": "2"}) as stream:
            bench.engine.record("p", "test/last", {})
            assert [event["id"] for event in islice(stream, 1005)] == list(range(3, 1008))
            bench.engine.record("p", "test/live", {})
            assert next(stream)["type"] == "test/live"
    with following(client, project="p", after=5000) as stream:
        assert next(stream)["id"] == 1


def test_a_stream_goes_on_into_a_project_that_is_made_anew(bench, client):
    bench.start("a")
    with following(client, project="p", after=len(bench.events())) as stream:
        for _ in range(2):  # By the second, the stream has caught up with the log.
            bench.engine.record("p", "test/live", {})
            assert next(stream)["type"] == "test/live"
        bench.person("project_unregister")
        bench.init("a")
        assert next(event for event in stream if event["type"] != "project.unregistered")["id"] == 1


def test_a_reader_that_falls_behind_is_cut_off_without_a_gap(bench, client, monkeypatch):
    bench.init("a")
    monkeypatch.setattr(events, "BACKLOG_BYTES", 10)
    with following(client, project="p") as stream:
        for _ in range(200):
            bench.engine.record("p", "test/count", {})
        assert [event["id"] for event in stream] == [2]


def test_an_idle_stream_has_heartbeats(client, monkeypatch):
    monkeypatch.setattr(events, "HEARTBEAT_SECONDS", 0.01)
    with client.stream("GET", "/api/events") as response:
        assert [line[0] for line in islice(filter(None, response.iter_lines()), 3)] == [":"] * 3


def test_streams_that_are_refused(bench, client):
    bench.start("a")
    for query in ("", "?project=p"):
        assert refused(client.get(f"/api/events{query}", headers=bearer(WORKER))) == (403, "forbidden")
    assert refused(client.get("/api/events?project=q")) == (404, "unknown_project")
    for query in ("after=1", "project=p&after=-1", "project=p&after=x"):
        assert refused(client.get(f"/api/events?{query}")) == (400, "invalid_arguments")


def test_stopping_ends_an_open_stream_cleanly(bench, caplog):
    before, server = followers(), serving(bench.engine)
    with client_of(server.__enter__()) as client, following(client) as stream:
        server.__exit__(None, None, None)
        assert list(stream) == []
    assert (followers(), caplog.messages) == (before, [])
