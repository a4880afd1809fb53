"""The ten lines of docs/sharing.md, shared at the terminal and then worked through."""

import os
import re
import sys
from pathlib import Path

import pytest

from packs.test_dev import BUILT, CRITERIA, DESIGN, MENDED, NEW, OLD, SAME_DESIGN, agree, finish, name_tests
from stretto_cli import main

#: A stand-in for pytest-cov, which reads the percentage from a file.
COVERAGE = """
def pytest_addoption(parser):
    parser.addoption("--cov", action="store_true")
    parser.addoption("--cov-fail-under", type=int, default=0)

def pytest_sessionfinish(session):
    if int(open("percent.txt").read()) < session.config.option.cov_fail_under:
        session.exitstatus = 1
"""


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_ten_lines_add_a_design_review_and_a_coverage_threshold(repo, bench, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/sharing.md").read_text(encoding="utf-8")
    pack = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    assert len(pack.splitlines()) <= 10
    repo.put(".stretto/workflows/team/workflow.yaml", pack)
    repo.put("conftest.py", COVERAGE)
    repo.put("percent.txt", "85")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(bench.source)
    for line in (
        ["pack", "check", "team"],
        ["init", "p"],
        ["confirm", "request-1", "--yes"],
        ["config", "--shared", "--yes", "workflow", "team"],
        [
            "config",
            "--shared",
            "--yes",
            "commands.test",
            "--",
            Path(sys.executable).name,
            "-m",
            "pytest",
            "-pno:pytest_cov",
        ],
        ["start", "Add double().", "--param", "coverage=90", "--yes"],
    ):
        assert main(line) == 0, line
    agree(repo, CRITERIA)
    assert [review["artifactId"] for review in bench.settled()["reviews"]] == ["tech-design"]
    assert main(["reject", "tech-design", "--comment", "Name the file.", "--yes"]) == 0
    assert "Name the file." in repo.do("design", {**SAME_DESIGN, "tech-design": DESIGN["tech-design"] + " In calc.py."})
    assert main(["approve", "tech-design", "--yes"]) == 0
    repo.add_test_of_double()
    name_tests(repo, {"AC1": [f"tests/{NEW}"], "AC2": [f"tests/{OLD}"]})
    bench.settled()
    repo.define_double("a * 2")
    repo.do("build[0]", BUILT)
    repo.do("build[1]", BUILT)
    mending = repo.take("mend")
    assert "--cov-fail-under=90" in mending["prompt"]
    repo.put("percent.txt", "90")
    bench.report(mending, outputs=MENDED)
    finish(repo)
