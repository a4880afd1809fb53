"""A long log opens from a snapshot, which is only ever a cache; and `data_verify` trusts the log alone."""

import os
import pickle
import sqlite3
import zlib

import pytest

from stretto.store import ledger, snapshots
from support import approved, each, gate, loop, refusal, seq, task

ROOT = seq(task("a", outputs=["x"]), gate(approved("x")), each("x.items", "b"), loop(5000, "c"))


@pytest.fixture
def long(bench, monkeypatch):
    monkeypatch.setattr(ledger, "_UNSAVED_EVENTS", 10)
    bench.start(ROOT, artifacts={"x": {"format": "json", "review": True}})
    bench.ok("a", x={"items": [{"id": 1}, {"id": 2, "needs": [1]}]})
    bench.approve("x")
    bench.call("issue_create", title="It creaks.")
    bench.call("dispatch_report", dispatch_id=bench.dispatch("b[0]")["dispatchId"], question="Which?")
    bench.reopen()
    return bench


def snapshot(bench):
    [path] = (bench.data / ".cache").iterdir()
    return path


def spoil_an_early_event(bench):
    with sqlite3.connect(bench.data / "stretto.db") as db:
        db.execute("UPDATE events SET data = '{}' WHERE seq = 3")


def test_a_run_carries_on_from_a_snapshot_as_from_its_log(long):
    replayed = long.status(at=long.events()[-1]["seq"])
    spoil_an_early_event(long)
    long.reopen()
    assert {**long.status(), "at": replayed["at"]} == replayed
    long.person("question_answer", question_id="question-1", answer="That.")
    long.ok("b[0]")
    long.reopen()
    assert (long.ok("b[1]")["tasks"][0]["nodeId"], long.call("issue_list")["total"]) == ("c", 1)


def test_a_long_chain_of_attempts_is_no_trouble(long):
    long.person("question_answer", question_id="question-1", answer="That.")
    for id in ["b[0]", "b[1]", *["c"] * 600]:
        long.ok(id)
    long.reopen()
    spoil_an_early_event(long)
    assert long.node("loop")["round"] == 600


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


@pytest.mark.parametrize("harm", ["cut", "flip", "plant", "ahead"])
def test_a_bad_snapshot_is_ignored(long, harm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected, path = long.status(), snapshot(long)
    content = path.read_bytes()
    if harm == "ahead":
        with sqlite3.connect(long.data / "stretto.db") as db:
            db.execute("DELETE FROM events WHERE seq >= (SELECT max(seq) FROM events WHERE type = 'request.opened')")
        (long.data / "stretto.db-head").unlink()
    planted = snapshots._fingerprint() + zlib.compress(pickle.dumps(Planted()))
    path.write_bytes(
        {"cut": content[:-9], "flip": content[:-9] + b"x" + content[-8:], "plant": planted}.get(harm, content)
    )
    long.reopen()
    assert long.status()["nodes"] == expected["nodes"]
    assert (len(long.call("request_list")["requests"]), (tmp_path / "planted").exists()) == (harm != "ahead", False)


def test_it_goes_with_its_project(long):
    long.person("project_unregister")
    long.reopen()
    assert list((long.data / ".cache").iterdir()) == []


def verify(bench):
    return [(finding["status"], finding["message"]) for finding in bench.engine.call("data_verify")["findings"]]


def test_verifying_finds_what_a_snapshot_hides(long):
    assert [status for status, _ in verify(long)] == ["ok"]
    spoil_an_early_event(long)
    [(status, message)] = verify(long)
    assert (status, "event 3 does not match" in message) == ("error", True)
    refusal("store_damaged", long.status)


def test_verifying_mends_files_and_the_list_of_projects_and_names_altered_content(long):
    long.file("x.json").unlink()
    with sqlite3.connect(long.data / "stretto.db") as db:
        db.execute("DELETE FROM slots")
    assert "written again: x." in verify(long)[1][1]
    assert (long.file("x.json").exists(), list(long.engine.call("project_folders")["projects"])) == (True, ["p"])
    with sqlite3.connect(long.data / "stretto.db") as db:
        db.execute("UPDATE blobs SET content = x'00' WHERE length(content) < 100")
    assert "is missing or altered" in verify(long)[0][1]
