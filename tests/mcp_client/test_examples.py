"""The examples, run as their READMEs say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from mcp_client.outside import git_server, repository

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def run(example, *words, **variables):
    command = [sys.executable, EXAMPLES / example / "run.py", *words]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("city", "output"),
    [("Seville", "Heat warning: it is 38 degrees in Seville."), ("Lisbon", "No warning for Lisbon.")],
)
def test_weather(city, output):
    done = run("weather", city)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, output, "")


def test_weather_fails_where_there_is_no_reading():
    done = run("weather", "Atlantis")
    assert done.returncode == 1 and "no reading for Atlantis" in done.stderr


def test_release_notes(tmp_path, original_environment):
    folder = repository(tmp_path / "repo", "Add 天气\n\nA body.", "Fix $(rounding)", "Tidy up", "feat: export")
    done = run("release_notes", folder, "Version 1.0", MCP_SERVER_GIT=git_server(original_environment))
    assert done.returncode == 0, done.stderr
    assert [re.sub(r" \(\w{7}\)$", "", line) for line in done.stdout.splitlines() if line] == [
        "# Version 1.0",
        *("## Added", "- feat: export", "- Add 天气"),
        *("## Fixed", "- Fix $(rounding)"),
        *("## Changed", "- Tidy up"),
    ]
    assert [path.name for path in folder.iterdir()] == [".git"]


def test_release_notes_without_the_server(tmp_path):
    done = run("release_notes", repository(tmp_path / "repo", "First"), MCP_SERVER_GIT="not-installed")
    assert done.returncode == 1 and '"not-installed" cannot start' in done.stderr


def test_the_manuals_workflow(desk):
    manual = (EXAMPLES.parent / "docs/agent-tools.md").read_text(encoding="utf-8")
    desk.declare(weather={"command": sys.executable, "args": [str(EXAMPLES / "weather/pack/server.py")]})
    desk.init(**YAML(typ="safe").load(re.search(r"```yaml\n(root:.*?)```", manual, re.DOTALL)[1]))
    desk.call("iteration_start", request="Seville")
    assert desk.settled()["type"] == "completed"
