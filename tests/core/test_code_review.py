"""`code_approved`: a verdict on the code holds for one exact snapshot of it."""

import sys

import pytest

from stretto import Verdict
from support import gate, git, goto, refusal, seq, task

CODE = {"type": "code_approved"}


def flow(*before, **keys):
    return seq("build", *before, gate({**CODE, **keys}, otherwise=goto("build", 3), id="review"))


@pytest.fixture
def repo(bench):
    bench.source.mkdir()
    (bench.source / "app.py").write_text("".join(f"line {n}\n" for n in range(1, 21)))
    git(bench.source, "init")
    git(bench.source, "add", "-A")
    git(bench.source, "commit", "-m", "Start")
    return bench


def build(bench, id="build", **files):
    dispatch = bench.dispatch(id)
    for name, text in files.items():
        (bench.source / f"{name}.py").write_text(text)
    bench.report(dispatch)
    return bench.settled()


def shown(bench):
    return bench.person("review_read", artifact_id="code")["content"]


def test_the_run_waits_for_a_person_who_sees_only_its_own_change(repo):
    (repo.source / "earlier.py").write_text("not the run's\n")
    repo.start(flow())
    assert build(repo, new="one\n")["reviews"] == [{"artifactId": "code", "revision": 1}]
    assert "+one" in shown(repo) and "earlier.py" not in shown(repo)
    assert repo.call("artifact_approve", artifact_id="code", approved=True)["review"] == "pending"
    refusal("engine_output", repo.write, "code", "Nothing to see.")
    repo.approve("code")
    assert repo.settled()["type"] == "completed" and repo.node("review")["basis"] == "approved"
    status = repo.status()
    assert status["changes"]["files"] == [{"path": "new.py", "status": "added", "added": 1, "removed": 0}]
    assert (status["branch"], status["baseCommit"]) == ("main", git(repo.source, "rev-parse", "HEAD").strip())
    assert status["verifiedTree"] is None


def test_a_comment_reaches_the_developer_with_its_lines_and_the_next_review_shows_what_changed_since(repo):
    repo.start(flow())
    build(repo, new="a = 1\nb = 2\nc = 3\n", other="kept\n")
    repo.reject("code", "Close.\nnew.py:2: name this")
    prompt = repo.dispatch("build")["prompt"]
    assert "new.py:2: name this" in prompt and "> 2 | b = 2" in prompt and "  1 | a = 1" in prompt
    build(repo, new="a = 1\nwidth = 2\nc = 3\n")
    assert "-b = 2\n+width = 2" in shown(repo) and "+kept" not in shown(repo)
    assert "+kept" in repo.read("code")["content"]


def test_rejected_code_neither_passes_unchanged_nor_by_shrinking(repo):
    repo.start(flow(above=2))
    build(repo, new="1\n2\n3\n")
    repo.reject("code")
    repo.report(repo.dispatch("build"), note="It is right as it is.")
    assert repo.settled()["reviews"] == [{"artifactId": "code", "revision": 2}]
    assert "just as it was when you rejected it. The dev says:\n> It is right as it is." in shown(repo)
    assert repo.reject("code")["tasks"] and repo.retries("build") == 2
    assert build(repo, new="1\n")["reviews"] == [{"artifactId": "code", "revision": 3}]
    assert "just as it was" not in shown(repo)


def test_a_rejection_counts_though_the_code_was_looked_at_again_while_it_waited(repo):
    repo.start(flow())
    build(repo, new="1\n")
    repo.person("config_set", key="notSource", value=["*.log"])
    repo.settled()
    repo.reject("code")
    assert repo.settled()["tasks"] == [{"nodeId": "build", "role": "dev"}]


def test_a_reviewing_agent_is_told_what_the_person_rejected(repo):
    repo.start(flow(task("check", inputArtifacts=["code"])))
    build(repo, new="1\n")
    build(repo, "check")
    repo.reject("code", "Use two.")
    build(repo, new="2\n")
    assert "Use two." in repo.dispatch("check")["prompt"].partition("## Inputs")[2]


@pytest.mark.parametrize("is_changed", [True, False])
def test_the_person_is_told_if_the_code_has_changed_since_its_checks(repo, is_changed):
    repo.start(flow(gate({"type": "command", "run": ["true"]}), "last"))
    build(repo, new="1\n")
    build(repo, "last", new="2\n" if is_changed else "1\n")
    assert ("has changed since its last passing check" in shown(repo)) == is_changed


def test_a_change_that_needed_no_review_rests_on_nobodys_word(repo):
    repo.start(flow(above=5))
    assert build(repo, new="1\n")["type"] == "completed" and "basis" not in repo.node("review")


def test_a_comment_outlasts_another_gates_failure(repo):
    check = {"type": "command", "run": [sys.executable, "-c", "import os; exit(os.path.exists('bad.py'))"]}
    repo.start(flow(gate(check, otherwise=goto("build", 5))))
    build(repo, new="1\n")
    repo.reject("code", "Use two.")
    build(repo, bad="")
    assert "Use two." in repo.dispatch("build")["prompt"]


@pytest.mark.parametrize("when", ["before the verdict", "after it"])
def test_an_edit_asks_again(repo, when):
    repo.start(seq(flow(), "last", id="outer"))
    build(repo, new="seen\n")
    if when == "before the verdict":
        (repo.source / "new.py").write_text("unseen\n")
    repo.approve("code")
    assert build(repo, "last", new="unseen\n")["reviews"] == [{"artifactId": "code", "revision": 2}]
    refusal("stale_revision", repo.approve, "code", revision=1)
    assert repo.reject("code", "Why?")["tasks"] == [{"nodeId": "build", "role": "dev"}]


@pytest.mark.parametrize(
    ("lines", "review", "asks"),
    [(2, {}, False), (3, {}, True), (3, {"code": False}, False), (3, False, False), (1, {"code": True}, True)],
)
def test_the_threshold_and_the_setting(repo, lines, review, asks):
    repo.start(flow(above=2), overrides={"review": review})
    assert build(repo, new="x\n" * lines)["type"] == ("review" if asks else "completed")


def test_a_change_that_grows_after_its_gate_is_reviewed_at_the_end(repo):
    repo.start(seq(flow(above=2), "last", id="outer"))
    build(repo, new="x\n")
    assert build(repo, "last", new="x\n" * 3)["type"] == "review"
    repo.approve("code")
    assert repo.settled()["type"] == "completed"


def test_going_back_withdraws_the_review(repo):
    repo.start(flow())
    build(repo, new="x\n")
    assert repo.person("run_rewind", node_id="build")["nextAction"]["reviews"] == []
    assert repo.call("inbox_list")["items"] == []
    assert build(repo)["reviews"] == [{"artifactId": "code", "revision": 2}]


def test_a_packs_own_code_keeps_its_name(repo):
    repo.start(seq(task("write", outputs=["code"]), flow(), id="outer"), artifacts={"code": {}})
    repo.ok("write", code="A document.")
    assert build(repo, new="x\n")["reviews"][0]["artifactId"] == "code-change"
    assert repo.read("code")["content"] == "A document."


def test_without_snapshots_the_person_is_asked_whatever_the_size(bench):
    bench.reopen(installed=False)
    bench.start(flow(above=50))
    assert build(bench, new="x\n")["type"] == "review" and str(bench.source) in shown(bench)


def test_an_agent_reads_the_diff_in_pages_and_without_secrets(repo):
    token = "ghp_" + "a1B2" * 9
    repo.start(seq("build", task("check", inputArtifacts=["code"])), roles={"other": "---\nwrites: [x]\n---\nYou."})
    build(repo, new=f"KEY = '{token}'\n" + "a long line of code\n" * 1000)
    assert "artifact_read gives the diff" in repo.dispatch("check")["prompt"]
    page = repo.read("code")
    assert "+KEY = " in page["content"] and token not in page["content"] and page["format"] == "diff"
    assert repo.read("code", offset=page["nextOffset"])["content"].count("+a long line") > 100


def test_the_typed_api_reviews_code_like_a_document(repo):
    repo.init(flow())
    seen = []

    def reviewer(review):
        seen.append(review.content)
        return Verdict(approved=len(seen) > 1, by="ann", comment="More.")

    def developer(task):
        (repo.source / "new.py").write_text(f"round {len(seen)}\n")

    assert repo.engine.project("p").run("Go.", roles={"dev": developer}, reviewer=reviewer)["status"] == "completed"
    assert "+round 0" in seen[0] and "-round 0\n+round 1" in seen[1]
