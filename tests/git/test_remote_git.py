"""Remote projects on real git: remotes that refuse things, Git LFS and submodules."""

import shutil
import sys

import pytest

from core.team_rig import Team, git, python
from stretto import Engine, StrettoError
from support import PERSON, gate, par, seq, task, write_pack

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed.")
LOCAL = ("-c", "protocol.file.allow=always")
RUN_GIT = """
import subprocess
def git(*words):
    subprocess.run(['git', '-c', 'user.name=A', '-c', 'user.email=a@example.invalid', *words], check=True)
"""


@pytest.fixture
def team(tmp_path):
    with Team(tmp_path) as team:
        yield team


def work(team, root, script):
    team.start(root, script=script)
    team.worker("one")
    team.drive()
    return team.idle()["problems"]


def test_a_remote_without_atomic_push_gets_the_branch(team):
    git(team.remote, "config", "receive.advertiseAtomic", "false")
    assert work(team, seq("a", "b"), "open(node, 'w')") == []
    assert team.on_branch() == [".gitignore", "README", "a", "b"]
    assert git(team.remote, "for-each-ref", "refs/stretto") == ""


def test_a_remote_that_refuses_the_branch_is_reported(team):
    git(team.remote, "config", "receive.hideRefs", "refs/heads/stretto")
    assert "git push" in work(team, seq("a"), "open(node, 'w')")[0]
    git(team.remote, "config", "--unset", "receive.hideRefs")
    team.drive()
    team.idle()
    assert (team.status()["status"], "a" in team.on_branch()) == ("completed", True)


def test_a_branch_that_falls_behind_holds_up_the_next_check(team, caplog):
    refuse = f"git('-C', {str(team.remote)!r}, 'config', 'receive.hideRefs', 'refs/heads/stretto')"
    work(team, seq("a", gate(python("pass"))), f"{RUN_GIT}\nopen(node, 'w'); {refuse}")
    status = team.status()
    assert status["status"] != "completed" and "git push" in str(status["nextAction"])
    kept = f"refs/{status['branch']}/{status['commit']}"
    assert kept in caplog.text and kept in git(team.remote, "for-each-ref")


def test_an_agents_ignored_files_are_set_aside_on_its_worker(team):
    work(team, seq("a"), "os.mkdir('build'); open('build/report', 'w').write('result')")
    [folder] = team.events("worktree.merged")[0]["data"]["setAside"]
    assert (team.top / folder / "report").read_text() == "result"


@pytest.mark.slow
@pytest.mark.parametrize("by", ["agent", "action"])
def test_a_run_does_not_complete_until_the_branch_has_its_last_commit(team, by):
    refuse = f"git('-C', {str(team.remote)!r}, 'config', 'receive.hideRefs', 'refs/heads/stretto')"
    code = f"{RUN_GIT}\nopen('a', 'w'); {refuse}"
    action = task("a", action="command", **{"with": {"run": [sys.executable, "-c", code]}})
    work(team, seq("a" if by == "agent" else action, id="all"), code)
    status = team.status()
    assert status["status"] != "completed" and "git push" in str(status["nextAction"])
    git(team.remote, "config", "--unset", "receive.hideRefs")
    team.person("run_decide", node_id="all", choice="retry")
    team.idle()
    assert (team.status()["status"], "a" in team.on_branch()) == ("completed", True)


def test_a_run_ends_without_a_worker_on_the_default_queue(team):
    team.start(seq("a"), script="open(node, 'w')", roles={"dev": "---\nqueue: mac\n---\nYou."})
    team.worker("one", "mac")
    team.drive()
    team.idle()
    assert team.status()["status"] == "completed"


WRITE_REPORT = "os.makedirs('build', exist_ok=True); open('build/report', 'w').write(os.environ['STRETTO_DISPATCH'])"


def reports_set_aside(team):
    return sorted(path.read_text() for path in team.top.glob("one/p/iter-1/set-aside/*/build/report"))


def test_the_ignored_files_of_a_task_that_fails_are_set_aside(team):
    work(team, seq("a"), f"{WRITE_REPORT}; exit(1)")
    assert reports_set_aside(team) == [event["data"]["dispatch"] for event in team.events("dispatch.ended")] != []
    assert not list(team.top.glob("one/p/iter-1/worktrees/*"))


def test_a_launch_that_loses_the_store_for_a_moment_leaves_no_checkout(team, monkeypatch):
    faults = [StrettoError("store_unavailable", "The connection was ended.")]

    def stand_in_track(job, identity):
        if faults:
            raise faults.pop()

    monkeypatch.setattr("stretto.work.jobs.BaseJob._track", stand_in_track)
    work(team, seq("a"), "open(node, 'w')")
    assert (team.status()["status"], faults) == ("completed", [])
    assert not list(team.top.glob("one/p/iter-1/worktrees/*"))


def test_the_ignored_files_of_a_task_that_conflicts_are_set_aside(team, tmp_path):
    meet = f"""
open({str(tmp_path)!r} + '/began-' + node, 'w')
while len(list(pathlib.Path({str(tmp_path)!r}).glob('began-*'))) < 2: time.sleep(0.01)
"""
    work(team, par("a", "b"), f"{WRITE_REPORT}; open('README', 'w').write(node){meet}")
    assert len(team.events("worktree.conflicted")) == 1
    assert reports_set_aside(team) == ["dispatch-001", "dispatch-002", "dispatch-003"]


def test_without_an_executor_it_is_driven_here_and_unregistering_deletes_the_mirror(team):
    folder = write_pack(team.top / "flow", seq("a", gate(python("open('a')"))))
    agent = {"agent": "command", "with": {"run": [sys.executable, "-c", "open('a', 'w')"]}}
    with Engine(team.top / "alone", installed=["shell"]) as engine:
        engine.add_pack(folder)
        engine.call("project_init", {"project_name": "p", "project_dir": team.remote.as_uri(), "workflow": "flow"})
        engine.call("iteration_start", {"project_name": "p"})
        with engine.drive("p", agents={"*": agent}) as driver:
            assert driver.wait(60) and not driver.problems
        status = engine.call("project_status", {"project_name": "p"})
        assert (status["status"], git(team.remote, "show", f"{status['branch']}:a")) == ("completed", "")
        assert (team.top / "alone/p/source.git").is_dir()
        engine.call("project_unregister", {"project_name": "p"}, caller=PERSON)
    assert not (team.top / "alone/p").exists()


@pytest.fixture
def with_lfs(team, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git(team.source, "lfs", "install", "--local")
    team.push("main", {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "never fetched"})
    team.push("main", {"old.bin": "content"})


@needs_lfs
@pytest.mark.slow
def test_lfs_content_travels_between_machines(team, with_lfs):
    script = "open(f'{node}.bin', 'w').write(open('old.bin').read() + node)"
    check = python("assert open('a.bin').read() + open('b.bin').read() == 'contentacontentb'", queue="other")
    team.worker("two", "other")
    assert work(team, seq(par("a", "b"), gate(check)), script) == []
    assert team.status()["status"] == "completed"
    assert team.on_branch("a.bin").startswith("version https://git-lfs")
    git(team.source, "pull", "origin", team.status()["branch"])
    assert (team.source / "a.bin").read_text() == "contenta"
    assert not list(team.top.glob("*/p/**/dev/null"))


@needs_lfs
@pytest.mark.slow
def test_lfs_content_that_the_remote_lacks_stops_the_work(team, with_lfs):
    shutil.rmtree(team.remote / "lfs")
    assert "old.bin" in work(team, seq("a"), "")[0]
    assert team.statuses("a") == ["active"]


@needs_lfs
def test_a_worker_without_git_lfs_says_so(team, with_lfs, monkeypatch):
    (programs := team.top / "bin").mkdir()
    for name in ("git", "sh"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(programs))
    assert "Install git-lfs" in work(team, seq("a"), "")[0]


@pytest.fixture
def library(team):
    """A submodule by a relative URL. Its remote is one commit ahead."""
    folder = team.top / "library"
    git(team.top, "init", "library")
    for text in ("first", "second"):
        (folder / "code").write_text(text)
        git(folder, "add", "code")
        git(folder, "commit", "-m", text)
        if text == "first":
            git(team.source, *LOCAL, "submodule", "add", "../library", "lib")
            team.push("main", {})
    return folder


@pytest.mark.slow
def test_a_submodule_is_there_and_can_be_moved(team, library):
    script = f"""{RUN_GIT}
open(node, 'w').write(open('lib/code').read())
if node == 'a': git('-C', 'lib', 'checkout', 'origin/main')
"""
    action = task("first", action="command", **{"with": {"run": [sys.executable, "-c", "open('lib/code')"]}})
    check = gate(python("assert open('lib/code').read() == 'second'"))
    assert work(team, seq(action, "a", "b", check), script) == []
    status = team.status()
    assert (status["status"], team.on_branch("a"), team.on_branch("b")) == ("completed", "first", "second")
    assert git(team.remote, "rev-parse", f"{status['branch']}:lib") == git(library, "rev-parse", "HEAD")
    assert [event["data"]["setAside"] for event in team.events("worktree.merged")] == [[], []]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["", "git('-C', 'lib', 'commit', '-am', 'Mine')"], ids=["edited", "committed"])
def test_work_inside_a_submodule_is_kept_as_a_patch(team, library, then):
    work(team, seq("a"), f"{RUN_GIT}\nopen('lib/code', 'w').write('mine')\n{then}")
    [patch] = team.top.glob("one/p/iter-1/set-aside/dispatch-001/*.patch")
    assert str(patch) in team.events("dispatch.ended")[0]["data"]["note"]
    git(team.source / "lib", "apply", str(patch))
    assert (team.source / "lib/code").read_text() == "mine"
