"""Kills processes that each take runs through a worktree, snapshots, a code review and `ship`, in one repository."""

import itertools
import multiprocessing
import random
import time
import traceback
from pathlib import Path

from soak.crew import Failure
from stretto import Engine, StrettoError
from support import PERSON, gate, git, goto, seq, task, write_pack

LANES = 3
_PATIENCE_SECONDS = 180


def kills_while_shipping(folder, seed, count):
    source, rng = _set_up(folder), random.Random(seed)
    before, forks = _persons_state(source), multiprocessing.get_context("fork")

    def begin(lane, is_last=False):
        process = forks.Process(target=_live, args=(folder, lane, is_last), daemon=True)
        process.start()
        return process

    lanes = [begin(lane) for lane in range(LANES)]
    try:
        for _ in range(count):
            time.sleep(rng.uniform(0, 2))
            _end(lanes[lane := rng.randrange(LANES)])
            lanes[lane] = begin(lane)
        for lane in range(LANES):
            _end(lanes[lane])
            lanes[lane] = begin(lane, is_last=True)
        for process in lanes:
            process.join(_PATIENCE_SECONDS)
        lanes.append(begin(LANES, is_last=True))  # A start clears what killed starts have left.
        lanes[-1].join(_PATIENCE_SECONDS)
        problems = ["A run is not shipped in the end." for process in lanes if process.exitcode != 0]
    finally:
        for process in lanes:
            _end(process)
    problems += [path.read_text() for path in folder.glob("crash-*")]
    shipped = [path.name.removeprefix("shipped-") for path in folder.glob("shipped-*")]
    problems += _audit(folder, shipped) + ["The person's work has changed."] * (_persons_state(source) != before)
    if problems:
        raise Failure("\n".join(problems))
    return f"{len(shipped)} runs shipped, {count + LANES} kills"


def _end(process):
    process.kill()
    process.join()


def _set_up(folder):
    source = folder / "source"
    source.mkdir()
    for name in ("edited", "staged"):
        (source / name).write_text("committed\n")
    git(folder, "init", "--bare", "remote.git")
    identity = [["config", "user.name", "Soak"], ["config", "user.email", "soak@example.com"]]
    for words in (["init"], *identity, ["add", "."], ["commit", "-m", "Start"]):
        git(source, *words)
    git(source, "remote", "add", "origin", str(folder / "remote.git"))
    for name in ("edited", "staged", "untracked"):
        (source / name).write_text("the person's\n")
    git(source, "add", "staged")
    root = seq(task("build", onFailed=goto("build", 1000)), gate({"type": "code_approved"}))
    write_pack(folder / "data/.workflows/soak", root, roles={"dev": '---\nwrites: ["**"]\n---\nBuild.'})
    with Engine(folder / "data", effects=False) as engine:
        engine.project("p", source, workflow="soak")
    return source


def _persons_state(source):
    files = {path.name: path.read_text() for path in source.iterdir() if path.is_file()}
    return files, git(source, "status", "--porcelain", "--branch"), git(source, "rev-parse", "HEAD")


def _live(folder, lane, is_last):
    """It carries on where the lane's last process was killed. A file `shipped-NAME` is the acknowledgement."""
    try:
        with Engine(folder / "data") as engine:
            for name in (f"{lane}-{number}" for number in itertools.count()):
                if not (folder / f"shipped-{name}").exists():
                    _take_through(engine, name)
                    (folder / f"shipped-{name}").touch()
                    if is_last:
                        return
    except Exception:
        (folder / f"crash-{lane}").write_text(traceback.format_exc()[-1500:])
        raise SystemExit(1) from None


def _take_through(engine, name):
    def call(operation, caller=None, **arguments):
        return engine.call(operation, {"project_name": "p", **arguments}, caller=caller, paged=False)

    context = next((run["context"] for run in call("run_list")["runs"] if run["request"] == name), None)
    context = context or call("iteration_start", request=name, worktree=True)["context"]
    while (status := call("project_status", context=context, wait=5))["status"] != "completed":
        action = status["nextAction"]
        if action["reviews"]:
            call("artifact_approve", PERSON, context=context, artifact_id="code", approved=True)
        elif action["tasks"] or action["running"]:
            dispatch = call("role_dispatch", context=context, role="dev", node_id="build")
            Path(status["dir"], f"{name}.txt").write_text(name)
            call("dispatch_report", dispatch_id=dispatch["dispatchId"], status="completed")
        elif action["type"] != "wait":
            raise StrettoError("stuck", action["instructions"])
    call("run_ship", PERSON, context=context, push=True)


def _audit(folder, shipped):
    """Each run is one commit on the remote, with its own file and its receipt, and its worktree is gone."""
    remote, found = folder / "remote.git", []
    for branch in git(remote, "for-each-ref", "--format=%(refname)").split():
        files = git(remote, "diff", "--name-only", f"{branch}~", branch).split()
        found.append((git(remote, "rev-list", "--count", branch).strip(), len(files), files[-1]))
    problems = [] if sorted(found) == sorted(("2", 2, f"{name}.txt") for name in shipped) else [f"Shipped: {found}"]
    if len(left := git(folder / "source", "worktree", "list").splitlines()) > 1:
        problems.append(f"Worktrees are left: {left[1:]}")
    git(folder / "source", "fsck", "--no-dangling")
    return problems
