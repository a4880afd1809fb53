"""Changes of a folder that are killed, or raced by a person, at seeded moments."""

import contextlib
import itertools
import os
import random
import signal
import sys
from pathlib import Path

import pytest

from stretto_git.folder_changes import Change, InTheWay, changing, finish_all, version

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="It forks."),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
PATHS = ["/".join(parts) for depth in (1, 2, 3) for parts in itertools.product("abc", repeat=depth)]
STEPS = ("open", "os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir", "os.mkdir", "os.chmod")


def clash(one, other):
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def tree(rng, owner, size, beside=()):
    """Path → content, which is a link's target if it begins with ">"."""
    made = {}
    for path in rng.sample(PATHS, size):
        if not any(clash(path, other) for other in [*made, *beside]):
            made[path] = rng.choice(["", "", ">"]) + f"{owner} {rng.random()}"
    return made


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).symlink_to(content[1:]) if content[0] == ">" else (folder / path).write_text(content)


def read(folder):
    return {
        path.relative_to(folder).as_posix(): f">{path.readlink()}" if path.is_symlink() else path.read_text()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def is_killed(action, moment, at_moment=lambda: os.kill(os.getpid(), signal.SIGKILL)):
    """Run it in a child, which calls `at_moment` before that many operations on files."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    steps, status = itertools.count(), 1
    try:
        sys.addaudithook(lambda event, _: event in STEPS and next(steps) == moment and at_moment())
        action()
        status = 0
    finally:
        os._exit(status)


class Scene:
    def __init__(self, top, old, new, ignored):
        self.folder, self.data, self.keep = top / "folder", top / "data", top / "keep"
        self.folder.mkdir(parents=True)
        write(self.folder, old | ignored)
        write(top / "new", new)
        self.changes = [
            Change(
                path, version(self.folder / path) if path in old else None, top / "new" / path if path in new else None
            )
            for path in sorted(old | new)
        ]

    def apply(self):
        with changing(self.folder, self.data) as writer:
            return writer.apply(self.changes, self.keep)

    def finish(self):
        finish_all(self.data)


@pytest.mark.parametrize(
    "seeds", [range(30), pytest.param(range(30, 300), marks=[pytest.mark.slow, pytest.mark.exhaustive])], ids=str
)
@pytest.mark.durability
def test_a_killed_change_is_made_whole_or_not_at_all_and_loses_nothing(tmp_path, seeds):
    outcomes = set()
    for seed in seeds:
        rng = random.Random(seed)
        old, new = tree(rng, "old", 12), tree(rng, "new", 12)
        ignored = tree(rng, "ignored", 20, beside=old | new if seed % 4 else old)
        scene = Scene(tmp_path / str(seed), old, new, ignored)
        if any(clash(path, other) for path in new for other in ignored):
            with pytest.raises(InTheWay):
                scene.apply()
            assert read(scene.folder) == old | ignored, seed
            outcomes.add("refused")
            continue
        is_killed(scene.apply, rng.randrange(110))
        midway = {path: content for path, content in read(scene.folder).items() if path[0] != "."}
        assert ignored.items() <= midway.items(), seed
        is_killed(scene.finish, rng.randrange(40))
        scene.finish()
        if midway in (old | ignored, new | ignored):
            assert read(scene.folder) in (old | ignored, new | ignored), seed
        else:
            assert read(scene.folder) == new | ignored, seed
            outcomes.add("finished")
    assert outcomes == {"refused", "finished"}


@pytest.mark.parametrize("is_after_a_kill", [False, True], ids=["during the change", "after a kill"])
@pytest.mark.durability
def test_what_a_person_saves_at_any_moment_is_kept(tmp_path, is_after_a_kill):
    old, new = {"edited": "old", "removed": "old"}, {"edited": "new", "added": "new"}
    for moment in itertools.count():
        scene = Scene(tmp_path / str(moment), old, new, {})

        def save(scene=scene):
            for name in old | new:
                (scene.folder / name).write_text(f"my {name}")

        def apply(scene=scene):
            with contextlib.suppress(InTheWay):
                scene.apply()

        if not is_after_a_kill:
            is_killed(apply, moment, save)
        elif is_killed(apply, moment):
            save()
        scene.finish()
        if read(scene.folder) == new:
            break
        assert read(scene.folder) == {name: f"my {name}" for name in old | new}, moment
    assert moment > 20


def test_a_private_file_stays_private(tmp_path):
    scene = Scene(tmp_path, {"secret": "old"}, {"secret": "new"}, {})
    (scene.folder / "secret").chmod(0o600)
    (tmp_path / "new/secret").chmod(0o755)
    assert scene.apply() == []
    assert (scene.folder / "secret").stat().st_mode & 0o777 == 0o700


def test_a_file_system_without_hard_links_is_changed_too(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    scene = Scene(tmp_path, {"a": "old"}, {"a": "new", "b/c": "new"}, {})
    assert (scene.apply(), read(scene.folder)) == ([], {"a": "new", "b/c": "new"})
