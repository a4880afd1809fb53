"""The distribution, installed outside the checkout. It needs a package index: `python scripts/dev.py install-test`."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

CHECKOUT = Path(__file__).parents[2]
pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_serves_dev(origin, tmp_path, original_environment):
    def run(*command):
        subprocess.run(command, check=True, cwd=tmp_path, env=original_environment)

    requirement = f"git+{CHECKOUT.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", CHECKOUT)
        [requirement] = (tmp_path / "dist").glob("stretto-*.whl")
    run(sys.executable, "-m", "venv", "venv")
    run(tmp_path / "venv/bin/python", "-m", "pip", "install", "--quiet", requirement)

    async def first_dispatch():
        environment = {"HOME": str(tmp_path / "home"), "STRETTO_DATA_DIR": str(tmp_path / "data")}
        server = StdioServerParameters(command=str(tmp_path / "venv/bin/stretto"), env=environment, cwd=tmp_path)
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, {"project_name": "todo", **arguments})
                assert not result.is_error, result.content
                return result.structured_content

            assert len((await client.list_tools()).tools) == 18
            assert (await call("project_init", project_dir=str(tmp_path / "todo")))["workflow"] == "dev"
            [task] = (await call("iteration_start", request="A to-do list."))["nextAction"]["tasks"]
            return await call("role_dispatch", role=task["role"])

    dispatch = asyncio.run(first_dispatch())
    assert dispatch["role"] == "coordinator"
    assert "A to-do list." in dispatch["prompt"]
