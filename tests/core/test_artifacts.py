"""Revisions, steps, the files that mirror them, and edits of those files."""

import hashlib
import os

import pytest

from core.rig import DATA, DOC, ids
from support import exists, field, gate, refusal, seq, task

OWN = ("artifacts", ".written")
STEPS = [{"id": "outline", "format": "json"}, {"id": "draft"}, {"id": "final"}]
STEPPED = {
    "artifacts": {"prd": {"review": True, "steps": STEPS}},
    "schemas": {
        "prd.outline": {"jsonFields": [{"field": "parts", "required": True}]},
        "prd.final": {"minLength": 8},
        "prd": {"sections": [{"heading": "# Goal", "required": True}]},
    },
}


def set_aside(rig):
    """The text of every file in the run's folder that is not an artifact's copy."""
    files = (path for path in (rig.data / "p").rglob("*") if path.is_file() and path.parent.name not in OWN)
    return [path.read_text() for path in files]


def test_each_change_is_a_numbered_immutable_revision_with_its_hash(rig):
    rig.start("a", artifacts=DOC)
    assert [rig.write("doc", text)["revision"] for text in ("One.", "One.", "Two.", "One.")] == [1, 1, 2, 3]
    assert [rig.read("doc", revision=number)["content"] for number in (1, 2, 3)] == ["One.", "Two.", "One."]
    assert rig.events("artifact.written")[1]["data"]["sha256"] == hashlib.sha256(b"Two.").hexdigest()
    rig.refused("not_found", rig.read, "doc", revision=4)


@pytest.mark.parametrize(("format", "text"), [("md", "# 标题\n"), ("json", "[1]"), ("html", "<p>Hi</p>")])
def test_the_current_revision_is_a_file_and_nothing_goes_into_the_source(rig, format, text):
    rig.start("a", artifacts={"doc": {"format": format}})
    assert rig.write("doc", text)["path"] == str(rig.file(f"doc.{format}"))
    assert rig.file(f"doc.{format}").read_text() == text
    rig.ok("a")
    assert list(rig.source.iterdir()) == []


def test_output_puts_the_file_in_the_project_and_saves_what_was_there(rig):
    rig.start("a", artifacts={"doc": {"output": "{project}/docs/{context}"}})
    path = rig.source / "docs" / "iter-1" / "doc.md"
    path.parent.mkdir(parents=True)
    path.write_text("The user's own notes.")
    rig.write("doc", "New.")
    rig.person("request_confirm", request_id="request-1")
    assert path.read_text() == "New."
    assert "The user's own notes." in set_aside(rig)


def test_looking_at_an_ended_run_does_not_touch_a_file_that_a_later_run_owns(rig):
    rig.start(task("a", outputs=["doc"]), artifacts={"doc": {"output": "{project}"}})
    rig.write("doc", "One.")
    rig.ok("a", doc="Two.")
    rig.call("iteration_start")
    rig.write("doc", "One.")
    assert rig.read("doc", context="iter-1")["content"] == "Two."
    assert (rig.source / "doc.md").read_text() == "One."
    assert rig.read("doc")["content"] == "One."


def test_looking_at_an_open_iteration_does_not_undo_a_patchs_write_to_the_same_file(rig):
    write = task("a", outputs=["doc"])
    root = seq(write, gate(exists("doc"), "b"))
    rig.start(root, artifacts={"doc": {"output": "{project}"}}, patchRoot=write)
    rig.ok("a", doc="The iteration's.")
    rig.call("patch_start")
    rig.write("doc", "The patch's.")
    rig.status(context="iter-1")
    assert (rig.source / "doc.md").read_text() == "The patch's."
    assert rig.read("doc")["content"] == "The patch's."


def test_the_list_shows_what_has_been_written(rig):
    rig.start("a", artifacts=DOC | DATA)
    rig.write("data", {"n": 1})
    assert [(entry["id"], entry["revision"]) for entry in rig.call("artifact_list")["artifacts"]] == [("data", 1)]
    rig.refused("not_found", rig.read, "doc")
    assert '"data"' in rig.refused("unknown_artifact", rig.write, "date", "x").message


@pytest.mark.parametrize("key", ["unmanaged", "external"])
def test_an_unmanaged_output_is_neither_written_nor_checked(rig, key):
    rig.start(task("a", outputs=["code"]), artifacts={"code": {key: True, "output": "{project}/src"}})
    assert str(rig.source / "src") in rig.prompt("a")
    rig.refused("unmanaged", rig.write, "code", "print()")
    assert rig.ok("a")["type"] == "completed"


def test_a_completed_run_takes_no_writes_or_edits(rig):
    rig.start("a", artifacts=DOC)
    rig.ok("a", doc="Final.")
    rig.refused("run_ended", rig.write, "doc", "Later.")
    rig.file("doc.md").write_text("Later.")
    assert (rig.read("doc")["revision"], rig.read("doc")["content"]) == (1, "Final.")


def test_steps_go_in_order_and_only_the_last_becomes_the_artifact(rig):
    rig.start(seq(task("a", outputs=["prd"]), "b"), **STEPPED)
    dispatch = rig.dispatch("a")
    assert "outline" in rig.refused("unknown_step", rig.write, "prd", "# Goal\nAll at once.").message
    rig.refused("unknown_step", rig.write, "prd", "Text.", step="ghost")
    assert "outline" in rig.refused("step_order", rig.write, "prd", "Text.", step="draft").message
    rig.refused("invalid_artifact", rig.write, "prd", {}, step="outline")
    first = rig.write("prd", {"parts": [1]}, step="outline")
    assert (first["nextStep"], first["nextAction"]["reviews"]) == ("draft", [])
    rig.write("prd", "Rough.", step="draft")
    rig.refused("outputs_missing", rig.report, dispatch)
    assert rig.write("prd", "# Goal\nDone.", step="final")["review"] == "pending"
    assert (rig.read("prd")["content"], rig.read("prd.draft")["content"]) == ("# Goal\nDone.", "Rough.")
    assert rig.file("prd.outline.json").read_text() == '{"parts": [1]}'
    assert ids(rig.report(dispatch)["nextAction"]) == ["b"]


def test_a_last_step_that_fails_either_schema_is_not_recorded(rig):
    rig.start("a", **STEPPED)
    rig.write("prd", {"parts": [1]}, step="outline")
    rig.write("prd", "Rough.", step="draft")
    error = rig.refused("invalid_artifact", rig.write, "prd", "Short.", step="final")
    assert {fault["code"] for fault in error.details["errors"]} == {"content_too_short", "missing_section"}
    rig.refused("not_found", rig.read, "prd.final")


def test_rewriting_a_step_drops_the_later_ones(rig):
    rig.start(task("a", outputs=["prd"]), **STEPPED)
    for step, content in (("outline", {"parts": [1]}), ("draft", "Rough."), ("final", "# Goal\nDone.")):
        rig.write("prd", content, step=step)
    rig.write("prd", {"parts": [2]}, step="outline")
    rig.refused("step_order", rig.write, "prd", "# Goal\nOther.", step="final")
    rig.refused("outputs_missing", rig.report, rig.dispatch("a"))


def test_step_is_ignored_on_an_artifact_without_steps(rig):
    rig.start("a", artifacts=DOC)
    assert rig.write("doc", "Text.", step="draft")["revision"] == 1


def test_a_gate_judges_the_edited_file(rig):
    rig.start(seq("a", "b", gate(field("data", "ok", "eq", True), "p", "q")), artifacts=DATA)
    rig.ok("a", data={"ok": True})
    rig.file("data.json").write_text('{"ok": false}')
    assert ids(rig.ok("b")) == ["q"]
    assert rig.read("data")["revision"] == 2


def test_a_dispatch_gets_the_edited_file(rig):
    rig.start(seq(task("a", outputs=["doc"]), task("b", inputArtifacts=["doc"])), artifacts=DOC)
    rig.ok("a", doc="Before.")
    rig.file("doc.md").write_text("Edited.")
    assert "revision 2" in rig.prompt("b")
    assert "Edited." in rig.prompt("b")


def test_a_write_does_not_bury_an_edit(rig):
    rig.start("a", artifacts=DOC)
    rig.write("doc", "One.")
    rig.file("doc.md").write_text("Edited.")
    assert rig.write("doc", "Three.")["revision"] == 3
    assert rig.read("doc", revision=2)["content"] == "Edited."


def test_saving_the_file_with_a_bom_and_crlf_is_no_edit(rig):
    rig.start("a", artifacts=DOC)
    rig.write("doc", "One.\nTwo.\n")
    rig.file("doc.md").write_bytes("\ufeffOne.\r\nTwo.\r\n".encode())
    assert rig.read("doc")["revision"] == 1


@pytest.mark.parametrize("edit", [b'{"ok": tru', b"", '{"ok": true}'.encode("utf-16")], ids=["torn", "empty", "utf-16"])
def test_an_invalid_edit_holds_a_gate_until_it_is_mended(rig, edit):
    rig.start(seq("a", "b", gate(exists("data"), "p", "q")), artifacts=DATA)
    rig.ok("a", data={"ok": True})
    rig.file("data.json").write_bytes(edit)
    action = rig.ok("b")
    assert (action["type"], action["tasks"]) == ("decide", [])
    assert "data.json" in action["instructions"]
    assert rig.file("data.json").read_bytes() == edit
    rig.file("data.json").write_text('{"ok": 1}')
    assert rig.ready() == ["p"]


def test_an_invalid_edit_holds_a_dispatch_and_is_set_aside_by_the_next_write(rig):
    rig.start(seq("a", task("b", inputArtifacts=["data"])), artifacts=DATA)
    rig.ok("a", data={"ok": True})
    rig.file("data.json").write_text("{half a thought")
    assert "data.json" in refusal("invalid_edit", rig.dispatch, "b").message
    rig.write("data", {"ok": 2})
    assert set_aside(rig) == ["{half a thought"]
    assert rig.dispatch("b")["nodeId"] == "b"


def test_an_invalid_edit_holds_a_verdict_and_a_report(rig):
    rig.start(task("a", outputs=["data"]), artifacts={"data": {"format": "json", "review": True}})
    dispatch = rig.dispatch("a")
    rig.write("data", {"ok": True})
    rig.file("data.json").write_text("{")
    refusal("invalid_edit", rig.approve, "data")
    rig.refused("invalid_edit", rig.report, dispatch)


@pytest.mark.parametrize("left", ["One.", None], ids=["outdated", "missing"])
def test_a_copy_that_a_crash_left_behind_is_rewritten_and_not_taken_for_an_edit(rig, left, monkeypatch):
    rig.start("a", artifacts=DOC)
    rig.write("doc", "One.")
    if not left:
        rig.file("doc.md").unlink()
    with monkeypatch.context() as crash:
        crash.setattr("os.fsync", lambda descriptor: os.close(-1))  # The commit stands, and the file is not written.
        rig.write("doc", "Two.")
    assert (rig.file("doc.md").read_text() if rig.file("doc.md").exists() else None) == left
    rig.reopen()
    assert (rig.read("doc")["revision"], rig.file("doc.md").read_text()) == (2, "Two.")


def test_a_link_in_the_place_of_the_file_is_neither_read_nor_written_through(rig):
    outside = rig.tmp / "outside.md"
    outside.write_text("Private.")
    rig.start("a", artifacts=DOC)
    rig.write("doc", "One.")
    rig.file("doc.md").unlink()
    rig.file("doc.md").symlink_to(outside)
    assert rig.read("doc")["content"] == "One."
    rig.write("doc", "Two.")
    assert outside.read_text() == "Private."
