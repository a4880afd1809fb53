"""The receipt as a pull request shows it and a repository keeps it."""

import json
import re
import sys

import pytest

from receipts.test_findings import EVIDENCE, PASSES, run
from receipts.test_findings import bench as bench
from support import gate, git, seq, task

CODE = {"type": "code_approved"}


@pytest.fixture
def repo(bench):
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(bench.source, *words)
    return bench


def build(bench, lines=1, **report):
    dispatch = bench.dispatch("build")
    (bench.source / "new.py").write_text("x = 1\n" * lines)
    bench.report(dispatch, **report)
    return bench.settled()


def section(text, title):
    return re.search(f"### {title}\n(.*?)(?=\n### |<details>)", text, re.DOTALL)[1]


def test_it_begins_with_the_change_and_folds_the_hashes_away(repo, receipt):
    criterion = {"id": "AC-1", "text": "Leap days count", "kind": "new", "tests": ["t.py::mended"], "status": "met"}
    lint = {"name": "lint", "argv": ["ruff", "check"], "exitCode": 0}
    evidence = EVIDENCE | {"criteria": [criterion, 7], "commands": [*EVIDENCE["commands"], lint]}
    repo.start(
        seq("build", gate([{"type": "stand-in", "evidence": evidence}, PASSES]), gate(CODE, id="review")), version="1.2"
    )
    build(repo, 2, note="The year was off by one.")
    repo.approve("code")
    repo.settled()
    text, base = receipt("md"), git(repo.source, "rev-parse", "HEAD")[:10]
    assert re.findall("^### (.*)", text, re.MULTILINE)[:5] == [
        *("What changed", "Why", "Tests", "Other checks", "Who approved")
    ]
    assert text.startswith(
        f"### What changed\n\n1 file changed, +2 -0, begun on the branch `main`, from commit `{base}`."
    )
    assert "| `new.py` | added | +2 -0 |" in text
    assert re.search("(?s)Build it.*The year was off by one", section(text, "Why"))
    assert "`pytest -q`: 40 passed, 1 failed, 2 skipped, on this code." in section(text, "Tests")
    assert "| `AC-1: Leap days count` | `new` | `t.py::mended` | ✓ passed |" in section(text, "Tests")
    assert re.search("(?s)`ruff check`: ✓ passed.*-Sc pass`: ✓ passed", section(text, "Other checks"))
    assert section(text, "Who approved").strip() == "- ✓ `reviewer` approved this very code."
    assert not re.search("[0-9a-f]{12}", text.partition("<details>")[0])
    assert "Leap days count" in receipt("html")
    assert receipt()["summary"]["workflowVersion"] == "1.2" and "`flow 1.2`" in text and "flow 1.2" in receipt("html")
    assert repo.call("receipt_get")["freshness"] == "current"

    (repo.source / "new.py").write_text("x = 2\n")
    for text in (receipt("md"), receipt("html")):
        assert not re.search("this (very )?code", text) and "The code has changed since the last passing check" in text
        assert "on code that has changed since" in text and "but it has changed since" in text
    assert repo.call("receipt_get")["freshness"] == "stale" and "✓ `pytest" not in receipt("md")
    assert "on this code" in receipt("md", tree=receipt()["summary"]["source"]["tree"])


def test_the_closing_note_is_the_last_tasks_note_artifact(repo, receipt):
    repo.start(task("build", outputs=["fix-note"]), artifacts={"fix-note": {}})
    build(repo, outputs={"fix-note": f"Mended {repo.source}/app.sh, with --password hunter22."})
    assert "Mended app.sh, with --password [masked]" in section(receipt("md"), "Why")
    assert "Mended" not in receipt("json")


def test_a_note_that_was_left_unchanged_still_closes_the_run(repo, receipt):
    tasks = (task(id, outputs=[f"{id}-note"]) for id in ("mend", "last"))
    repo.start(seq(*tasks), artifacts={"mend-note": {}, "last-note": {}})
    for mended, last in (("One.", "The whole."), ("Two.", "unchanged")):
        if last == "unchanged":
            repo.person("run_rewind", node_id="mend")
        repo.report(repo.dispatch("mend"), outputs={"mend-note": mended})
        repo.report(repo.dispatch("last"), outputs={"last-note": last})
    assert "The whole." in section(receipt("md"), "Why")


@pytest.mark.parametrize(
    ("review", "said"),
    [({}, "2 lines changed, and a review is asked for above 50."), ({"code": False}, "that review was switched off")],
)
def test_it_says_why_nobody_reviewed_the_code(repo, receipt, check, review, said):
    repo.start(seq("build", gate({**CODE, "above": 1 if review else 50})), overrides={"review": review})
    assert build(repo, 2)["type"] == "completed"
    for text in (receipt("md"), check(receipt())):
        assert f"Nobody reviewed the code: {said}" in text


def test_an_approval_is_no_check_of_the_code_and_a_relayed_one_can_be_refused(repo, receipt, check):
    repo.start(seq("build", gate(CODE)), overrides={"approvals": "relay"})
    build(repo)
    assert "Nobody reviewed the code: it was shown" in receipt("md")
    repo.call("artifact_approve", artifact_id="code", revision=1, approved=True)
    assert repo.settled()["type"] == "completed"
    assert (receipt()["summary"]["checks"], receipt()["summary"]["source"]) == ([], None)
    assert "speaks for no code" in check(receipt(), "--repo", repo.source, status=1)
    assert "relayed: code revision 1" in check(receipt(), "--no-relayed", status=1)
    assert "⚠ An agent says that a person approved this very code" in receipt("md")


def test_a_check_of_a_moment_names_no_code(bench, receipt, monkeypatch):
    monkeypatch.setattr("receipts.test_findings.StandInCondition.must_last", lambda self, params: False)
    assert run(bench)["type"] == "completed"
    assert receipt()["summary"]["source"] is None


@pytest.mark.parametrize("worktree", [False, True])
def test_it_holds_no_local_path(repo, receipt, check, tmp_path, worktree):
    noisy = "import os, sys; print(os.getcwd() + '/app.sh:1', os.__file__, sys.prefix, sep='\\n')"
    repo.init(seq("build", gate({"type": "command", "name": "test"})), notSource=["/tmp/out/"])
    repo.person("config_set", key="commands.test", value=[sys.executable, "-Sc", noisy])
    started = repo.call("iteration_start", request=f"Serve /api/users from {repo.source}/app.sh", worktree=worktree)
    note = (
        f"See {repo.data}/p/notes.txt, file://{tmp_path}/a, -I/usr/include/x, /home/ann, \x1b[31m/Users/ann/b.py and "
        r"C:\Users\ann\c.py; https://example.org/home/page and /dev/null stay."
    )
    repo.report(repo.dispatch("build", context="iter-1"), note=note)
    assert repo.settled()["type"] == "completed"
    for text in map(receipt, ("json", "md", "html")):
        local = (str(tmp_path), tmp_path.name, sys.prefix, sys.base_prefix, "/usr/", "/ann", "\\ann")
        assert [path for path in local if path in text] == []
        assert "Serve /api/users from app.sh" in text
    summary = receipt()["summary"]
    assert summary["closing"]["note"] == (
        "See …/notes.txt, file://…/a, -I…/x, …, \x1b[31m…/b.py and …/c.py; "
        "https://example.org/home/page and /dev/null stay."
    )
    assert summary["source"]["notSource"] == ["/tmp/out/"] and '"tail": "app.sh:1' in receipt("json")
    assert "masked" not in check(receipt(), "--repo", started.get("dir", repo.source))


def test_it_grows_neither_with_earlier_runs_nor_with_those_beside_it(repo, receipt, check):
    repo.init(task("build"))
    for _ in range(12):
        repo.call("iteration_start")
        repo.ok("build")
    repo.call("iteration_start")
    dispatch = repo.dispatch("build")
    repo.call("iteration_start", worktree=True)
    repo.report(repo.dispatch("build", context="iter-14"))
    repo.report(dispatch)
    first, last = (receipt("json", context=context) for context in ("iter-1", "iter-13"))
    assert len(last) < 1.05 * len(first)
    check(json.loads(last))
