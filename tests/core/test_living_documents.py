"""Artifacts with a `file` in the project, and `living` ones that later tasks edit."""

import pytest

from support import Bench, approved, each, gate, goto, refusal, seq, task

TASKS = """# Tasks

## Store
- [x] Done before
- [ ] Add a table
  that holds it
  - [ ] with an index

## Page
1.\u00a0[ ] Show it

```
- [ ] An example
```
"""
FLOW = seq(
    task("propose", outputs=["change", "tasks"]),
    gate(approved("tasks"), otherwise=goto("propose", 2)),
    each("tasks", task("build", inputArtifacts=["tasks"], brief="${item.section}: ${item.title}"), kind="sequence"),
    "archive",
)
ARTIFACTS = {"change": {"format": "json"}, "tasks": {"file": "changes/${change.id}/tasks.md", "living": True}}


def propose(bench, id="dark-mode"):
    return bench.report(bench.dispatch("propose"), outputs={"tasks": TASKS, "change": {"id": id}})


@pytest.fixture
def file(bench):
    bench.start(FLOW, artifacts=ARTIFACTS, roles={"dev": "---\nwrites: [src/**, archive/**]\n---\nYou build."})
    propose(bench)
    bench.approve("tasks")
    return bench.source / "changes/dark-mode/tasks.md"


def test_ticking_boxes_redoes_nothing_and_an_archived_file_stays_gone(bench, file):
    first = bench.dispatch("build[0]")
    assert "Store: Add a table that holds it" in first["prompt"] and "with an index" in first["prompt"]
    file.write_text(TASKS.replace("[ ] Add", "[x] Add"))
    assert bench.report(first)["nextAction"]["tasks"] == [{"nodeId": "build[1]", "role": "dev"}]
    bench.report(bench.dispatch("build[1]"), outputs={"tasks": TASKS.replace("[ ]", "[x]")})
    assert bench.read("tasks")["revision"] == 3 and "[ ]" not in file.read_text()
    archiving = bench.dispatch("archive")
    file.parent.rename(bench.source / "archive")
    assert bench.report(archiving)["nextAction"]["type"] == "completed"
    bench.engine.call("data_verify")
    assert not file.exists()


def test_an_edit_that_was_let_be_is_reviewed_if_its_gate_comes_again(bench, file):
    file.write_text(TASKS + "- [ ] Something else\n")
    assert bench.next()["reviews"] == []
    assert bench.person("run_rewind", node_id="gate")["nextAction"]["reviews"] == [
        {"artifactId": "tasks", "revision": 2}
    ]


@pytest.mark.parametrize("id", ["../../out", ".git", "/etc", "link", None])
def test_a_value_from_an_agent_leads_nowhere_else(bench, tmp_path, id):
    bench.start(FLOW, artifacts=ARTIFACTS)
    (bench.source / "changes").mkdir()
    (bench.source / "changes/link").symlink_to(tmp_path)
    refusal("invalid_path", propose, bench, id)
    assert not list(tmp_path.rglob("tasks.md"))


def test_a_teammates_file_is_not_written_over_unasked(bench):
    bench.start(FLOW, artifacts=ARTIFACTS)
    (theirs := bench.source / "changes/dark-mode/tasks.md").parent.mkdir(parents=True)
    theirs.write_text("Theirs.")
    (request,) = propose(bench)["nextAction"]["requests"]
    assert theirs.read_text() == "Theirs."
    bench.person("request_confirm", request_id=request["id"])
    assert theirs.read_text() == TASKS


def test_an_output_that_names_a_file_is_one(bench):
    bench.start(task("a", outputs=["plan"]), artifacts={"plan": {"output": "{project}/docs/PLAN.md"}})
    bench.ok("a", plan="The plan.")
    assert (bench.source / "docs/PLAN.md").read_text() == "The plan."


@pytest.mark.parametrize("file", ["../x.md", "/x.md", "${nothing.id}.md", "${run.dir}/x.md"])
def test_a_file_outside_the_project_is_a_load_error(bench, file):
    assert "tasks" in refusal("invalid_pack", bench.init, "a", artifacts={"tasks": {"file": file}}).message


def test_a_document_that_moves_leaves_no_copy_behind(bench):
    bench.start(FLOW, artifacts=ARTIFACTS)
    propose(bench)
    bench.reject("tasks")
    bench.report(bench.dispatch("propose"), outputs={"tasks": "- [ ] Less\n", "change": {"id": "night"}})
    assert list(bench.source.rglob("tasks.md")) == [bench.source / "changes/night/tasks.md"]


def test_two_clones_keep_their_first_iterations_apart(bench, tmp_path):
    with Bench(tmp_path / "second") as second:
        for clone, id in ((bench, "dark-mode"), (second, "search")):
            clone.start(FLOW, artifacts=ARTIFACTS)
            assert propose(clone, id)["context"] == "iter-1"
            assert list(clone.source.rglob("*.md")) == [clone.source / f"changes/{id}/tasks.md"]


@pytest.mark.parametrize("before", ["unchanged", "an invalid edit", "a question about the old path"])
def test_a_document_that_moves_asks_about_the_file_at_its_new_path(bench, before):
    bench.start(seq(task("propose", outputs=["change", "tasks"]), "build"), artifacts=ARTIFACTS)
    old, new = (bench.source / f"changes/{id}/tasks.md" for id in ("dark-mode", "night"))
    for file in (old, new) if before.startswith("a question") else (new,):
        file.parent.mkdir(parents=True)
        file.write_text("Theirs.")
    propose(bench)
    if before == "an invalid edit":
        old.write_bytes(b"")
        assert bench.call("artifact_list")["artifacts"][1]["invalidEdit"]
    bench.person("run_rewind", node_id="propose")
    outputs = {"change": {"id": "night"}, "tasks": "unchanged" if before == "unchanged" else TASKS}
    bench.report(bench.dispatch("propose"), outputs=outputs)
    assert new.read_text() == "Theirs."
    (request,) = bench.engine.call("request_list", {"project_name": "p"}, paged=False)["requests"]
    assert str(new) in request["summary"]
    bench.person("request_confirm", request_id=request["id"])
    assert new.read_text() == TASKS
