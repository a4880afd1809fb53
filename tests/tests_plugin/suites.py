"""Runs commands in a sample project, through a real engine's `Work`."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from stretto_hookspecs.testing.sandbox import write_files
from stretto_tests.collecting import run_suite
from stretto_tests.results import SuiteResult

INSTALLED = Path(__file__).parents[2] / ".clients/runners"
PYTEST = [sys.executable, "-m", "pytest"]
UNITTEST = [sys.executable, "-m", "unittest"]


def installed(name):
    if not (INSTALLED / name).exists():
        pytest.skip(f"{name} is absent: tests/tests_plugin/install.sh installs it")
    return INSTALLED / name


def on_path(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def outcomes(result):
    return {test.id: test.outcome for test in result.tests}


def by_id(result):
    return {test.id: test for test in result.tests}


class Sample:
    def __init__(self, work, root):
        self.work, self.root, self.env = work, root, {}
        self.runners = list(work.host.providers("runners").values())
        root.mkdir()

    def write(self, files):
        write_files(self.root, files)

    def put_on_path(self, folder):
        self.env["PATH"] = f"{folder}{os.pathsep}{self.env.get('PATH', os.environ['PATH'])}"

    def run(self, *argv, cwd=".", timeout=100, junit=None, only=(), **env):
        options = {"cwd": self.root / cwd, "root": self.root, "timeout": timeout, "junit": junit, "only": only}
        result = run_suite(self.work, self.runners, list(map(str, argv)), env=self.env | env, **options)
        print(result.log, result.runner_errors)
        assert SuiteResult.from_json(json.loads(json.dumps(result.to_json()))) == result
        return result
