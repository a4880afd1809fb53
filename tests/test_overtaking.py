"""Another process gets in between two steps of a call, such as its commit and what it then does to files."""

import sys
import zlib
from pathlib import Path

import pytest

from assistants.guarding import Chat, start
from core.rig import DOC
from git.changing import ROLES, do, files, put
from git.changing import repo as repo
from stretto.store.sqlite import SqliteStore
from stretto.work import turns
from stretto_assistants.guard.session import Session
from stretto_git.local import LocalWorkspace
from stretto_git.shipping import pushing
from stretto_git.snapshots import Snapshots
from support import Bench, gate, git, par, refusal, seq, task

pytestmark = pytest.mark.durability

STEPS = {"doc": {"steps": [{"id": "outline"}, {"id": "text"}]}}


@pytest.fixture
def other(bench, tmp_path):
    """A second engine on the same data."""
    with Bench(tmp_path) as other:
        for one in (bench, other):
            one.reopen(effects=False)  # Else the next commit may be a background thread's.
        yield other


@pytest.fixture
def hold(monkeypatch):
    """Hold up the next call of `owner.name`, before it or after it, until `meanwhile` has been done."""
    waiting = []

    def arrange(owner, name, meanwhile, after=False, when=lambda *arguments: True):
        real = getattr(owner, name)

        def held(*arguments):
            if not when(*arguments):
                return real(*arguments)
            monkeypatch.setattr(owner, name, real)
            result = real(*arguments) if after else None
            meanwhile()
            waiting.remove(meanwhile)
            return result if after else real(*arguments)

        waiting.append(meanwhile)
        monkeypatch.setattr(owner, name, held)

    yield arrange
    assert not waiting


@pytest.fixture
def overtake(hold):
    """Have that done right after the next commit that adds events."""
    return lambda meanwhile: hold(SqliteStore, "commit", meanwhile, after=True, when=lambda store: store._last_event_id)


def files_holding(bench, text):
    return [path for path in (bench.data / "p").rglob("*") if path.is_file() and text in path.read_text()]


def test_an_overtaken_revision_does_not_come_back_as_an_edit(bench, other, overtake):
    bench.start(seq("a"), artifacts=DOC)
    overtake(lambda: other.write("doc", "newer"))
    assert bench.write("doc", "older")["revision"] == 1
    assert bench.file("doc.md").read_text() == "newer"
    assert (bench.read("doc")["revision"], bench.read("doc")["content"]) == (2, "newer")


def test_an_overtaken_step_does_not_replace_the_newer_one(bench, other, overtake):
    bench.start(seq("a"), artifacts=STEPS)
    overtake(lambda: other.write("doc", "newer", step="outline"))
    bench.write("doc", "older", step="outline")
    assert bench.file("doc.outline.md").read_text() == "newer"


def test_the_file_is_still_written_when_the_other_call_was_about_something_else(bench, other, overtake):
    bench.start(par("a", "b"), artifacts=DOC)
    overtake(lambda: other.call("issue_create", title="Unrelated"))
    bench.write("doc", "only")
    assert bench.file("doc.md").read_text() == "only"


def test_a_persons_return_to_an_overtaken_revision_counts_as_an_edit(bench, other, overtake):
    bench.start(seq("a"), artifacts=DOC)
    bench.write("doc", "first")
    bench.file("doc.md").write_text("edited")
    overtake(lambda: other.write("doc", "newer"))
    bench.read("doc")
    bench.file("doc.md").write_text("first")
    assert (bench.read("doc")["revision"], bench.read("doc")["content"]) == (4, "first")


def test_content_that_was_erased_meanwhile_reaches_no_file(bench, other, overtake):
    bench.start(seq("a"), artifacts=DOC)
    overtake(lambda: (other.write("doc", "harmless"), other.person("content_erase", artifact_id="doc", revision=1)))
    bench.write("doc", "hunter2")
    assert (files_holding(bench, "hunter2"), files_holding(bench, "harmless")) == ([], [bench.file("doc.md")])


def test_a_project_that_was_deleted_meanwhile_gets_no_file(bench, other, overtake):
    bench.start(seq("a"), artifacts=DOC)
    overtake(lambda: other.person("project_unregister"))
    bench.write("doc", "late")
    assert not (bench.data / "p").exists()


def test_a_project_that_is_registered_again_meanwhile_keeps_its_new_files(bench, other, hold):
    bench.start(seq("a"), artifacts=DOC)

    def begin_again():
        other.start(seq("a"), artifacts=DOC)
        other.person("config_set", key="review.doc", value=True)
        other.write("doc", "new")

    hold(SqliteStore, "commit", begin_again, after=True)
    bench.person("project_unregister")
    assert (bench.file("doc.md").read_text(), len(files_holding(bench, '"doc": true'))) == ("new", 1)


@pytest.mark.parametrize("removal", [None, "content_erase", "project_unregister"])
def test_an_engine_that_closes_saves_no_state_that_another_has_erased(bench, other, removal):
    bench.init(seq("a"))
    other.call("issue_create", title="The password is swordfish")
    seq_of_issue = other.events()[-1]["seq"]
    with other.engine.backlog("p"):
        for number in range(500):
            other.engine.record("p", "demo/tick", {"number": number})
    if removal:
        bench.person(removal, **({"event": seq_of_issue} if removal == "content_erase" else {}))
    other.engine.close()
    saved = b"".join(zlib.decompress(path.read_bytes()[32:]) for path in (bench.data / ".cache").glob("*.state"))
    assert (b"swordfish" in saved) == (removal is None)


def test_the_next_tasks_work_is_not_taken_for_the_last_ones(repo, other, overtake):
    repo.start(seq("one", "two"), roles=ROLES)
    first = repo.dispatch("one")
    put(repo.source, {"one.txt": "1\n"})
    overtake(lambda: do(other, "two", {"two.txt": "2\n"}))
    repo.report(first)
    assert (files(repo, node_id="one"), files(repo, node_id="two")) == (["one.txt"], ["two.txt"])


def test_a_task_that_is_broken_off_after_a_refused_report_owns_what_it_did_since(repo):
    repo.start(seq(task("one", outputs=["doc"]), "two"), roles=ROLES, artifacts={"doc": {"format": "json"}})
    first = repo.dispatch("one")
    put(repo.source, {"early.txt": "1\n"})
    refusal("invalid_artifact", repo.report, first, outputs={"doc": "{"})
    put(repo.source, {"late.txt": "2\n"})
    repo.person("run_rewind", node_id="one")
    repo.dispatch("one")
    assert files(repo, node_id="one") == ["early.txt", "late.txt"]


def test_what_a_waiting_run_writes_as_a_patch_ends_is_its_own_change(repo, other, overtake):
    repo.start(seq("build", "more"), patchRoot=seq("mend", id="patch"), roles=ROLES)
    repo.call("patch_start")
    mend = repo.dispatch("mend", context="patch-1")
    put(repo.source, {"app.py": "patched\n"})
    overtake(lambda: (other.dispatch("build", context="iter-1"), put(repo.source, {"feature.py": "new\n"})))
    repo.report(mend)
    assert files(repo, context="iter-1") == ["feature.py"]


@pytest.mark.parametrize("spec", [{"file": "docs/notes.md"}, {"output": "{project}/docs"}])
def test_a_document_that_comes_with_a_report_is_in_its_tasks_change_and_in_no_other_runs(repo, spec):
    patch = seq(task("mend", outputs=["notes"]), id="patch")
    repo.start(seq("build"), patchRoot=patch, roles=ROLES, artifacts={"notes": spec})
    repo.call("patch_start")
    repo.report(repo.dispatch("mend", context="patch-1"), outputs={"notes": "# Notes\n"})
    assert files(repo, context="patch-1") == files(repo, context="patch-1", node_id="mend") == ["docs/notes.md"]
    assert [file["path"] for file in repo.status(context="patch-1")["changes"]["files"]] == ["docs/notes.md"]
    assert files(repo, context="iter-1") == []


def test_a_document_that_comes_with_a_report_is_in_its_tasks_change_in_a_worktree_too(repo):
    repo.init(seq(task("build", outputs=["notes"])), roles=ROLES, artifacts={"notes": {"file": "docs/notes.md"}})
    repo.call("iteration_start", worktree=True)
    repo.report(repo.dispatch("build", context="iter-1"), outputs={"notes": "# Notes\n"})
    assert files(repo, context="iter-1") == files(repo, context="iter-1", node_id="build") == ["docs/notes.md"]


def test_a_start_that_loses_its_number_is_refused_and_can_be_repeated(repo, other, hold, monkeypatch):
    repo.init(seq("build"), roles=ROLES)
    repo.pack(seq("think"), name="notes")
    monkeypatch.setattr(turns, "_tickets", lambda stem: [])  # The other had looked just before the ticket was made.
    hold(LocalWorkspace, "snapshot", lambda: other.call("iteration_start", workflow="notes"))
    refusal("store_busy", repo.call, "iteration_start", worktree=True)
    put(Path(repo.call("iteration_start", worktree=True)["dir"]), {"new.txt": "new\n"})
    assert files(repo, context="iter-2") == ["new.txt"]


def test_shipping_leaves_a_worktree_in_which_a_run_has_started_meanwhile(repo, other, hold, tmp_path):
    for key, value in (("user.name", "Owner"), ("user.email", "owner@example.invalid")):
        git(repo.source, "config", key, value)
    git(tmp_path, "init", "--bare", "remote.git")
    git(repo.source, "remote", "add", "origin", tmp_path / "remote.git")
    repo.init(seq("build"), roles=ROLES)
    folder = Path(repo.call("iteration_start", worktree=True)["dir"])
    build = repo.dispatch("build", context="iter-1")
    put(folder, {"new.txt": "new\n"})
    repo.report(build)
    hold(pushing, "push", lambda: other.call("iteration_start", folder=str(folder)))
    repo.person("run_ship", context="iter-1", push=True)
    assert (folder / "new.txt").exists()


def test_pruning_spares_the_tree_that_a_check_is_about_to_read(repo, other, hold, monkeypatch):
    monkeypatch.setattr("stretto_git.snapshots.ENDED_RUNS_KEPT", 1)
    repo.start(seq("build", gate({"type": "command", "run": [sys.executable, "-V"]})))
    repo.decide("abort")
    repo.call("iteration_start")
    put(Path(repo.call("iteration_start", worktree=True)["dir"]), {"new.txt": "new\n"})
    hold(Snapshots, "check_out", lambda: other.decide("abort", context="iter-2"))
    with repo.engine.view("p") as view:
        pruned, workspace = view.run("iter-1").workspace, view.run("iter-3").workspace
    with workspace.borrow() as place:
        assert ((place.folder / "new.txt").read_text(), pruned.kept("start")) == ("new\n", None)


def test_a_slow_hook_does_not_give_a_finished_task_its_rights_back(bench, other, hold):
    start(bench, seq("one", "two"))
    chat, slow_hook = Chat(bench), Chat(other)
    taken = chat.use("role_dispatch", role="dev")
    hold(Session, "_keep", lambda: chat.finish(taken))
    assert slow_hook.write("lib/a.py", "general-purpose")  # A denial brings the policy up to date.
    assert "The lead may not" in chat.write("src/a.py")
