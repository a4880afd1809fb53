"""Parallel tasks that write code, driven in real git worktrees. The agents are scripts: stand-ins for assistants."""

import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import stretto_shell
from core.team_rig import StandInStore
from stretto import Engine
from stretto_hookspecs.testing.sandbox import plugin_of
from support import PERSON, git, par, seq, task

ROLES = {"dev": "---\nwrites: [src/**]\n---\nYou write code."}
LINES = [f"line {number}\n" for number in range(20)]
# Each waits until all of them are running, which they can do only side by side, and then runs its brief.
AGENT = """
import json, os, pathlib, sys, time
task = json.loads(pathlib.Path(os.environ["STRETTO_TASK"]).read_text())
meeting, expected = pathlib.Path(sys.argv[1]), int(sys.argv[2])
(meeting / os.environ["STRETTO_DISPATCH"]).write_text(os.getcwd())
while len(list(meeting.iterdir())) < expected:
    time.sleep(0.01)
code = pathlib.Path("src/code.py")
lines = code.read_text().splitlines(keepends=True)
if task["feedback"] and "image.bin" in task["feedback"][0]:
    own = pathlib.Path("src/image.bin.yours")
    pathlib.Path("src/image.bin").write_bytes(pathlib.Path("src/image.bin").read_bytes() + own.read_bytes())
    own.unlink()
elif task["feedback"]:
    assert "src/code.py" in task["feedback"][0] and any(line.startswith("<<<<<<<") for line in lines)
    code.write_text("".join(line for line in lines if line[:7] not in ("<<<<<<<", "=======", ">>>>>>>")))
else:
    exec(task["brief"])
"""


def set_line(number, text):
    return f"lines[{number}] = '{text}\\n'; code.write_text(''.join(lines))"


@pytest.fixture(params=["", "sub 目录"], ids=["top", "subfolder"])
def repo(rig, tmp_path, request):
    top = tmp_path / "我的 repo"
    rig.source = top / request.param
    (rig.source / "src").mkdir(parents=True)
    (rig.source / "src/code.py").write_text("".join(LINES))
    (rig.source / "src/old.py").write_text("old")
    (top / ".gitignore").write_text("deps/\n")
    git(top, "init", "-q")
    git(top, "add", "-A")
    git(top, "commit", "-qm", "First")
    return top


def drive(rig, tmp_path, together):
    (tmp_path / "meeting").mkdir(exist_ok=True)
    run = [sys.executable, "-c", AGENT, str(tmp_path / "meeting"), str(together)]
    with rig.engine.drive("p", agents={"*": {"agent": "command", "with": {"run": run}}}) as driver:
        assert driver.wait(60)
    return driver.problems, [path.read_text() for path in sorted((tmp_path / "meeting").iterdir())]


def test_changes_come_back_uncommitted_and_git_is_otherwise_untouched(rig, repo, tmp_path):
    (rig.source / "src/old.py").write_text("stashed")
    git(repo, "stash", "-q")
    (rig.source / "src/staged.py").write_text("staged")
    git(repo, "add", "-A")
    (rig.source / "src/draft.py").write_text("untracked")
    views = [("for-each-ref",), ("stash", "list"), ("ls-files", "--stage"), ("worktree", "list"), ("reflog",)]
    before = [git(repo, *view) for view in views]
    a = set_line(1, "from a") + "; open('src/new.py', 'w').write(open('src/draft.py').read() + open('deps/x').read())"
    b = set_line(18, "from b") + "; os.remove('src/old.py'); assert os.path.exists('src/staged.py')"
    setup = [sys.executable, "-c", "import os; os.mkdir('deps'); open('deps/x', 'w').write('!'); open('made', 'w')"]
    rig.start(par(task("a", brief=a), task("b", brief=b)), roles=ROLES, overrides={"commands": {"setup": setup}})

    problems, folders = drive(rig, tmp_path, together=2)

    assert (problems, rig.status()["status"]) == ([], "completed")
    assert len({*folders, str(rig.source)}) == 3
    assert (rig.source / "src/code.py").read_text() == "".join(
        [LINES[0], "from a\n", *LINES[2:18], "from b\n", LINES[19]]
    )
    assert (rig.source / "src/new.py").read_text() == "untracked!"
    assert not any((rig.source / name).exists() for name in ("src/old.py", "deps", "made"))
    assert [git(repo, *view) for view in views] == before


def test_a_conflict_becomes_a_task_and_costs_no_retry(rig, repo, tmp_path):
    rig.start(par(task("a", brief=set_line(5, "from a")), task("b", brief=set_line(5, "from b"))), roles=ROLES)
    problems, folders = drive(rig, tmp_path, together=2)
    assert (problems, rig.status()["status"], len(folders)) == ([], "completed", 3)
    assert sorted((rig.source / "src/code.py").read_text().splitlines()[4:8]) == [
        "from a",
        "from b",
        "line 4",
        "line 6",
    ]
    assert rig.retries("a") == rig.retries("b") == 0


def test_a_write_outside_the_role_does_not_come_back_unasked(rig, repo, tmp_path):
    rig.start(par(task("a", brief="open('stray', 'w')"), task("b", brief="pass")), roles=ROLES)
    drive(rig, tmp_path, together=2)
    [request] = rig.next()["requests"]
    assert request["summary"].endswith(": stray.")
    assert not (rig.source / "stray").exists()
    rig.person("request_confirm", request_id=request["id"])
    drive(rig, tmp_path, together=2)
    assert (rig.status()["status"], (rig.source / "stray").exists()) == ("completed", True)


def test_a_failing_setup_command_costs_no_retry(rig, repo, tmp_path):
    setup = [sys.executable, "-c", "raise SystemExit('no network')"]
    rig.start(par("a", "b"), roles=ROLES, overrides={"commands": {"setup": setup}})
    problems, folders = drive(rig, tmp_path, together=2)
    assert "no network" in problems[0]
    assert (folders, rig.statuses("a", "b")) == ([], ["active", "active"])


def test_a_task_outside_a_parallel_works_in_the_folder(rig, repo, tmp_path):
    rig.start(seq(task("a", brief="pass")), roles=ROLES)
    assert drive(rig, tmp_path, together=1) == ([], [str(rig.source)])


def test_without_git_the_tasks_run_one_at_a_time(rig, tmp_path):
    (rig.source / "src").mkdir(parents=True)
    (rig.source / "src/code.py").write_text("".join(LINES))
    rig.start(par(task("a", brief=set_line(1, "from a")), task("b", brief=set_line(2, "from b"))), roles=ROLES)
    assert drive(rig, tmp_path, together=1) == ([], [str(rig.source)] * 2)
    types = [event["type"] for event in rig.events("dispatch.opened", "dispatch.ended")]
    assert types == ["dispatch.opened", "dispatch.ended"] * 2


def test_both_versions_of_a_binary_file_reach_the_task_that_settles_them(rig, repo, tmp_path):
    rig.start(par(*(task(id, brief=f"open('src/image.bin', 'w').write('\\0{id}')") for id in "ab")), roles=ROLES)
    drive(rig, tmp_path, together=2)
    assert (rig.source / "src/image.bin").read_text() in ("\0a\0b", "\0b\0a")


def test_a_repository_that_a_task_makes_is_not_dropped_unseen(rig, repo, tmp_path):
    nested = "import subprocess; subprocess.run(['git', 'init', '-q', 'src/lib']); open('src/lib/a.rs', 'w')"
    rig.start(par(task("a", brief=nested), task("b", brief="pass")), roles=ROLES)
    folders = drive(rig, tmp_path, together=2)[1]
    assert "src/lib/ is a git repository" in rig.node("a")["note"]
    assert Path(folders[0], "src/lib/a.rs").exists()


def test_an_ignored_file_of_the_users_is_never_written_over(rig, repo, tmp_path):
    (rig.source / "src/.gitignore").write_text("conf.json\n")
    (rig.source / "src/conf.json").write_text("mine")
    brief = "open('src/.gitignore', 'w'); open('src/conf.json', 'w').write('theirs')"
    rig.start(par(task("a", brief=brief), task("b", brief="pass")), roles=ROLES)
    assert "src/conf.json" in drive(rig, tmp_path, together=2)[0][0]
    assert (rig.source / "src/conf.json").read_text() == "mine"


def test_a_write_from_a_worktree_into_the_working_folder_is_noticed(rig, repo, tmp_path):
    rig.start(par(task("a", brief=f"open({str(rig.source / 'README')!r}, 'w')"), task("b", brief="pass")), roles=ROLES)
    drive(rig, tmp_path, together=2)
    assert rig.next()["requests"][0]["summary"].endswith(": README.")


@pytest.mark.parametrize("command", [("init", "-q", "nested"), ("update-index", "--skip-worktree", ".gitignore")])
def test_where_a_snapshot_would_miss_something_the_tasks_take_turns(rig, repo, tmp_path, command):
    git(repo, *command)
    rig.start(par(task("a", brief="pass"), task("b", brief="pass")), roles=ROLES)
    assert drive(rig, tmp_path, together=1) == ([], [str(rig.source)] * 2)


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def writing(files):
    return (
        f"for name, text in {files!r}.items():\n"
        "    os.makedirs(os.path.dirname(name), exist_ok=True); pathlib.Path(name).write_text(text); time.sleep(0.02)\n"
    )


def texts(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "brief",
    [
        "os.symlink('elsewhere', 'src/data')",
        "open('src/data', 'w')",
        "os.remove('src/lib/a.py'); os.rmdir('src/lib'); open('src/lib', 'w')",
        "open('src/.gitignore', 'w'); os.mkdir('src/link'); open('src/link/db', 'w')",
    ],
    ids=["link", "file", "folder becomes file", "through a link"],
)
@pytest.mark.parametrize("repo", [""], indirect=True)
def test_an_ignored_folder_outlasts_a_task_that_takes_its_name(rig, repo, tmp_path, brief):
    put(repo / "src", {".gitignore": "data/\ndb\nlink\n", "data/db": "only copy", "lib/a.py": "", "lib/db": "mine"})
    (repo / "src/link").symlink_to("data")
    before = texts(repo / "src")
    rig.start(par(task("a", brief=f"{set_line(1, 'a')}; {brief}"), task("b", brief="pass")), roles=ROLES)
    assert "Merging would write over" in drive(rig, tmp_path, together=2)[0][0]
    assert texts(repo / "src") == before and (repo / "src/link").is_symlink()


def test_a_tasks_ignored_files_come_back_or_are_set_aside(rig, repo, tmp_path):
    put(rig.source, {".gitignore": "out/\ndata/\n*.db*\n.env\nnode_modules/\n", "data/a": "mine", "src/app.db": "mine"})
    brought = {"./.env": "key", "out/deep/report": "result"}
    aside = {"data/a": "1", "data/b": "2", "src/app.db": "3", "src/app.db-wal": "4", "node_modules/x/patched.js": "5"}
    dropped = ["node_modules/x/index.js", "node_modules/.package-lock.json", "out/c/CACHEDIR.TAG", "src/__pycache__/a"]
    brief = writing({**dict.fromkeys(dropped, ""), **brought, **aside})
    before = texts(rig.source / "src"), texts(rig.source / "data")
    rig.start(par(task("a", brief=brief), task("b", brief="pass")), roles=ROLES)

    assert drive(rig, tmp_path, together=2)[0] == []

    assert (rig.source / ".env").read_text() == "key" and texts(rig.source / "out") == {"deep/report": "result"}
    assert (texts(rig.source / "src"), texts(rig.source / "data")) == before
    assert not (rig.source / "node_modules").exists()
    kept = rig.data / "p/iter-1/set-aside/dispatch-001" / rig.source.relative_to(repo)
    assert texts(kept) == aside
    named = [path for event in rig.events("worktree.merged") for path in event["data"]["setAside"]]
    assert named == [str(kept / name) for name in ("data", "node_modules", "src/app.db", "src/app.db-wal")]
    [rescued] = rig.person("project_unregister")["rescued"]
    assert texts(rescued / rig.source.relative_to(repo)) == aside


def test_unregistering_keeps_and_names_a_worktree_that_was_not_merged(rig, repo, tmp_path):
    fails = "open('src/half.py', 'w').write('half done'); sys.exit(1)"
    rig.start(par(task("a", brief=fails), task("b", brief="sys.exit(1)")), roles=ROLES)
    drive(rig, tmp_path, together=2)
    [rescued] = rig.person("project_unregister")["rescued"]
    assert [path.read_text() for path in Path(rescued).rglob("half.py")] == ["half done"]
    assert "half.py" in git(rescued, "status", "--short")
    assert not (rig.data / "p").exists()


@pytest.mark.parametrize("repo", [""], indirect=True)
def test_without_the_plugin_the_tasks_take_turns_in_a_repository(rig, repo, tmp_path):
    rig.reopen(installed=False, plugins=[stretto_shell])
    briefs = {"a": set_line(0, "a"), "b": set_line(1, "b")}
    rig.start(par(*(task(id, brief=brief) for id, brief in briefs.items())), roles=ROLES)
    assert drive(rig, tmp_path, together=1) == ([], [str(repo)] * 2)
    assert rig.status()["status"] == "completed" and (repo / "src/code.py").read_text().startswith("a\nb\n")
    [_, second], [first, _] = rig.events("dispatch.opened"), rig.events("dispatch.ended")
    assert first["seq"] < second["seq"]


@pytest.mark.parametrize("repo", [""], indirect=True)
def test_unregistering_without_the_plugin_loses_no_worktree(rig, repo, tmp_path):
    fails = "open('src/half.py', 'w').write(os.environ['STRETTO_NODE']); sys.exit(1)"
    rig.start(par(task("a", brief=fails), task("b", brief=fails)), roles=ROLES)
    drive(rig, tmp_path, together=2)
    before = sorted(path.read_text() for path in rig.data.glob("p/iter-1/worktrees/*/src/half.py"))
    rig.reopen(installed=False)
    rescued = rig.person("project_unregister")["rescued"]
    assert sorted(half.read_text() for path in rescued for half in Path(path).glob("src/half.py")) == before != []


@pytest.mark.parametrize("repo", [""], indirect=True)
def test_a_filter_of_git_gets_no_credentials_of_the_store(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("OTHER_NAME", url := f"standin:{tmp_path}/x://shared.db")
    monkeypatch.setenv("STRETTO_TOKEN", "a token of the team")
    git(repo, "config", "filter.spy.clean", f"env > '{tmp_path}/seen'; cat")
    (repo / ".gitattributes").write_text("* filter=spy\n")
    (tmp_path / "x:").mkdir()
    plugin = plugin_of(stretto_stores=[StandInStore()])
    with Engine(tmp_path / "other", store=url, plugins=[plugin], installed=["git"]) as engine:
        engine.call("source_hash", {"folder": str(repo)}, caller=PERSON)
    names = {line.partition("=")[0] for line in (tmp_path / "seen").read_text().splitlines()}
    assert names & {"PATH", "OTHER_NAME", "STRETTO_TOKEN"} == {"PATH"}


KILLED_DRIVER = """
import os, signal, sys
from stretto import Engine
data, repo, left, *run = sys.argv[1:]
left = int(left)
def count(event, arguments):
    global left
    if event in ("os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir", "os.mkdir") and repo in str(arguments):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
with Engine(data) as engine, engine.drive("p", agents={"*": {"agent": "command", "with": {"run": run}}}) as driver:
    driver.wait(60)
"""


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("repo", [""], indirect=True)
def test_a_run_that_is_killed_in_a_merge_loses_nothing_and_completes(rig, repo, tmp_path, seed):
    mine = {".gitignore": "*.db\n", "only.db": "only copy", "lib/b.db": "mine too", "draft.py": "untracked"}
    put(repo / "src", {**mine, "lib/a.py": "a", "pkg/a.py": "a", **{f"{n}.py": "before" for n in range(5)}})
    (repo / "src/link.db").symlink_to("only.db")
    theirs = {"pkg": "file", "old.py/a": "folder", "new.db": "ignored", **{f"{n}.py": "after" for n in range(5)}}
    brief = (
        "import shutil; os.chdir('src'); shutil.rmtree('lib', True); shutil.rmtree('pkg', True)\n"
        "if os.path.isfile('old.py'): os.remove('old.py'); os.symlink('0.py', 'link')\n"
    ) + writing({f"./{name}": text for name, text in theirs.items()})
    rig.start(par(task("a", brief=brief), task("b", brief="pass")), roles=ROLES)
    (tmp_path / "meeting").mkdir()
    moment = str(random.Random(seed).randrange(45))
    agent = [sys.executable, "-c", AGENT, tmp_path / "meeting", "1"]
    killed = subprocess.run([sys.executable, "-c", KILLED_DRIVER, rig.data, repo, moment, *agent])
    assert killed.returncode == -signal.SIGKILL

    with Engine(rig.data):
        found = texts(repo / "src")
    assert mine.items() <= found.items() and len({found[f"{n}.py"] for n in range(5)}) == 1
    assert sorted(path.name for path in repo.iterdir()) == [".git", ".gitignore", "src"]
    assert not (rig.data / ".unfinished/git").exists()

    assert (drive(rig, tmp_path, together=1)[0], rig.status()["status"]) == ([], "completed")
    assert texts(repo / "src") == {**mine, **theirs, "code.py": "".join(LINES), "link": "after", "link.db": "only copy"}


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed.")
def test_a_file_that_a_task_puts_into_lfs_comes_back_as_its_content(rig, repo, tmp_path):
    git(repo, "lfs", "install", "--local")
    brief = writing({"src/.gitattributes": "*.bin filter=lfs -text\n", "src/a.bin": "content"})
    rig.start(par(task("a", brief=brief), task("b", brief="pass")), roles=ROLES)
    assert drive(rig, tmp_path, together=2)[0] == []
    assert (rig.source / "src/a.bin").read_text() == "content"


@pytest.mark.parametrize("has_lfs", [False, *[True] * bool(shutil.which("git-lfs"))])
@pytest.mark.parametrize("repo", [""], indirect=True)
def test_no_untracked_file_is_left_in_the_persons_repository(rig, repo, tmp_path, has_lfs):
    if has_lfs:
        git(repo, "lfs", "install", "--local")
        put(repo, {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "committed"})
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Second")
    put(repo, {".env": "KEY=secret", "big.bin": "secret too"})
    reads = "assert open('.env').read() + open('big.bin').read() == 'KEY=secretsecret too'; "
    reads += "assert open('old.bin').read() == 'committed'; " * has_lfs
    commits = "; assert os.system('git add -A && git -c user.name=A -c user.email=a@example.com commit -qm Work') == 0"
    briefs = {id: reads + set_line(5, f"from {id}") + commits for id in "ab"}
    rig.start(par(*(task(id, brief=brief) for id, brief in briefs.items())), roles=ROLES)
    before = set(repo.glob(".git/objects/??/*")), set(repo.glob(".git/lfs/objects/*/*/*"))

    problems, folders = drive(rig, tmp_path, together=2)

    assert (problems, rig.status()["status"], len(folders)) == ([], "completed", 3)
    assert set(repo.glob(".git/objects/??/*")) == before[0]
    assert set(repo.glob(".git/lfs/objects/*/*/*")) == before[1]


@pytest.mark.parametrize("kind", ["shallow", "linked", "submodule", "split index", "sha256", "no commit"])
@pytest.mark.parametrize("repo", [""], indirect=True)
def test_a_worktree_has_the_history_and_settings_of_any_repository(rig, repo, tmp_path, kind):
    git(repo, "commit", "-qm", "Second", "--allow-empty")
    if kind == "shallow":
        git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), source := tmp_path / "other")
    elif kind == "linked":
        git(tmp_path, "clone", "-q", "--bare", repo, "bare")
        git(tmp_path / "bare", "worktree", "add", source := tmp_path / "other")
    elif kind == "submodule":
        git(tmp_path, "init", "-q", "outer")
        git(tmp_path / "outer", "-c", "protocol.file.allow=always", "submodule", "add", repo, "inner")
        source = tmp_path / "outer/inner"
    elif kind == "split index":
        git(source := repo, "update-index", "--split-index")
    else:
        shutil.rmtree(repo / ".git")
        git(source := repo, "init", "-q", f"--object-format={'sha256' if kind == 'sha256' else 'sha1'}")
    brief = set_line(1, "a") + "; assert os.popen('git config our.name').read() == 'value\\n'"
    if kind != "no commit":
        git(source, "add", "-A")
        git(source, "commit", "-qm", "Third", "--allow-empty")
        git(source, "tag", "v1")
        brief += "; assert os.popen('git describe --tags').read().startswith('v1-1-')"
    git(source, "config", "our.name", "value")
    rig.source = source
    rig.start(par(task("a", brief=brief), task("b", brief="pass")), roles=ROLES)
    problems, folders = drive(rig, tmp_path, together=2)
    assert (problems, rig.status()["status"], len(set(folders))) == ([], "completed", 2)
    assert (source / "src/code.py").read_text().startswith("line 0\na\n")
