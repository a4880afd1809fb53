"""The scenarios of the protocol's own suite that docs/servers.md lists, against a real server."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from http_server.rig import process
from http_server.stand_in_proxy import adding_token
from mcp_plugin.clients import both_generations

ROOT = Path(__file__).parents[2]
VERSION = "0.2.0-alpha.12"
FOLDER = ROOT / ".clients" / f"conformance-{VERSION}"
#: The checks, within listed scenarios, of what the server does not offer: prompts, resources and sampling.
NOT_OFFERED = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
}


@pytest.fixture
def conformance(original_environment):
    if not (FOLDER / "installed").exists():
        if not (shutil.which("npm") and shutil.which("micromamba")):
            pytest.skip("The conformance suite is installed with npm and micromamba.")
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
        for command in (
            ["micromamba", "create", "-qy", "-p", FOLDER / "node", "-c", "conda-forge", "nodejs>=22.22,<23"],
            ["npm", "install", "--prefix", FOLDER, *options, f"@modelcontextprotocol/conformance@{VERSION}"],
        ):
            subprocess.run(command, check=True, env=original_environment)
        (FOLDER / "installed").touch()
    return [FOLDER / "node/bin/node", FOLDER / "node_modules/@modelcontextprotocol/conformance/dist/index.js"]


def listed_scenarios(version):
    rows = re.findall(rf"^\| (`.*`) \|[^|]*{version}", (ROOT / "docs/servers.md").read_text(encoding="utf-8"), re.M)
    return re.findall(r"`([a-z-]+)`", " ".join(rows))


@pytest.mark.slow
@pytest.mark.timeout(600)
@both_generations
def test_the_listed_scenarios_pass(conformance, version, tmp_path):
    tools = Path(__file__).with_name("stand_in_tools.py")
    with process("dev", str(tools)) as (_, url, token), adding_token(url, token) as proxy:
        arguments = ["server", "--url", f"{proxy}/mcp", "--suite", "all", "--spec-version", version, "-o", "out"]
        subprocess.run([*conformance, *arguments], cwd=tmp_path, capture_output=True)

    scenarios, checks = listed_scenarios(version), {}
    assert len(scenarios) >= 9
    for scenario in scenarios:
        (report,) = tmp_path.glob(f"out/server-{scenario}-2*/checks.json")
        checks[scenario] = json.loads(report.read_text(encoding="utf-8"))
        assert any(check["status"] == "SUCCESS" for check in checks[scenario]), scenario
    failed = [check for found in checks.values() for check in found if check["status"] == "FAILURE"]
    assert [check for check in failed if check["id"] not in NOT_OFFERED] == []
    # The suite would also pass these two on the refusal of an unknown tool.
    assert "simple text response" in json.dumps([check.get("details") for check in checks["tools-call-simple-text"]])
    assert "intentionally" in json.dumps([check.get("details") for check in checks["tools-call-error"]])
