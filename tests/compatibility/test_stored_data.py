"""Data stored by a release opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

from compatibility.sample_data import AGENT, facts
from stretto.store.sqlite import FORMAT_VERSION
from support import Bench


def holds(now, then):
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_folder_opens_whole_and_its_run_carries_on(version, tmp_path):
    stored = Path(__file__).with_name(f"format-{version}")
    shutil.copytree(stored / "data", tmp_path / "data")
    with Bench(tmp_path) as bench:
        now, then = facts(bench), json.loads((stored / "facts.json").read_text(encoding="utf-8"))
        assert [key for key in then if not holds(now[key], then[key])] == []
        assert [finding["status"] for finding in bench.engine.call("data_verify")["findings"]] == ["ok"]

        bench.person("project_unregister", keep_data=True)
        bench.call("project_init", project_dir=str(bench.source), workflow="flow")
        bench.person("config_set", key="commands.test", value=["true"])
        bench.person("question_answer", question_id=then["requests"][0]["id"], answer="UTC.")
        bench.ok("plan", plan={"parts": ["dates"]})
        bench.approve("plan")
        with bench.engine.drive("p", agents={"builder": AGENT}) as driver:
            driver.wait()
        assert bench.ready() == ["polish"]
