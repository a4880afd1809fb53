"""A role's `writes`, held by comparing the source before and after its task."""

import sys

import pytest

from support import gate, goto, par, refusal, seq, task

ROLES = {
    "dev": "---\nwrites: [src/**]\n---\nYou write code.",
    "writer": "---\nwrites: [docs/**]\n---\nYou write docs.",
    "anyone": "---\nwrites: ['*.py']\n---\nYou write Python.",
    "reader": "---\nwrites: []\n---\nYou read.",
}


def put(rig, path, text="new"):
    (rig.source / path).parent.mkdir(parents=True, exist_ok=True)
    (rig.source / path).write_text(text)


@pytest.fixture
def dispatch(rig):
    put(rig, "README.md", "old")
    rig.start(seq(task("a", onFailed=goto("a", 2)), "b"), roles=ROLES)
    return rig.dispatch("a")


def test_changes_within_the_globs_and_test_caches_pass(rig, dispatch):
    for path in ("src/深/a b.py", "tests/__pycache__/x.pyc", ".pytest_cache/v"):
        put(rig, path)
    assert rig.report(dispatch)["status"] == "completed"


def test_other_changes_are_named_and_undoing_them_is_a_way_on(rig, dispatch):
    put(rig, "笔记 1.txt")
    (rig.source / "README.md").unlink()
    error = refusal("outside_writes", rig.report, dispatch)
    assert error.details["files"] == ["README.md", "笔记 1.txt"]
    assert "Never revert anyone else's work" in error.message
    (rig.source / "笔记 1.txt").unlink()
    put(rig, "README.md", "old")
    assert "requests" not in rig.report(dispatch)["nextAction"]


def test_the_person_accepts_their_own_edits_with_one_confirmation(rig, dispatch):
    put(rig, "README.md")
    put(rig, "setup.cfg")
    request = refusal("outside_writes", rig.report, dispatch).details["requestId"]
    assert refusal("outside_writes", rig.report, dispatch).details["requestId"] == request
    refusal("needs_person", rig.call, "request_confirm", request_id=request)
    rig.person("request_confirm", request_id=request)
    assert rig.report(dispatch)["status"] == "completed"
    assert (rig.source / "README.md").read_text() == "new"


def test_an_acceptance_holds_only_for_the_content_that_was_there(rig, dispatch):
    put(rig, "README.md")
    rig.person("request_confirm", request_id=refusal("outside_writes", rig.report, dispatch).details["requestId"])
    put(rig, "README.md", "newer")
    assert refusal("outside_writes", rig.report, dispatch).details["files"] == ["README.md"]


def test_failing_and_trying_again_does_not_launder_a_change(rig, dispatch):
    put(rig, "README.md")
    rig.report(dispatch, "failed")
    assert refusal("outside_writes", rig.report, rig.dispatch("a")).details["files"] == ["README.md"]


def test_a_parallel_tasks_files_do_not_count(rig):
    rig.start(par("a", task("b", role="writer")), roles=ROLES)
    a, b = rig.dispatch("a"), rig.dispatch("b", "writer")
    for path in ("src/a.py", "docs/a.md", "elsewhere.txt"):
        put(rig, path)
    assert refusal("outside_writes", rig.report, b).details["files"] == ["elsewhere.txt"]
    (rig.source / "elsewhere.txt").unlink()
    rig.report(b)
    assert rig.report(a)["nextAction"]["type"] == "completed"


def test_the_files_of_the_engines_commands_and_artifacts_do_not_count(rig):
    command = {"type": "command", "run": [sys.executable, "-c", "open('coverage.xml', 'w')"], "recheck": False}
    tree = par(
        task("a", outputs=["note"]), seq(task("b", role="reader"), gate(command, task("c", role="reader")), id="s")
    )
    rig.start(tree, roles=ROLES, artifacts={"note": {"output": "{project}/notes"}})
    a = rig.dispatch("a")
    rig.ok("b", "reader")
    assert rig.call("project_status", wait=30)["nextAction"]["tasks"] == [{"nodeId": "c", "role": "reader"}]
    rig.write("note", "Done.")
    assert (rig.source / "coverage.xml").exists()
    assert rig.report(a)["status"] == "completed"


@pytest.mark.parametrize("role", ["dev", "anyone"])
def test_tasks_that_may_write_the_same_files_take_turns_in_one_folder(rig, role):
    rig.start(par("a", task("b", role=role)), roles=ROLES)
    a = rig.dispatch("a")
    assert a["nextAction"]["tasks"] == []
    refusal("role_busy", rig.dispatch, "b", role)
    assert rig.report(a)["nextAction"]["tasks"] == [{"nodeId": "b", "role": role}]


@pytest.mark.parametrize(("confirmed", "status"), [(True, "completed"), (False, "failed")])
def test_a_driven_task_waits_for_the_person_and_is_not_launched_again(rig, tmp_path, confirmed, status):
    script = f"open('stray.txt', 'w'); open({str(tmp_path / 'launches')!r}, 'a').write('x')"
    agents = {"*": {"agent": "command", "with": {"run": [sys.executable, "-c", script]}}}
    rig.start("a", roles=ROLES)
    for _ in range(2):
        with rig.engine.drive("p", agents=agents) as driver:
            assert driver.wait(30)
    action = rig.next()
    assert (action["type"], driver.problems) == ("decide", [])
    with rig.engine.drive("p", agents=agents) as driver:
        rig.person("request_confirm", request_id=action["requests"][0]["id"], confirmed=confirmed)
        assert driver.wait(30)
    assert rig.status()["status"] == status
    assert (tmp_path / "launches").read_text() == "x"
