"""Restores, backups and the clearing up after them are killed with SIGKILL, among files of the person's."""

import os
import random
import shutil
import signal
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import pytest

from backup.conftest import stored
from backup.test_backup import move_on
from stretto import Engine
from stretto.store.sqlite import SqliteStore
from stretto_backup import unfinished
from stretto_backup.exchange import Exchange
from stretto_cli import main

pytestmark = [pytest.mark.durability, pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork and SIGKILL")]

CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "commit")
#: In the backup, and then changed, removed, or turned from a file into a folder or back.
EARLIER = ["skills/changed.md", "skills/removed/a.md", "skills/was-file", "skills/was-folder/deep/a.md"]
LATER = ["skills/changed.md", "skills/added/稿 1.md", "skills/was-file/a.md", "skills/was-folder", "later.json"]
#: No backup holds these.
STRANGERS = ["notes.txt", "mine/only-copy.db", "skills/added/.env", ".workflows/later/.git/HEAD", "p/src/a.py"]


def killed(action, step, events=CHANGES):
    """Run it in a process that is killed just before that change of the disk. Whether it came so far."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    steps = count()

    def watch(event, arguments):
        if event in events and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def commit(store, real=SqliteStore.commit):
        sys.audit("commit")
        real(store)

    try:
        SqliteStore.commit = commit
        sys.addaudithook(watch)
        os._exit(action() or 0)
    finally:
        os._exit(1)


def put(folder, names, age):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{name}, {age}")


def tree(data):
    """Each file's bytes, each link's target, and None for a folder."""
    return {
        name: str(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        for path in data.rglob("*")
        if not (name := path.relative_to(data).as_posix()).startswith(("stretto.db", ".backup", ".cache"))
    }


def contents(data):
    """All bytes that the person can get back."""
    found = {path.read_bytes() for path in data.rglob("*") if path.is_file() and ".unfinished" not in path.parts}
    for path in data.glob(".backups/*.zip"):
        with ZipFile(path) as zip:
            found.update(map(zip.read, zip.namelist()))
    return found


class Scene:
    """A data folder that has moved on since its backup, and can be put back to that."""

    def __init__(self, bench, cli, tmp_path):
        self.data, self.backup, self._copy = bench.data, tmp_path / "b.zip", tmp_path / "copy"
        put(self.data, EARLIER, "earlier")
        cli("backup", self.backup)
        move_on(bench)
        bench.engine.close()
        for name in ("removed", "was-folder"):
            shutil.rmtree(self.data / "skills" / name)
        (self.data / "skills/was-file").unlink()
        put(self.data, [*LATER, *STRANGERS, "p/iter-1/worktrees/dispatch-009/draft.py"], "later")
        put(tmp_path, ["outside/precious"], "later")
        (self.data / "skills/linked").symlink_to(tmp_path / "outside")
        (self.data / "skills/added/link.md").symlink_to(tmp_path / "outside/precious")
        (self.data / "p/iter-1/worktrees/dispatch-009/dangling").symlink_to("nowhere")
        (self.data / "skills/empty").mkdir()
        self.before = self.state()
        shutil.copytree(self.data, self._copy, symlinks=True)
        assert self.restore() == 0
        self.after = self.state()
        assert self.before[0] != self.after[0]
        self.reset()

    def reset(self):
        shutil.rmtree(self.data)
        shutil.copytree(self._copy, self.data, symlinks=True)

    def restore(self):
        return main(["restore", str(self.backup), "--yes"])

    def start(self):
        Engine(self.data, installed=False).close()

    def state(self):
        """As the next engine finds it, even one that was opened without plugins."""
        with Engine(self.data, installed=False, effects=False) as engine:
            with suppress(OSError):
                (self.data / ".unfinished").rmdir()
            return stored(engine), tree(self.data)

    def check_whole(self):
        """Whether it was restored."""
        state = self.state()
        assert state == (self.after if state[0] == self.after[0] else self.before)
        self.check_kept()
        return state == self.after

    def check_kept(self, *more):
        files = [content for content in self.before[1].values() if isinstance(content, bytes)]
        assert {*files, *more} - contents(self.data) == set()
        links = sorted(str(path.readlink()) for path in self.data.rglob("*") if path.is_symlink())
        assert links == sorted(target for target in self.before[1].values() if isinstance(target, str))
        assert tree(self.backup.with_name("outside")) == {"precious": b"outside/precious, later"}
        assert [*self.data.rglob("*.tmp"), *self.data.glob(".unfinished/*")] == []

    def kill_at_the_commit(self):
        def restore():
            Exchange.enter = lambda *given, real=Exchange.enter: (real(*given), sys.audit("moved"))
            self.restore()

        assert killed(restore, 0, ["moved"])


@pytest.fixture
def scene(busy, cli, tmp_path):
    return Scene(busy, cli, tmp_path)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.timeout(600)
def test_a_restore_that_is_killed_at_any_step_is_finished_or_undone(scene):
    outcomes = []
    while killed(scene.restore, len(outcomes)):
        outcomes.append(scene.check_whole())
        scene.reset()
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(4))
def test_no_byte_is_lost_when_the_clearing_up_is_killed_too_and_the_person_goes_on_writing(scene, seed):
    rng = random.Random(seed)
    for _ in range(12):
        scene.reset()
        killed(scene.restore, rng.randrange(45), ["os.rename", "commit"])
        written = []
        for round in range(rng.randrange(4)):
            for name in rng.sample([*EARLIER, *LATER, "models.json"], rng.choice([0, 0, 3])):
                path = scene.data / name
                with suppress(OSError):  # A folder, or a file where its folder would be.
                    path.parent.mkdir(parents=True, exist_ok=True)
                    replaced = path.read_bytes() if path.exists() else None
                    path.write_bytes(content := f"{name}, round {round}".encode())
                    written.append((content, replaced))
            killed(scene.start, rng.randrange(40))
        if written:
            assert scene.state()[0] in (scene.before[0], scene.after[0])
            wanted = {*(content for content, _ in written), *filter(None, scene.before[1].values())}
            lost = wanted - {replaced for _, replaced in written} - contents(scene.data)
            assert [content for content in lost if isinstance(content, bytes)] == []
        else:
            scene.check_whole()


def test_doctor_undoes_a_killed_restore_and_says_so(scene, cli, caplog):
    scene.kill_at_the_commit()
    assert tree(scene.data)["skills/changed.md"] == b"skills/changed.md, earlier"
    cli("doctor")
    assert "cut short has been undone" in caplog.text
    assert tree(scene.data)["skills/changed.md"] == b"skills/changed.md, later"
    scene.check_kept()


def test_an_engine_on_another_store_decides_nothing(scene, tmp_path):
    scene.kill_at_the_commit()
    files = tree(scene.data / "skills")
    for url in ("memory:", f"sqlite:{tmp_path / 'other.db'}"):
        Engine(scene.data, store=url).close()
    assert tree(scene.data / "skills") == files
    assert scene.check_whole() is False


def test_a_restore_can_follow_a_killed_one_whose_store_is_lost(scene):
    scene.kill_at_the_commit()
    for path in scene.data.glob("stretto.db*"):
        path.unlink()
    assert scene.restore() == 0
    assert scene.check_whole() is True


def test_the_draft_of_a_killed_backup_is_removed_and_that_of_a_running_one_is_not(scene, tmp_path):
    out = tmp_path / "out"
    put(out, [".mine.tmp"], "the person's")
    assert killed(lambda: main(["backup", str(out / "c.zip")]), 1, ["os.rename"])
    assert len(tree(out)) == 2
    scene.check_whole()
    assert list(tree(out)) == [".mine.tmp"]
    with Engine(scene.data) as engine, unfinished.working(engine) as folder:
        (draft := unfinished.draft_for(Path("c.zip"), folder)).touch()
        scene.start()
        assert draft.exists()
    assert not draft.exists()
