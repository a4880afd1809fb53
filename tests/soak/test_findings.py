"""What the soak has caught, each with its right outcome."""

import errno
import os
import sys

import psutil
import pytest

from core.test_store import assert_refused_and_untouched, sql
from stretto import StrettoError
from support import eventually, gate, refusal, task


@pytest.mark.parametrize(
    "damage",
    ["UPDATE events SET version = 'x' WHERE seq = 3", "DELETE FROM streams", "DELETE FROM events"],
    ids=["another type", "its number lost", "its log lost"],
)
def test_a_damaged_project_is_neither_a_crash_nor_a_free_name(bench, damage):
    bench.start("p")
    bench.engine.close()
    sql(bench, damage)
    assert_refused_and_untouched(bench, "store_damaged")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux derives a process's start from the clock")
def test_a_command_times_out_after_the_clock_has_jumped(bench, monkeypatch):
    code = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(60)"
    bench.start(gate({"type": "command", "run": [sys.executable, "-S", "-c", code], "timeout": 2}))
    file = bench.source / "pid"
    pid, booted = int(eventually(lambda: file.exists() and file.read_text())), psutil.boot_time()
    bench.status()
    monkeypatch.setattr(psutil._pslinux, "boot_time", lambda: booted + 60)
    assert bench.settled()["type"] == "failed"
    assert not psutil.pid_exists(pid)


def test_a_lock_that_cannot_be_written_is_no_crash(bench, monkeypatch):
    def stand_in_open(path, *args, real=os.open, **keys):
        """Root heeds no permissions."""
        if ".locks" in str(path):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return real(path, *args, **keys)

    monkeypatch.setattr(os, "open", stand_in_open)
    error = refusal("store_unavailable", bench.start, "a", roles={"dev": "---\nwrites: ['**']\n---\nYou write."})
    assert "permissions" in error.message


@pytest.mark.parametrize("kind", ["check", "action"])
def test_work_that_meets_a_full_disk_is_done_again_and_not_failed(bench, monkeypatch, kind):
    faults = [StrettoError("store_unavailable", "The disk is full.")]

    def stand_in_track(job, identity):
        if faults:
            raise faults.pop()

    monkeypatch.setattr("stretto.work.jobs.BaseJob._track", stand_in_track)
    monkeypatch.setattr("stretto.work.leases.LIFETIME_MS", 2500)
    run = {"run": ["true"]}
    bench.start(gate({"type": "command", **run}) if kind == "check" else task("do", action="command", **{"with": run}))
    assert bench.settled()["type"] == "completed"
