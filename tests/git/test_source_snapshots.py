"""The tree hash's ids and the snapshots, through the workspace that the engine opens."""

import os
import shutil
import stat

import pytest

from stretto.work.folder import PlainFolder
from stretto_backup.files import list_files
from stretto_git import GitCheck, GitProvider
from stretto_hookspecs import EXECUTABLE, StrettoError, WorkspaceRequest, object_id
from support import PERSON, eventually, gate, git, goto, seq

posix = pytest.mark.skipif(os.name == "nt", reason="needs modes and links")


def workspace(source, run="iter-1", data=None, project="shop"):
    request = WorkspaceRequest(str(source), data or source.parent / "data", project, run)
    return GitProvider().open(request, PlainFolder(str(source)))


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder):
    if not (folder / ".git").exists():
        git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Work")


def hashes(folder):
    return dict(workspace(folder).hashes(folder))


def stored(source):
    return sum(file.stat().st_size for file in (source.parent / "data/shop/.snapshots/objects").rglob("*/*"))


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / ("我的 shop" if os.name == "nt" else "我的: shop")
    write(folder, {"a.py": "a = 1\n", "run.sh": "true\n", "pkg/b.py": "b = 1\n", ".gitignore": "lib/\nbuild/\n"})
    return folder


@posix
def test_an_executable_hashes_alike_before_git_untracked_committed_and_cloned(source, tmp_path):
    (source / "run.sh").chmod(0o755)
    plain = hashes(source)
    assert [path for path, id in plain.items() if id.endswith(EXECUTABLE)] == ["run.sh"]
    git(source, "init")
    assert hashes(source) == plain
    commit(source)
    assert hashes(source) == plain
    git(tmp_path, "clone", source, "clone")
    assert hashes(tmp_path / "clone") == plain


@posix
@pytest.mark.parametrize("trusted", ["true", "false"])
def test_modes_count_as_git_would_commit_them(source, tmp_path, trusted):
    (source / "run.sh").chmod(0o755)
    commit(source)
    git(source, "config", "core.fileMode", trusted)
    write(source, {"new.sh": "new\n", "pkg/b.py": "b = 2\n"})
    for path, mode in {"run.sh": 0o644, "a.py": 0o755, "new.sh": 0o755, "pkg/b.py": 0o755}.items():
        (source / path).chmod(mode)
    before = hashes(source)
    assert before["run.sh"].endswith(EXECUTABLE) == (trusted == "false")
    commit(source)
    git(tmp_path, "clone", source, "clone")
    assert before == hashes(source) == hashes(tmp_path / "clone")


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("inner", ["", "pkg"])
def test_another_users_checkout_is_named_and_none_of_its_programs_run(source, tmp_path, monkeypatch, inner):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    commit(source)
    own = hashes(source / inner)
    git(source, "config", "filter.mark.clean", f"touch {tmp_path}/ran; cat")
    write(source, {".git/info/attributes": "* filter=mark\n"})
    for path in (source, *source.rglob("*")):
        os.chown(path, 12345, 12345)
    with pytest.raises(StrettoError, match=r"belongs to another user.*safe\.directory"):
        hashes(source / inner)
    assert workspace(source).snapshot("start") is None
    assert not (tmp_path / "ran").exists()
    git(tmp_path, "config", "--global", "--add", "safe.directory", source)
    assert hashes(source / inner) == own


def test_a_damaged_index_gives_no_other_hash(source):
    commit(source)
    (source / ".git/index").write_bytes(b"damaged" * 20)
    with pytest.raises(StrettoError, match="index"):
        hashes(source)


@posix
@pytest.mark.parametrize("kind", ["plain", "git", "seeded", "packed", "subfolder"])
def test_snapshots_hold_the_bytes_on_disk(source, kind):
    write(source, {".gitattributes": "*.txt text\n", "crlf.txt": b"a\r\nb\r\n", "sp ace\n.bin": b"\0\xff\n"})
    write(source, {f"many/{n}.py": f"n = {n}\n" for n in range(250 if kind not in ("plain", "git") else 0)})
    (source / "link").symlink_to("a.py")
    if kind == "subfolder":
        write(source.parent, {".gitignore": "data/\n", "sibling": ""})
        commit(source.parent)
    elif kind in ("git", "seeded"):
        commit(source)
        git(source, "update-index", "--assume-unchanged", "a.py")
    write(source, {"a.py": "a = 2\n", "lib/x.py": "", "inner/c.py": "c\n"})
    git(source / "inner", "init")
    space = workspace(source)
    assert space.kept("start") is None
    assert space.snapshot("start") is None
    start = space.kept("start")
    assert start == space.kept("")
    assert start.keys() == set(space.files(source)) >= {"inner/c.py", "link"}
    assert all(id == object_id(source / path) for path, id in start.items() if path != "link")

    shutil.rmtree(source / "pkg")
    (source / "pkg").symlink_to("inner")
    (source / "crlf.txt").unlink()
    write(source, {"a.py": "a = 3\n", "crlf.txt/now": "", "inner/c.py": "d\n", "inner/b.py": ""})
    (source / "run.sh").chmod(0o755)
    assert space.snapshot("dispatch-1") is None
    after = space.kept("dispatch-1")
    changed = {path for path in {*start, *after} if start.get(path) != after.get(path)}
    assert changed == {"a.py", "crlf.txt", "crlf.txt/now", "inner/b.py", "inner/c.py", "pkg", "pkg/b.py", "run.sh"}
    shutil.rmtree(source)
    assert space.read("start", "crlf.txt") == b"a\r\nb\r\n"
    assert space.read("start", "sp ace\n.bin") == b"\0\xff\n"
    assert [space.read(label, "a.py") for label in ("start", "dispatch-1", "x y")] == [b"a = 2\n", b"a = 3\n", None]
    assert space.read("start", "pkg") is space.read("start", "lib/x.py") is None


@posix
def test_a_secret_stays_out_of_the_users_repository_even_with_the_data_folder_inside(source):
    commit(source)
    write(source, {".env": "KEY=secret\n"})
    before = {file: file.read_bytes() for file in (source / ".git").rglob("*") if file.is_file()}
    space = workspace(source, data=source / "data")
    space.snapshot("start")
    assert space.read("start", ".env") == b"KEY=secret\n"
    assert stat.S_IMODE((source / "data/shop/.snapshots").stat().st_mode) == 0o700
    assert before == {file: file.read_bytes() for file in (source / ".git").rglob("*") if file.is_file()}
    assert git(source, "status", "--porcelain") == "?? .env\n"
    space.discard([], [], source / "rescued")
    assert not (source / "data/shop/.snapshots").exists()


def test_a_large_new_file_is_named_and_not_kept(source):
    write(source, {"tracked.bin": bytes(11 * 2**20)})
    commit(source)
    write(source, {"dump.bin": b"x" * 11 * 2**20})
    space = workspace(source)
    assert "leave out dump.bin (" in space.snapshot("start")
    assert space.read("start", "dump.bin") is None
    assert len(space.read("start", "tracked.bin")) == 11 * 2**20
    assert space.kept("start") == space.kept("")
    write(source, {"dump.bin": b"x" * 12 * 2**20})
    assert space.kept("start")["dump.bin"] != space.kept("")["dump.bin"]


def test_old_snapshots_are_pruned_but_never_an_open_runs(source):
    write(source, {"blob": b"open"})
    workspace(source, "iter-1").snapshot("start")
    for number in range(1, 21):
        write(source, {"blob": os.urandom(100_000)})
        workspace(source, f"patch-{number}").snapshot("start")
        workspace(source, f"patch-{number}").prune({"iter-1"})
    assert workspace(source, "iter-1").read("start", "blob") == b"open"
    assert [n for n in range(1, 21) if workspace(source, f"patch-{n}").read("start", "blob")] == list(range(11, 21))
    size = stored(source)
    assert 1_000_000 < size < 1_100_000
    for number in range(5):
        workspace(source).snapshot(f"dispatch-{number}")
    assert stored(source) - size < 5000


def test_a_killed_snapshot_does_not_stop_the_next(source):
    space, store = workspace(source), source.parent / "data/shop/.snapshots"
    space.snapshot("start")
    write(store, {"index.lock": "", "index": "damaged" * 20, "refs/runs/iter-1/dispatch-1.lock": ""})
    write(source, {"a.py": "a = 22\n"})
    assert space.snapshot("dispatch-1") is None
    assert space.read("dispatch-1", "a.py") == b"a = 22\n"


def test_without_git_the_rest_works(source, monkeypatch):
    commit(source)
    with_git = hashes(source)
    monkeypatch.setenv("PATH", "")
    space = workspace(source)
    assert "git is not installed" in space.snapshot("start")
    assert space.kept("start") is space.kept("") is space.read("start", "a.py") is None
    assert hashes(source) == with_git


def test_another_sessions_worktree_is_not_source(source):
    commit(source)
    space, before = workspace(source), hashes(source)
    space.snapshot("start")
    git(source, "worktree", "add", "trees/x")
    write(source, {"trees/x/new.py": "new"})
    assert hashes(source) == before
    assert set(space.files(source)) == before.keys()
    assert space.kept("") == space.kept("start")
    assert space.ignored_since("start") == []


@pytest.mark.parametrize("has_git", [True, False])
def test_ignored_code_that_was_written_during_the_run_is_named(source, has_git):
    write(source, {".gitignore": "lib/\nbuild/\nenv/\nnode_modules/\n*.log\n_version.py\n", "src/cart.ts": "ts"})
    write(source, {"lib/old.py": "", "lib/edited.py": ""})
    if has_git:
        commit(source)
    space = workspace(source)
    space.snapshot("start")
    code = ["lib/edited.py", "lib/x.py", "pkg/build/step.py"]
    others = ["build/lib/z.py", "env/pyvenv.cfg", "env/x.py", "node_modules/p/index.js", "a.log", "pkg/_version.py"]
    write(
        source, dict.fromkeys([*code, *others, "lib/cart.js", "lib/cart.d.ts", "new.py"], "x") | {"lib/a.py": "a = 1\n"}
    )
    assert space.ignored_since("start") == code


def test_a_run_keeps_its_start_and_each_task_out_of_backups_until_the_project_is_forgotten(rig):
    write(rig.source, {".env": "KEY=secret", "big.bin": bytes(11 * 2**20)})
    rig.start(seq("one", "two"), roles={"dev": "---\nwrites: [src/**]\n---\nYou code."})
    started = rig.call("iteration_start", PERSON, force=True)
    assert "leave out big.bin" in started["warnings"][0]
    dispatch = rig.call("role_dispatch", role="dev")["dispatchId"]
    write(rig.source, {"src/a.py": "a"})
    rig.call("dispatch_report", dispatch_id=dispatch, status="completed")
    space = workspace(rig.source, "iter-2", data=rig.data, project="p")
    assert space.kept(dispatch).keys() - space.kept("start").keys() == {"src/a.py"}
    assert not [path for path in list_files(rig.data, ["p"]).kept if "snapshots" in path]
    rig.call("project_unregister", PERSON)
    assert not (rig.data / "p").exists()


def test_doctor_says_when_git_is_missing(rig, monkeypatch):
    assert GitCheck().run(rig.engine) == []
    monkeypatch.setenv("PATH", "")
    assert "git is not installed" in GitCheck().run(rig.engine)[0].message


def test_a_remote_runs_snapshots_are_its_branchs_commits(source, tmp_path):
    commit(source)
    url, logged = source.as_uri(), [None]
    request = WorkspaceRequest(
        url, tmp_path / "data", "shop", "iter-1", 1, lambda: logged[-1], lambda _, new: not logged.append(new)
    )
    space, at_first = GitProvider().open(request, PlainFolder(url)), hashes(source)
    assert space.kept("start") == at_first
    git(source, "switch", space.facts(None)["branch"])
    write(source, {"a.py": "a = 2\n"})
    commit(source)
    git(source, "switch", "main")
    assert space.kept("start") == at_first != space.kept("")
    assert [space.read(label, "a.py") for label in ("start", "", "dispatch-1")] == [b"a = 1\n", b"a = 2\n", None]


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a folder away")
def test_a_run_in_another_users_checkout_says_why_it_cannot_check(rig, monkeypatch):
    write(rig.source, {"a.py": ""})
    commit(rig.source)
    rig.start(seq("one", gate({"type": "command", "run": ["true"]}, otherwise=goto("one", 1))))
    os.chown(rig.source, 12345, 12345)
    dispatch = rig.call("role_dispatch", role="dev")["dispatchId"]
    rig.call("dispatch_report", dispatch_id=dispatch, status="completed")
    eventually(lambda: "belongs to another user" in str(rig.call("project_status")))
