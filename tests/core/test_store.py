"""The event log, its hash chain, and what happens to a store that cannot be trusted."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256

import pytest

from core.rig import DOC, REVIEWED
from stretto import Caller, Engine
from support import approved, gate, par, refusal, seq, task

pytestmark = pytest.mark.durability


def sql(bench, statement):
    with closing(sqlite3.connect(bench.data / "stretto.db")) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture
def stored(bench):
    """A run that has got past its gate, in a store that no engine has open."""
    bench.start(seq(task("w", outputs=["prd"]), gate(approved("prd"), "p")), artifacts=REVIEWED)
    bench.ok("w", prd="需求")
    bench.approve("prd")
    bench.engine.close()
    return bench


def test_the_hash_chain_can_be_recomputed_from_the_file(stored):
    columns = "seq, type, version, at, context, caller, data, digest, hash"
    rows = sql(stored, f"SELECT {columns} FROM events ORDER BY seq")
    previous = bytes(32)
    for *envelope, data, digest, link in rows:
        assert data == json.dumps(json.loads(data), sort_keys=True, separators=(",", ":"))
        assert digest == sha256(data.encode()).digest()
        # The link is made from the payload's hash alone, so a payload can be erased.
        previous = sha256(previous + digest + "\n".join(map(str, envelope)).encode()).digest()
        assert link == previous
    assert [row[0] for row in rows] == list(range(1, len(rows) + 1))
    stored.reopen()
    assert stored.events()[-1]["hash"] == previous.hex()


def test_the_store_is_in_wal_mode_and_carries_a_format_version(stored):
    assert sql(stored, "PRAGMA journal_mode") == [("wal",)]
    assert sql(stored, "PRAGMA user_version") == [(1,)]


def test_the_log_only_grows_and_says_who_did_each_thing(rig):
    rig.start(seq("a", gate(approved("prd"))), artifacts=REVIEWED)
    early = rig.events()
    dispatch = rig.dispatch("a", caller=Caller(session="chat-1"))
    rig.write("prd", "Draft.", caller=rig.worker(dispatch))
    rig.report(dispatch)
    rig.approve("prd")
    assert rig.events()[: len(early)] == early
    assert {event["version"] for event in rig.events()} == {1}
    kinds = ("dispatch.opened", "artifact.written", "dispatch.ended", "artifact.judged", "gate.judged")
    assert [event["caller"] for event in rig.events(*kinds)] == [
        {"kind": "agent", "session": "chat-1"},
        {"kind": "agent", "project": "p", "dispatch": "dispatch-001"},
        {"kind": "agent"},
        {"kind": "person", "name": "reviewer", "channel": "api"},
        {"kind": "engine"},
    ]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("PRAGMA user_version = 2", "store_newer"),
        ("UPDATE events SET version = 2 WHERE seq = 3", "store_newer"),
        ("PRAGMA application_id = 7", "store_damaged"),
        ("DROP TABLE events", "store_damaged"),
        ("UPDATE events SET data = replace(data, '\"approved\"', '\"rejected\"')", "store_damaged"),
        ("UPDATE events SET caller = replace(caller, 'reviewer', 'somebody')", "store_damaged"),
        ("UPDATE events SET at = at + 1 WHERE seq = 4", "store_damaged"),
        ("DELETE FROM events WHERE seq = 4", "store_damaged"),
        ("DELETE FROM events WHERE seq = 1", "store_damaged"),
        ("DELETE FROM blobs", "store_damaged"),
    ],
)
def test_a_newer_or_altered_store_is_refused_and_left_untouched(stored, change, code):
    sql(stored, change)
    assert_refused_and_untouched(stored, code)


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: b"not a database" * 99,
        lambda raw: raw[: len(raw) // 2],
        lambda raw: raw[:100] + bytes(len(raw) - 100),
    ],
    ids=["other content", "cut short", "zeroed"],
)
def test_a_damaged_file_is_refused_and_left_untouched(stored, damage):
    path = stored.data / "stretto.db"
    path.write_bytes(damage(path.read_bytes()))
    assert_refused_and_untouched(stored, "store_damaged")


def assert_refused_and_untouched(bench, code):
    before = (bench.data / "stretto.db").read_bytes()
    bench.reopen()
    assert "untouched" in refusal(code, bench.next).message
    refusal(code, bench.dispatch, "p")
    refusal(code, bench.call, "project_init", project_dir=str(bench.source), workflow="flow")
    bench.engine.close()
    assert (bench.data / "stretto.db").read_bytes() == before


def test_altered_content_is_not_served(stored):
    sql(stored, "UPDATE blobs SET content = CAST('other' AS BLOB) WHERE length(content) < 10")
    stored.reopen()
    refusal("store_damaged", stored.read, "prd")


def test_one_damaged_project_leaves_the_others_working(stored):
    sql(stored, "DELETE FROM events WHERE seq = 4")
    stored.reopen()
    stored.call("project_init", project_name="q", project_dir=str(stored.source / "q"), workflow="flow")
    assert stored.call("iteration_start", project_name="q")["context"] == "iter-1"
    projects = stored.engine.call("project_status")["projects"]
    assert [(entry["project"], entry["status"]) for entry in projects] == [("p", "store_damaged"), ("q", "active")]


def test_a_data_folder_that_cannot_be_made_is_a_plain_refusal(tmp_path):
    (tmp_path / "file").touch()
    with Engine(tmp_path / "file" / "data") as engine:
        assert "STRETTO_DATA_DIR" in refusal("store_unavailable", engine.call, "project_status").message


def test_the_data_folder_is_the_variable_or_else_the_users(tmp_path, monkeypatch):
    with Engine() as engine:
        assert engine.data_dir == tmp_path / "data"
    monkeypatch.setenv("STRETTO_DATA_DIR", "")
    with Engine() as engine:
        assert engine.data_dir.is_relative_to(tmp_path / "home")


def test_a_closed_engine_says_so(stored):
    refusal("closed", stored.next)


def test_engines_and_threads_at_once_lose_no_update_and_repeat_no_id(rig):
    names = [f"t{number}" for number in range(24)]
    rig.start(seq(par(*names), "z"), artifacts=DOC)

    def work(engine, name):
        def call(operation, **arguments):
            return engine.call(operation, {"project_name": "p", **arguments})

        dispatch = call("role_dispatch", role="dev", node_id=name)["dispatchId"]
        revision = call("artifact_write", artifact_id="doc", content=name)["revision"]
        call("dispatch_report", dispatch_id=dispatch, status="completed")
        return dispatch, revision, call("issue_create", title=name)["issue"]["id"]

    with Engine(rig.data) as other, ThreadPoolExecutor(4) as pool:
        dispatches, revisions, issues = zip(*pool.map(work, [rig.engine, other] * 12, names), strict=True)
    assert (len(set(dispatches)), len(set(issues)), sorted(revisions)) == (24, 24, list(range(1, 25)))
    assert rig.ready() == ["z"]
    assert rig.read("doc")["content"] == rig.file("doc.md").read_text() == names[revisions.index(24)]


def test_a_report_and_what_follows_from_it_are_stored_together_or_not_at_all(rig):
    rig.start(seq("a", "b"))
    dispatch = rig.dispatch("a")
    when = "WHEN NEW.type = 'node.started'"
    sql(rig, f"CREATE TRIGGER fault BEFORE INSERT ON events {when} BEGIN SELECT RAISE(ABORT, 'disk fault'); END")
    rig.refused("store_damaged", rig.report, dispatch)
    assert rig.next()["running"][0]["dispatchId"] == dispatch["dispatchId"]
    sql(rig, "DROP TRIGGER fault")
    assert rig.report(dispatch)["nextAction"]["tasks"] == [{"nodeId": "b", "role": "dev"}]


@pytest.mark.parametrize("url", ["sqlite:{}/other.db", "sqlite://{}/other.db", "sqlite:../other.db"])
def test_a_sqlite_url_may_name_its_file(bench, tmp_path, url):
    bench.reopen(store=url.format(tmp_path))
    bench.init("a")
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.db")) == ["other.db"]
