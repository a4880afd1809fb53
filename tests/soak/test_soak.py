"""A brief soak, and proof that its audit can fail."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from soak.audit import audit, unclear
from soak.workload import Player, set_up
from stretto import Engine


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.timeout(400)
@pytest.mark.skipif(sys.platform != "linux", reason="the soak needs Linux")
def test_a_brief_soak():
    command = [sys.executable, Path(__file__).with_name("run.py"), "--size", "0.01"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.count(" ok: ")) == (0, 6), ended.stdout + ended.stderr


@pytest.fixture
def played(tmp_path):
    """A data folder, and what its one process was told."""
    data, facts = tmp_path / "data", []
    set_up(data, tmp_path / "sources")
    with Engine(data, effects=False) as engine:
        player = Player(engine, "one", random.Random(1), facts.append)
        for _ in range(6):
            player.play("p0")
        player.call("issue_create", "p0", "an issue", title="an issue")
    assert audit(data, facts) == []
    return data, facts


def change(data, statement):
    with closing(sqlite3.connect(data / "stretto.db")) as db, db:
        db.execute(statement)


def test_the_audit_misses_no_lost_call(played):
    data, facts = played
    change(data, "DELETE FROM events WHERE seq > 2")
    assert len({fact["operation"] for fact in facts}) == 5
    assert [" is lost" in problem for problem in audit(data, facts)] == [True] * len(facts)


def test_the_audit_finds_a_call_applied_twice(played):
    with Engine(played[0], effects=False) as engine:
        engine.call("issue_create", {"project_name": "p0", "title": "an issue"})
    assert audit(*played) == ["p0: the call an issue was applied twice"]


def test_the_audit_finds_a_refused_call_applied(played):
    data, facts = played
    facts[-1] |= {"result": None, "refusal": "store_unavailable"}
    assert audit(data, facts) == ["p0: issue_create an issue was refused with store_unavailable, yet applied"]


def test_the_audit_finds_a_broken_chain(played):
    change(played[0], "UPDATE events SET at = at + 1 WHERE seq = 30")
    assert audit(*played) == ["p0: the chain breaks at event 30"]


def test_a_message_is_clear_only_with_all_the_words_expected():
    facts = [{"refusal": "not_ready", "message": "Race."}, {"refusal": "internal", "message": "Full."}]
    assert unclear([*facts, {"warning": "Full. Free space."}], ("Full", "space")) == ["internal: Full."]
