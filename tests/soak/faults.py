"""The faults. Each takes a folder of its own, raises Failure if a promise is broken, and returns what it saw."""

import random
import shutil
import sqlite3
import stat
import time
from collections import Counter
from contextlib import closing, contextmanager

from soak import stand_ins
from soak.audit import audit, unclear
from soak.crew import Crew, Failure
from soak.workload import PROJECTS, Player, set_up
from stretto import Engine, StrettoError
from support import PERSON

_DAY = 24 * 3600
_UNAVAILABLE = ("cannot be written", "free space", "permissions")
_NO_COPY = ("could not be written", "safe in the store")
_NO_SNAPSHOT = ("No snapshot of",)
_DAMAGED = ("store_damaged", "is damaged", "left untouched", "backup")
#: Nor can a lost page of the last events be told from a lost WAL file.
_SHORTER = ("store_damaged", "is shorter than it was", "left untouched", "stretto restore")
#: A flipped bit in a version number cannot be told from a newer version.
_NEWER = ("store_newer", "left untouched")


def kills(folder, seed, count):
    with _crew(folder, seed) as crew:
        while crew.kills < count:
            crew.work(crew.rng.randrange(1, 20))
            crew.listen(crew.rng.uniform(0, 0.01))
            crew.kill_one()
        return _verdict(crew)


def full_disk(folder, seed, count):
    with stand_ins.disk_at(folder / "disk") as disk, _crew(folder, seed, folder / "disk" / "data") as crew:
        for _ in range(count):
            crew.work(50)
            disk.fill(crew.pids, spare=crew.rng.choice([0, 3000, 50_000]))
            crew.until("refusals", 20, _is_refused("store_unavailable"))
            crew.kill_one()
            crew.listen(0.1)
            disk.clear(crew.pids)
        crew.work(50)
        return f"{_verdict(crew, _UNAVAILABLE, _NO_COPY, _NO_SNAPSHOT)}, on {disk.name}"


def read_only_folder(folder, seed, count):
    with _crew(folder, seed) as crew:
        for round in range(count):
            crew.work(50)
            crew.disband()
            if round % 2:
                # A store that was closed has no WAL file, and one that was killed has.
                _sql(crew.data, "SELECT 1 FROM events")
            with _read_only(crew.data):
                crew.prepare = stand_ins.heed_permissions
                crew.fill()
                crew.until("refusals", 20, _is_refused("store_unavailable"))
                crew.disband()
            crew.prepare = lambda: None
            crew.fill()
        crew.work(50)
        # A kill just after a commit leaves an artifact's file for the next process to write.
        return _verdict(crew, _UNAVAILABLE, _NO_COPY, _NO_SNAPSHOT)


def jumping_clock(folder, seed, count):
    clock = stand_ins.Clock()
    with _crew(folder, seed, prepare=clock.install) as crew:
        for jump in range(count):
            crew.work(crew.rng.randrange(20, 60))
            clock.set((-1) ** (jump + 1) * crew.rng.choice([5, 60, _DAY, 4000 * _DAY]) if jump > 1 else jump * _DAY)
            crew.kill_one()
        crew.work(50)
        verdict = _verdict(crew)
    [(timeouts,)] = _sql(crew.data, "SELECT count(*) FROM events WHERE type = 'dispatch.ended' AND data LIKE '%timed%'")
    return f"{verdict}, {count} jumps, {timeouts} tasks timed out by them"


def damaged_database(folder, seed, count):
    """Whatever is served from a damaged file is the truth, and a refusal leaves the file as it is."""
    with _crew(folder, seed) as crew:
        crew.work(200)
        _verdict(crew)
    shutil.rmtree(crew.data / ".cache", ignore_errors=True)
    file, outcomes, found = crew.data / "stretto.db", Counter(), {}
    truth, sound = _all_served(crew.data), file.read_bytes()
    for _ in range(count):
        how, damaged = _damage(sound, crew.rng)
        file.write_bytes(damaged)
        served = _all_served(crew.data)
        refusals = [{"refusal": e.code, "message": e.message} for e in served.values() if isinstance(e, StrettoError)]
        wrong = [
            key for key, value in served.items() if not isinstance(value, StrettoError) and value != truth.get(key)
        ]
        problems = unclear(refusals, _DAMAGED, _SHORTER, _NEWER) + [f"{key} was served wrongly" for key in wrong]
        if refusals and file.read_bytes() != damaged:
            problems.append("the file was changed")
        found |= {problem[:60]: f"After {how}: {problem}" for problem in problems[:1]}
        outcomes["refused" if refusals else "harmless"] += 1
        shutil.rmtree(crew.data / ".cache", ignore_errors=True)
    _fail_on(list(found.values()))
    if not outcomes["refused"]:
        raise Failure("No damage was noticed.")
    return f"{count} damaged files: {outcomes['refused']} refused, {outcomes['harmless']} read correctly"


def _damage(sound, rng):
    """One byte is changed at a time, a sector is lost, or the end is."""
    at = rng.choice([rng.randrange(len(sound)), rng.randrange(len(sound)), rng.randrange(10_000)])
    sector = at - at % 512
    return rng.choice(
        [
            (f"a flipped bit at {at}", sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]),
            (f"zeros at {sector}", sound[:sector] + bytes(512) + sound[sector + 512 :]),
            (f"noise at {sector}", sound[:sector] + rng.randbytes(512) + sound[sector + 512 :]),
            (f"a cut at {at + 1}", sound[: at + 1]),
        ]
    )


def _all_served(data):
    """Each project's state, log and artifacts, or the refusal of them."""
    served = {}
    with Engine(data, effects=False, installed=["shell"]) as engine:

        def read(operation, project, **arguments):
            key = f"{operation} of {project} {arguments or ''}"
            try:
                served[key] = engine.call(operation, {"project_name": project, **arguments}, paged=False)
            except StrettoError as error:
                served[key] = error
                return {}
            except Exception as error:
                served[key] = StrettoError("traceback", repr(error))
                return {}
            return served[key]

        for project in PROJECTS:
            for artifact in read("project_status", project).get("artifacts", ()):
                read("artifact_read", project, artifact_id=artifact["id"])
            read("event_list", project, limit=10_000)
    return served


@contextmanager
def _crew(folder, seed, data=None, prepare=None):
    data = data or folder / "data"
    set_up(data, folder / "sources")
    with Crew(data, seed) as crew:
        crew.prepare = prepare or crew.prepare
        crew.fill()
        yield crew


def _is_refused(code):
    return lambda fact: fact.get("refusal") == code


@contextmanager
def _read_only(folder):
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))}
    for path in modes:
        path.chmod(0o555 if path.is_dir() else 0o444)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def _sql(data, statement):
    with closing(sqlite3.connect(data / "stretto.db")) as db:
        return db.execute(statement).fetchall()


def _verdict(crew, *expected):
    """Kill them all, and audit what is left. Then a new engine must be able to complete every run."""
    crew.disband()
    _fail_on(audit(crew.data, crew.facts) + unclear(crew.facts, *expected))
    calls = sum("result" in fact for fact in crew.facts)
    faults = Counter(code for fact in crew.facts if (code := fact.get("refusal", "")).startswith("store_"))
    _complete_runs(crew)
    _fail_on(audit(crew.data, crew.facts))
    return ", ".join(
        [f"{calls:,} acknowledged calls", f"{crew.kills:,} kills", *(f"{n:,} {c}" for c, n in faults.items())]
    )


def _complete_runs(crew):
    with Engine(crew.data) as engine:
        player, deadline = (
            Player(engine, "successor", random.Random(crew.seed), crew.facts.append),
            time.monotonic() + 90,
        )
        left = PROJECTS
        while left := {p: found for p in left if (found := player.play(p, starts_runs=False)) != "completed"}:
            if time.monotonic() > deadline:
                said = {
                    p: engine.call("project_status", {"project_name": p})["nextAction"]["instructions"] for p in left
                }
                raise Failure(f"These runs do not complete: {said}")
            time.sleep(0.05 * (set(left.values()) == {"wait"}))
        findings = engine.call("data_verify", caller=PERSON, paged=False)["findings"]
        _fail_on([finding["message"] for finding in findings if finding["status"] == "error"])


def _fail_on(problems):
    if problems:
        raise Failure("\n".join([*problems[:20], f"({len(problems)} in all)"]))
