"""`stretto ship`, with real git and a bare remote."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cli.conftest import cli as cli
from cli.conftest import spawn as spawn
from git.shipping import CHECK, LINES, Repo, pull
from support import STRETTO, gate, git, refusal, seq

slow = pytest.mark.slow


@pytest.fixture
def repo(bench, cli, tmp_path):
    return Repo(bench, cli, tmp_path)


@pytest.fixture
def forge(tmp_path, monkeypatch):
    """Puts a stand-in on a PATH that has no real one, and gives a function that lists the pull requests."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("git", "sh"):
        (folder / name).symlink_to(shutil.which(name))
    (state := tmp_path / "forge.json").write_text("[]")
    for name, value in (("PATH", folder), ("FORGE_STATE", state), ("FORGE_REMOTE", tmp_path / "remote.git")):
        monkeypatch.setenv(name, str(value))

    def install(name):
        stand_in = Path(__file__).with_name("forge_stand_in.py")
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{stand_in}" {name} "$@"\n')
        (folder / name).chmod(0o755)
        return lambda: json.loads(state.read_text())

    return install


def test_it_commits_as_the_person_and_the_receipt_verifies_in_a_clone(repo):
    def work():
        repo.put({"app.txt": LINES + "more\n", "old.txt": None, "bin/run [1].sh": "", "__pycache__/x.pyc": ""})
        (repo.folder / "bin/run [1].sh").chmod(0o755)
        (repo.folder / "link").symlink_to("app.txt")

    repo.hook("commit-msg", 'printf "\\nHooked: yes\\n" >> "$1"')
    repo.run(work, request="# $(Build) it.\n\nAnd why.")
    said = repo.ship("--push")
    assert "deleted  old.txt" in said and "It is the code that the run checked." in said
    assert repo.committed() == ["app.txt", "bin/run [1].sh", "link", "old.txt"]
    assert repo.git("log", "-1", "--format=%an %cn %B") == "Owner Owner # $(Build) it.\n\nAnd why.\n\nHooked: yes"
    assert repo.git("status", "--porcelain") == "?? __pycache__/"
    assert re.search("is the code that the last passing checks ran on: python", repo.check_clone())
    assert "warnings" not in repo.bench.status() and repo.bench.events("request.opened") == []
    before, events = repo.state(), repo.bench.events("git/shipped")
    assert (events[-1]["data"]["commit"], events[-1]["data"]["remote"]) == (repo.git("rev-parse", "HEAD"), "origin")
    assert "was committed before" in repo.ship("--push")
    assert (repo.state(), repo.bench.events("git/shipped")) == (before, events)


def test_it_is_a_persons_and_for_a_completed_run(repo, monkeypatch):
    repo.bench.start(seq("build"))
    assert "iter-1 is still open" in repo.refuses()
    refusal("needs_person", repo.bench.call, "run_ship")
    assert "Only a person" in repo.cli("ship", "p", status=1).err
    repo.bench.ok("build")
    assert "has no snapshots" in repo.refuses()
    monkeypatch.setenv("STRETTO_AGENT", "1")
    assert "Only a person" in repo.refuses()


@slow
def test_a_worktree_run_goes_to_a_pull_request_and_its_worktree_is_cleared(repo, forge):
    opened, main = forge("gh"), repo.folder
    repo.put({"other.txt": "mine\n"})
    repo.run(request="--draft `x` @all", review=True, worktree=True)
    assert "Pull request: https://forge.invalid/pull/1" in repo.ship("--context", "iter-1", "--pr")
    assert not repo.folder.exists() and git(main, "status", "--porcelain") == " M other.txt\n"
    said = repo.cli("status", "p", "--context", "iter-1").out
    assert "folder is gone" in said and "on stretto/iter-1." in said and "stretto ship" not in said
    assert repo.bench.call("receipt_get", context="iter-1")["freshness"] == "unknown"
    assert "reviewer approved the code" in repo.check_clone("stretto/iter-1")
    assert "pull/1" in repo.ship("--context", "iter-1", "--pr")
    ((title, base, body),) = [(one["title"], one["base"], one["body"]) for one in opened()]
    assert (title, base) == ("--draft `x` @all", "main")
    assert body.startswith("### What changed") and "approved this very code" in body


@slow
def test_a_kill_while_the_worktree_is_removed_leaves_nothing_in_the_way(repo, monkeypatch):
    def stand_in_kill(folder):
        if folder.exists():
            (folder / ".git").unlink()
            raise KeyboardInterrupt

    main = repo.folder
    repo.run(worktree=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("stretto_git.run_worktrees.remove_folder", stand_in_kill)
        repo.bench.person("run_ship", context="iter-1")
    assert "committed before" in repo.ship("--context", "iter-1")
    repo.bench.call("iteration_start", worktree=True)
    assert [path.name for path in repo.folder.parent.iterdir()] == ["iter-2"]
    assert "iter-1" not in git(main, "worktree", "list")


@slow
def test_earlier_work_stays_as_it_was_and_the_commit_is_checked_without_it(repo, forge):
    opened, staged = forge("glab"), LINES.replace("line 1\n", "staged\n")
    repo.put({"app.txt": staged, "staged.txt": "mine\n"})
    repo.git("add", ".")
    mine = staged.replace("line 10\n", "unstaged\n")
    repo.put({"app.txt": mine, "other.txt": "mine\n", ".env": "KEY=1\n"})
    before = [repo.git("status", "--porcelain"), repo.git("diff", "--stat"), repo.git("diff", "--cached", "--stat")]
    repo.run({"app.txt": mine + "the run's\n", ".env": "KEY=1\nMORE=2\n", "new.txt": ""}, review=True)
    assert "ran again on it, and passed" in repo.ship("--branch", "feature", "--pr")
    assert (repo.committed(), repo.git("show", "feature:app.txt")) == (["app.txt", "new.txt"], LINES + "the run's")
    assert [
        repo.git("status", "--porcelain"),
        repo.git("diff", "--stat"),
        repo.git("diff", "--cached", "--stat"),
    ] == before
    assert (repo.folder / "app.txt").read_text() == mine + "the run's\n"
    assert "before it was committed: python" in repo.check_clone("feature")
    (one,) = opened()
    assert one["base"] == "main" and "approved this very change" in one["body"]
    assert (
        one["body"].partition("<details>")[0].count("on this code") == 1
        and "again on this code: ✓ passed" in one["body"]
    )


@slow
@pytest.mark.parametrize("choice", [["--include", "helper.txt"], ["--unchecked"]])
def test_a_change_that_needs_earlier_work_is_refused_until_the_person_chooses(repo, choice):
    repo.put({"helper.txt": "mine\n"})
    repo.run({"needs.txt": ""})
    said = repo.refuses("--branch", "feature", "--push")
    assert "It lacks the earlier, uncommitted work in helper.txt" in said and "fails on it" in said
    assert "none of the project's source files" in repo.refuses("--include", "typo.txt")
    repo.ship("--push", *choice)
    assert ("helper.txt" in repo.committed()) == (choice[0] == "--include")
    repo.check_clone(status=int(choice == ["--unchecked"]))


@slow
def test_a_terminal_is_asked(repo, spawn):
    repo.put({"helper.txt": "mine\n", ".env": "KEY=1\n"})
    repo.run({"needs.txt": ""})
    before, declined = repo.state(), spawn("ship", "p")
    declined.expect("It lacks the earlier, uncommitted work in .env, helper.txt.")
    declined.reply("Check it, then commit? [y/N]", "n")
    assert declined.finish() == 1 and repo.state() == before
    process = spawn("ship", "p")
    for question, answer in (("commit?", "y"), ("all of .env?", "n"), ("all of helper.txt?", "y"), ("commit?", "y")):
        process.reply(question, answer)
    assert process.finish() == 0 and repo.committed() == ["helper.txt", "needs.txt"]


@slow
def test_a_terminal_is_not_offered_a_check_that_cannot_be_made(repo, spawn):
    repo.put({"other.txt": "mine\n"})
    repo.bench.start(seq("build", gate({"type": "tests_intact"}), gate({"type": "code_approved", "above": 9}, id="r")))
    dispatch = repo.bench.dispatch("build")
    repo.put({"new.txt": "new\n"})
    repo.bench.report(dispatch)
    assert repo.bench.settled()["type"] == "completed"
    process = spawn("ship", "p")
    process.expect("It cannot be checked again. None of the run's checks")
    for question, answer in (("all of other.txt?", "n"), ("Commit it unchecked?", "y"), ("Commit?", "y")):
        process.reply(question, answer)
    assert process.finish() == 0 and "Check it" not in process.text and repo.committed() == ["new.txt"]


@slow
def test_the_persons_files_stay_theirs_when_the_run_moves_or_unignores_them(repo):
    repo.put({".env": "KEY=1\n", "local.cfg": "KEY=2\n", **{f"notes/{n}": "mine\n" for n in range(11)}})
    repo.run({".env": None, ".env.local": "KEY=1\n", ".gitignore": "", "new.txt": "new\n"})
    assert "Stays uncommitted:\n  .env.local\n  local.cfg\n  notes/ (11 files)\n" in repo.ship()
    assert repo.committed() == [".gitignore", "new.txt"]


@slow
@pytest.mark.parametrize("way", ["added by force", "ignored further up", "ignored by the person alone"])
def test_a_file_that_was_ignored_is_the_persons_however_the_run_exposed_it(bench, cli, tmp_path, way):
    repo = Repo(bench, cli, tmp_path, "shop")
    rules = {"added by force": "shop/.gitignore", "ignored further up": ".gitignore"}.get(way, ".git/info/exclude")
    with (repo.top / rules).open("a") as file:
        file.write(".env\n")
    git(repo.top, "add", ".")
    git(repo.top, "commit", "--allow-empty", "-m", "Ignore")
    repo.put({".env": "KEY=1\n"})

    def work():
        repo.put({"new.txt": "new\n"})
        repo.git("add", "--force", ".env") if way == "added by force" else repo.put({".gitignore": "!.env\n"})

    repo.run(work)
    assert "Stays uncommitted:\n  .env\n" in repo.ship()
    assert "shop/new.txt" in repo.committed() and "shop/.env" not in repo.committed()


@slow
@pytest.mark.parametrize(("choice", "content"), [(["--without-edits"], "new"), (["--include", "new.txt"], "later")])
def test_a_later_edit_is_never_committed_unasked(repo, choice, content):
    repo.run()
    repo.put({"new.txt": "later\n", "other.txt": "later\n"})
    assert "new.txt changed after iter-1 was checked" in repo.refuses()
    assert f"stretto ship p --context iter-1 {choice[0]}" in repo.cli("status", "p").out
    repo.ship("--push", *choice)
    assert (repo.committed(), repo.git("show", "HEAD:new.txt")) == (["new.txt"], content)
    assert ("its commit: new.txt" in repo.check_clone()) == (content == "later")
    assert (repo.folder / "new.txt").read_text() == "later\n"


@slow
def test_work_on_the_same_lines_is_committed_whole_or_not_at_all(repo):
    repo.put({"other.txt": "mine\n"})
    repo.run({"other.txt": "mine, and the run's\n"})
    assert "cannot be separated" in repo.refuses("--unchecked")
    assert "It is the code that the run checked" in repo.ship("--include", "other.txt")
    assert repo.git("status", "--porcelain") == ""


@slow
def test_an_edit_of_the_persons_stays_theirs_in_a_copy(repo):
    repo.put({"other.txt": "KEY=1\n"})
    repo.run({"copy.txt": "KEY=1\n", "new.txt": "new\n"})
    assert "Stays uncommitted:\n  copy.txt\n  other.txt\n" in repo.ship() and repo.committed() == ["new.txt"]


@slow
def test_a_file_of_the_persons_stays_theirs_when_the_run_moves_and_edits_it(repo):
    repo.put({".env": (mine := "".join(f"KEY_{n}=1\n" for n in range(9)))})
    repo.run({".env": None, "conf/.env": mine + "MORE=2\n", "new.txt": "new\n"})
    assert "Stays uncommitted:\n  conf/.env\n" in repo.ship() and repo.committed() == ["new.txt"]


@slow
def test_a_sparse_checkout_ships_and_keeps_what_it_lacks(repo):
    repo.put({"far/a.txt": "a\n"})
    for words in (["add", "-A"], ["commit", "-m", "Far"], ["push"], ["sparse-checkout", "set", "near"]):
        repo.git(*words)
    repo.run(lambda: (repo.put({"new.txt": "new\n"}), pull(repo, {"far/a.txt": "theirs\n"})))
    assert "ran again on it, and passed" in repo.ship("--push")
    assert repo.committed() == ["new.txt"] and not (repo.folder / "far").exists()
    repo.check_clone()


@slow
def test_a_moved_project_is_told_the_way_on(repo):
    repo.bench.start(seq("build", gate({"type": "tests_intact"})))
    moved = repo.folder.rename(repo.folder.with_name("moved"))
    for words in (["status", "p"], ["init", "p", moved]):
        assert "stretto unregister p --keep-data" in repo.cli(*words).out
    assert "is gone" in repo.cli("diff", "p", status=1).err
    repo.cli("unregister", "p", "--keep-data", "--yes")
    repo.cli("init", "p", moved)
    assert "is gone" not in repo.cli("status", "p").out and repo.cli("diff", "p").out == ""


@slow
def test_a_version_that_only_the_index_had_is_kept_and_earlier_commits_are_named(repo):
    repo.git("commit", "--allow-empty", "-m", "Not pushed yet")
    repo.put({"other.txt": "only staged\n"})
    repo.git("add", "other.txt")
    repo.put({"other.txt": "other\n"})
    repo.run({"other.txt": "the run's\n"})
    said = repo.ship("--push")
    assert re.search(r"earlier commits to origin too:\n  \w+ Not pushed yet\nTo commit", said)
    assert Path(re.search(r"other.txt was staged. It is kept as (.*)\.", said)[1]).read_text() == "only staged\n"
    assert (repo.git("show", "HEAD:other.txt"), repo.git("status", "--porcelain")) == ("the run's", "")


@slow
def test_two_runs_of_one_folder_ship_one_after_the_other(repo):
    repo.run()
    repo.bench.call("iteration_start", request="Build more.")
    dispatch = repo.bench.dispatch("build")
    repo.put({"new.txt": "new\nnewer\n"})
    repo.ship("--context", "iter-1", "--without-edits")
    repo.bench.report(dispatch)
    assert repo.bench.settled()["type"] == "completed"
    assert "It is the code that the run checked" in repo.ship()
    assert (repo.git("show", "HEAD^:new.txt"), repo.git("status", "--porcelain")) == ("new", "")


@slow
def test_a_run_that_was_never_shipped_is_not_forgotten(repo):
    repo.run()
    assert "not shipped yet" not in repo.cli("status", "p").out
    repo.bench.call("iteration_start", request="Build more.")
    dispatch = repo.bench.dispatch("build")
    repo.put({"more.txt": "more\n"})
    repo.bench.report(dispatch)
    assert repo.bench.settled()["type"] == "completed"
    command = "\n  stretto ship p --context iter-1\n"
    assert command in (said := repo.ship()) and "Stays uncommitted:\n  new.txt (changed by iter-1)\n" in said
    assert f"iter-1 is not shipped yet: Build it.{command}" in repo.cli("status", "p").out
    assert "not shipped yet" not in repo.ship("--context", "iter-1") + repo.cli("status", "p").out


@slow
def test_a_run_that_is_open_in_a_worktree_does_not_hide_the_completed_one(repo, monkeypatch):
    repo.run()
    monkeypatch.chdir(repo.bench.call("iteration_start", worktree=True)["dir"])
    assert "iter-2 is still open" in repo.cli("ship", "--yes", status=1).err
    monkeypatch.chdir(repo.folder)
    assert "iter-1 is commit" in repo.cli("ship", "--yes").out


@slow
def test_a_run_that_changed_nothing_ships_nothing(repo):
    repo.put({"other.txt": "mine\n"})
    repo.run(lambda: None)
    assert "You can include your own work: other.txt. For that, add --include PATH." in repo.refuses()


@slow
def test_a_failed_hook_or_push_can_be_mended_and_nothing_is_forced(repo):
    repo.run()
    hook = repo.hook("pre-commit", "echo Not today >&2; exit 1")
    assert "Not today" in repo.refuses("--branch", "feature", "--push")
    hook.unlink()
    theirs = repo.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Theirs")
    repo.git("push", "origin", f"{theirs}:refs/heads/main")
    assert "the push failed" in repo.ship("--push", status=1)
    assert git(repo.remote, "rev-parse", "main").strip() == theirs
    repo.ship("--push", "--branch", "feature")
    assert git(repo.remote, "log", "--format=%s", "feature") == "Build it.\nStart\n"


@slow
@pytest.mark.parametrize("name", ["formatted.txt", "needs.txt"])
def test_what_a_hook_makes_of_the_commit_is_checked_first(repo, name):
    repo.run()
    repo.hook("pre-commit", f"echo made > {name}; git add {name}")
    repo.hook("post-commit", "echo >> .git/commits")
    said = repo.ship("--push", status=int(name == "needs.txt"))
    assert f"A hook changed {name}" in said
    if name == "needs.txt":
        assert repo.git("log", "--format=%s") == "Start" and not (repo.top / ".git/commits").exists()
    else:
        assert repo.committed() == [name, "new.txt"] and (repo.top / ".git/commits").read_text() == "\n"
        assert f"its commit: {name}" in repo.check_clone() and repo.git("status", "--porcelain") == ""


@slow
def test_a_hook_cannot_add_the_persons_files(repo):
    repo.put({".env": "KEY=1\n"})
    repo.run()
    repo.hook("pre-commit", "git add -A")
    assert "A hook adds your uncommitted work in .env" in repo.refuses("--unchecked")


@slow
@pytest.mark.parametrize("when", ["pre-commit", "post-commit", "pre-push"])
def test_it_is_finished_after_a_kill(repo, when):
    repo.run()
    hook, words = repo.hook(when, "kill -9 0"), ["--branch", "feature", "--push"]
    assert subprocess.run([*STRETTO, "ship", "p", "--yes", *words], start_new_session=True).returncode == -9
    hook.unlink()
    repo.ship(*words)
    assert (repo.git("log", "--format=%s"), repo.git("status", "--porcelain")) == ("Build it.\nStart", "")
    repo.check_clone("feature")


@slow
@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_it_signs_converts_line_endings_and_stays_in_a_subfolder(bench, cli, tmp_path):
    repo = Repo(bench, cli, tmp_path, "packages/app")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    settings = {
        "gpg.format": "ssh",
        "user.signingKey": tmp_path / "key",
        "commit.gpgSign": "true",
        "core.autocrlf": "true",
    }
    for key, value in settings.items():
        repo.git("config", key, value)
    repo.put({"../sibling.txt": "mine\n", "notes.txt": "mine\n", "app.txt": LINES.replace("\n", "\r\n")})
    repo.git("add", "../sibling.txt", "app.txt")
    repo.run({"app.txt": LINES.replace("\n", "\r\n") + "more\r\n"})
    repo.ship("--push", "-m", "Mine")
    assert "SSH SIGNATURE" in repo.git("cat-file", "commit", "HEAD")
    assert repo.git("show", "--format=%s", "--numstat", "HEAD", "--", "app.txt") == "Mine\n\n1\t0\tpackages/app/app.txt"
    assert repo.git("status", "--porcelain") == "A  packages/sibling.txt\n?? packages/app/notes.txt"
    repo.check_clone(folder="packages/app/")


@slow
def test_without_a_working_forge_it_prints_the_text(repo, forge, monkeypatch):
    repo.run()
    assert "needs another branch than main" in repo.refuses("--pr")
    assert "allows no branch" in repo.refuses("--branch=-f")
    assert "Build it.\n\n### What changed" in repo.ship("--pr", "--branch", "feature")
    opened = forge("gh")
    monkeypatch.setenv("FORGE_IS_DOWN", "1")
    assert "error connecting to the forge" in repo.ship("--pr", status=1)
    monkeypatch.delenv("FORGE_IS_DOWN")
    assert repo.cli("ship", "p", "--yes", "--pr", "--json").json["pullRequest"] == {"url": opened()[0]["url"]}


@slow
def test_a_remote_projects_run_only_gets_its_pull_request(repo, forge):
    opened, bench = forge("gh"), repo.bench
    bench.pack(seq("build", gate({"type": "command", "run": [sys.executable, "-Sc", CHECK]})))
    bench.person("project_init", project_dir=f"{repo.remote.as_uri()}#main", workflow="flow")
    bench.call("iteration_start", request="Build it.")
    dispatch, branch = bench.dispatch("build"), bench.status()["branch"]
    repo.put({"new.txt": "new\n"})
    for words in (["add", "."], ["commit", "-m", "Work"], ["push", "origin", f"HEAD:refs/heads/{branch}"]):
        repo.git(*words)
    bench.report(dispatch)
    assert bench.settled()["type"] == "completed"
    assert "on its branch already" in repo.ship("--pr")
    assert [(one["branch"], one["base"], one["repo"]) for one in opened()] == [(branch, "main", repo.remote.as_uri())]
