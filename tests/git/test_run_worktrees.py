"""A run's worktree is made beside whatever exists, and removed only when nothing in it would be lost."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from git.test_source_snapshots import write
from stretto import Caller
from stretto_git.run_worktrees import clear_if_shipped, make_worktree
from stretto_hookspecs import WorkspaceRequest
from support import git, refusal, seq


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Work")


def branches(bench):
    return git(bench.source, "branch", "--format=%(refname:short)").split()


@pytest.fixture
def repo(bench):
    write(bench.source, {"app.txt": "old", ".gitignore": "*.local\n.claude/\n"})
    git(bench.source, "init")
    commit(bench.source)
    bench.init(seq("build"))
    return bench


def start(bench, **arguments):
    return Path(bench.call("iteration_start", **(arguments or {"worktree": True}))["dir"])


def clear(bench, folder):
    return clear_if_shipped(WorkspaceRequest(str(folder), bench.data, "p", "iter-1", origin=str(bench.source)))


@pytest.mark.parametrize(
    ("taken", "name"),
    [
        ("heads/stretto/iter-1", "stretto/iter-1-2"),
        ("heads/stretto/iter-1/x", "stretto/iter-1-2"),
        ("remotes/origin/stretto/iter-1", "stretto/iter-1-2"),
        ("heads/stretto", "stretto-iter-1"),
    ],
)
def test_its_branch_is_new(repo, taken, name):
    git(repo.source, "update-ref", f"refs/{taken}", "HEAD")
    before = git(repo.source, "rev-parse", "HEAD")
    write(repo.source, {"app.txt": "new"})
    commit(repo.source)
    assert (start(repo) / "app.txt").read_text() == "new"
    assert repo.status()["branch"] == name
    assert git(repo.source, "rev-parse", f"refs/{taken}") == before


@pytest.mark.parametrize("has_repository", [False, True])
def test_it_needs_a_commit(bench, has_repository):
    bench.init(seq("build"))
    if has_repository:
        git(bench.source, "init")
    assert "commit the project" in refusal("no_workspace", start, bench).message
    assert bench.call("iteration_start")["context"] == "iter-1"


def test_a_project_in_a_subfolder_is_found_in_every_kind_of_worktree(bench):
    top = bench.source
    write(top, {"shop/app.txt": "old"})
    git(top, "init")
    commit(top)
    bench.source = top / "shop"
    bench.init(seq("build"))
    git(top, "worktree", "add", ".claude/worktrees/x")
    made, theirs = start(bench), start(bench, folder=str(top / ".claude/worktrees/x"))
    assert (made / "app.txt").exists() and theirs == top / ".claude/worktrees/x/shop"
    assert [bench.call("project_status", Caller(folder=str(f)))["context"] for f in (made, theirs)] == [
        "iter-1",
        "iter-2",
    ]
    assert clear(bench, made) and not clear(bench, theirs)


@pytest.mark.parametrize("left", ["half made", "untouched", "with work"])
def test_what_an_earlier_start_left_is_replaced_unless_it_holds_work(repo, left):
    old = make_worktree(WorkspaceRequest(str(repo.source), repo.data, "p", "iter-1"))
    if left == "half made":
        old.with_suffix(".unfinished").write_text(f"stretto/iter-1 {git(old, 'rev-parse', 'HEAD')}")
        git(repo.source, "worktree", "lock", old)
        (old / "app.txt").unlink()
    elif left == "with work":
        write(old, {"app.txt": "work"})
    new = start(repo)
    assert (new / "app.txt").read_text() == "old"
    assert (old / "app.txt").read_text() == ("work" if left == "with work" else "old")
    assert len(branches(repo)) == (3 if left == "with work" else 2)


@pytest.mark.parametrize("work", ["edit", "new file", "ignored file", "overlooked edit", "commit on no branch"])
def test_it_is_cleared_only_when_nothing_would_be_lost(repo, work):
    folder = start(repo)
    name = {"new file": "new.txt", "ignored file": "notes.local"}.get(work, "app.txt")
    write(folder, {name: "work", "__pycache__/app.pyc": ""})
    if work == "overlooked edit":
        git(folder, "update-index", "--assume-unchanged", name)
    elif work == "commit on no branch":
        git(folder, "switch", "--detach")
        git(folder, "commit", "-am", "Work")
    assert not clear(repo, folder)
    git(folder, "switch", "-C", "kept")
    git(folder, "update-index", "--no-assume-unchanged", "app.txt")
    git(folder, "add", "--force", name)
    git(folder, "commit", "--allow-empty", "-m", "Work")
    assert clear(repo, folder) and not folder.exists()
    assert git(repo.source, "show", f"kept:{name}").strip() == "work"
    assert str(folder) not in git(repo.source, "worktree", "list")


def test_an_install_in_an_ignored_clone_does_not_make_its_other_files_disposable(repo):
    folder = start(repo)
    write(folder, {"tool.local/mine.js": "work"})
    git(folder / "tool.local", "init")
    write(folder, {"tool.local/node_modules/.package-lock.json": "{}"})
    assert not clear(repo, folder)


def test_submodules_come_along_and_their_commits_are_not_lost(repo, tmp_path):
    write(tmp_path / "lib", {"lib.txt": "lib"})
    git(tmp_path / "lib", "init")
    commit(tmp_path / "lib")
    git(repo.source, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "lib")
    commit(repo.source)
    shutil.rmtree(tmp_path / "lib")
    first, second = start(repo), start(repo)
    assert (first / "lib/lib.txt").read_text() == "lib"
    write(second, {"lib/lib.txt": "work"})
    commit(second / "lib")
    commit(second)
    assert clear(repo, first) and not clear(repo, second)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_have_their_content(repo):
    git(repo.source, "lfs", "install", "--local")
    git(repo.source, "lfs", "track", "*.bin")
    write(repo.source, {"big.bin": "content"})
    commit(repo.source)
    folder = start(repo)
    assert (folder / "big.bin").read_text() == "content"
    assert clear(repo, folder)


def test_unregistering_rescues_the_worktrees_that_hold_work(repo):
    start(repo)
    write(start(repo), {"app.txt": "work"})
    (rescued,) = repo.person("project_unregister")["rescued"]
    assert git(Path(rescued), "status", "--short").split() == ["M", "app.txt"]
    assert len(git(repo.source, "worktree", "list").splitlines()) == 2
    assert not (repo.data / "p").exists()


def test_a_run_whose_worktree_was_deleted_waits_and_says_how_to_get_it_back(repo):
    folder = start(repo)
    shutil.rmtree(folder)
    message = refusal("folder_moved", repo.dispatch, "build").message
    advice = refusal("invalid_path", repo.person, "iteration_start", replaces="iter-1").message
    assert advice.startswith(f"The worktree {folder} is gone") and "unregister" not in advice
    subprocess.run(shlex.split(message.split("`")[1]), check=True, capture_output=True)
    repo.report(repo.dispatch("build"))
    assert repo.settled()["type"] == "completed"


def test_a_commit_or_a_rebase_is_no_move(repo):
    folder = start(repo)
    for place, text in ((repo.source, "theirs"), (folder, "ours")):
        write(place, {"app.txt": text})
        commit(place)
    with pytest.raises(subprocess.CalledProcessError):
        git(folder, "rebase", "main")
    assert repo.dispatch("build")


def test_an_aborted_runs_worktree_goes_only_if_it_is_untouched_and_free(repo):
    untouched, touched, taken_over = start(repo), start(repo), start(repo)
    write(touched, {"app.txt": "work"})
    for context in ("iter-1", "iter-2"):
        repo.decide("abort", context=context)
    repo.person("iteration_start", replaces="iter-3")
    assert [folder.exists() for folder in (untouched, touched, taken_over)] == [False, True, True]


def test_the_worktree_of_a_start_that_never_came_to_a_run_is_cleared_unless_it_holds_work(repo):
    left = [make_worktree(WorkspaceRequest(str(repo.source), repo.data, "p", f"iter-{n}")) for n in (1, 2)]
    write(left[1], {"app.txt": "new"})
    make_worktree(WorkspaceRequest(str(repo.source), repo.data, "p", "iter-4"), ["iter-1", "iter-2"])
    assert [path.exists() for path in left] == [False, True]
    assert branches(repo) == ["main", "stretto/iter-2", "stretto/iter-4"]
