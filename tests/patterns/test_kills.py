"""A host is killed with SIGKILL while bob is at work, and another carries on."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from patterns.teams import NODES, ROLES, answer, driven, result, statuses, team, who
from support import Bench, eventually

pytestmark = pytest.mark.durability

HOST = """
import sys, time
from pathlib import Path
from patterns.teams import answer, who
from stretto import Engine

def play(task):
    if who(task) == "bob":
        Path(sys.argv[1], "at-work").touch()
        time.sleep(100)
    return answer(sys.argv[2], task, "Before the kill.")

with Engine(sys.argv[1]) as engine:
    engine.project("p").run(roles={"*": play}, jobs=1)
"""


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """All before any is resumed, so that the dead hosts' leases lapse together. Pattern → its folder."""
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in NODES}
    for kind, folder in folders.items():
        with Bench(folder) as bench:
            once = {"debate": {"maxRounds": 1}, "hierarchy": {"maxRework": 0}, "chain": {}}
            bench.start(team(kind, **once.get(kind, {"maxConcurrency": 1})), roles=ROLES)
            bench.settled()
        environment = {"HOME": str(folder), "PYTHONPATH": str(Path(__file__).parents[1])}
        with subprocess.Popen([sys.executable, "-c", HOST, bench.data, kind], env=environment) as host:
            try:
                eventually((bench.data / "at-work").exists)
            finally:
                host.kill()
        assert host.returncode == -signal.SIGKILL
    return folders


@pytest.mark.slow
@pytest.mark.parametrize("kind", NODES)
def test_it_goes_on_from_where_it_was(killed, kind):
    played = []
    with Bench(killed[kind]) as bench:
        assert driven(bench, lambda task: played.append(who(task)) or answer(kind, task, "After it.")) == "completed"
        outcome = result(bench)
    assert played.count("bob") == 1 and "ann" not in played
    assert statuses(outcome) == ["completed"] * 3
    assert "Before the kill." in str(outcome["members"][0]) and "After it." in str(outcome["members"][1])
