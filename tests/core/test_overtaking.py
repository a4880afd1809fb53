"""Another process gets in between a call's commit and what the call then does to files."""

import pytest

from core.rig import DOC
from stretto import Caller, Engine
from stretto.store.sqlite import SqliteStore
from support import par, seq

pytestmark = pytest.mark.durability

STEPS = {"doc": {"steps": [{"id": "outline"}, {"id": "text"}]}}


@pytest.fixture
def overtake(rig, monkeypatch):
    """Have a second engine make these calls right after the next commit."""
    commit = SqliteStore.commit
    rig.reopen(effects=False)  # Else the next commit may be a background thread's.

    def arrange(*calls):
        def commit_and_pause(store):
            monkeypatch.setattr(SqliteStore, "commit", commit)
            commit(store)
            with Engine(rig.data, effects=False) as other:
                for operation, arguments in calls:
                    other.call(operation, {"project_name": "p", **arguments}, caller=Caller.person("ada"))

        monkeypatch.setattr(SqliteStore, "commit", commit_and_pause)

    return arrange


def write(content, **more):
    return "artifact_write", {"artifact_id": "doc", "content": content, **more}


def files_holding(rig, text):
    return [path for path in (rig.data / "p").rglob("*") if path.is_file() and text in path.read_text()]


def test_an_overtaken_revision_does_not_come_back_as_an_edit(rig, overtake):
    rig.start(seq("a"), artifacts=DOC)
    overtake(write("newer"))
    assert rig.call("artifact_write", artifact_id="doc", content="older")["revision"] == 1
    assert rig.file("doc.md").read_text() == "newer"
    assert (rig.read("doc")["revision"], rig.read("doc")["content"]) == (2, "newer")


def test_an_overtaken_step_does_not_replace_the_newer_one(rig, overtake):
    rig.start(seq("a"), artifacts=STEPS)
    overtake(write("newer", step="outline"))
    rig.call("artifact_write", artifact_id="doc", content="older", step="outline")
    assert rig.file("doc.outline.md").read_text() == "newer"


def test_the_file_is_still_written_when_the_other_call_was_about_something_else(rig, overtake):
    rig.start(par("a", "b"), artifacts=DOC)
    overtake(("issue_create", {"title": "Unrelated"}))
    rig.call("artifact_write", artifact_id="doc", content="only")
    assert rig.file("doc.md").read_text() == "only"


def test_a_persons_return_to_an_overtaken_revision_counts_as_an_edit(rig, overtake):
    rig.start(seq("a"), artifacts=DOC)
    rig.call("artifact_write", artifact_id="doc", content="first")
    rig.file("doc.md").write_text("edited")
    overtake(write("newer"))
    rig.read("doc")
    rig.file("doc.md").write_text("first")
    assert (rig.read("doc")["revision"], rig.read("doc")["content"]) == (4, "first")


def test_content_that_was_erased_meanwhile_reaches_no_file(rig, overtake):
    rig.start(seq("a"), artifacts=DOC)
    overtake(write("harmless"), ("content_erase", {"artifact_id": "doc", "revision": 1}))
    rig.call("artifact_write", artifact_id="doc", content="hunter2")
    assert (files_holding(rig, "hunter2"), files_holding(rig, "harmless")) == ([], [rig.file("doc.md")])


def test_a_project_that_was_deleted_meanwhile_gets_no_file(rig, overtake):
    rig.start(seq("a"), artifacts=DOC)
    overtake(("project_unregister", {"keep_data": False}))
    rig.engine.call("artifact_write", {"project_name": "p", "artifact_id": "doc", "content": "late"})
    assert not (rig.data / "p").exists()
