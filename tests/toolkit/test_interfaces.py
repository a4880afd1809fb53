"""The tools as operations and over MCP, and the toolkit's contracts."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stretto_hookspecs import testing
from stretto_toolkit import stretto_tools
from stretto_toolkit.table import ENTRIES
from support import STRETTO, refusal
from toolkit.sample_files import FILES


class TestWorkspace(testing.ToolSourceContract):
    provider = pytest.fixture(lambda self: stretto_tools()[0], name="provider")
    files = {"a.txt": "tea"}
    tool = "workspace.search_files"
    arguments = {"pattern": "tea"}


def test_an_operation_takes_the_workers_role_and_the_folders_project(new_desk, monkeypatch):
    desk = new_desk(writes=["src/**"])
    call = desk.bench.engine.call
    error = refusal("tool_failed", call, "write_file", {"path": "a", "content": ""}, caller=desk.worker)
    assert "The dev may not write a" in error.message
    monkeypatch.chdir(desk.root)
    request = refusal("needs_approval", call, "run_command", {"command": "echo no; exit 2"}).details["requestId"]
    desk.bench.person("request_confirm", request_id=request)
    details = refusal("tool_failed", call, "run_command", {"command": "echo no; exit 2"}).details
    assert (details["exitCode"], details["output"], len(desk.bench.events("tools/called"))) == (2, "no\n", 3)


def test_the_manual_has_every_tool_with_its_arguments():
    page = (Path(__file__).parents[2] / "docs/agent-tools.md").read_text(encoding="utf-8")
    rows = {name: re.findall(r"`(\w+)`", cell) for name, cell in re.findall(r"^\| `(\w+)` \|([^|]*)\|", page, re.M)}
    assert {name: rows.get(name) for name in ENTRIES} == {
        name: list(ENTRIES[name].model.model_fields) for name in ENTRIES
    }


@pytest.mark.slow
def test_an_engine_loads_no_tool_until_it_is_used():
    code = (
        "import sys, stretto; stretto.Engine(store='memory:'); print(*sorted(m for m in sys.modules if '_tool' in m))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = [name for name in loaded if name.startswith("stretto_tool")]
    assert ours == ["stretto_toolkit", "stretto_toolkit.sources", "stretto_toolkit.table", "stretto_tools"]


@pytest.mark.slow
def test_the_plugin_keeps_its_contracts():
    done = subprocess.run([*STRETTO, "plugin", "test", "toolkit"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_the_groups_over_mcp(tmp_path):
    from mcp import Client, StdioServerParameters

    folder = Path(shutil.copytree(FILES, tmp_path / "work"))
    arguments = ["serve", "--groups", "workspace,documents,knowledge"]
    server = StdioServerParameters(command=STRETTO[0], args=arguments, cwd=folder, env=dict(os.environ))

    async def session():
        async with Client(server) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert set(ENTRIES) <= set(tools) and tools["read_file"].input_schema["required"] == ["path"]
            await client.call_tool("write_file", {"path": "a.txt", "content": "汉字\n" * 5000})
            page = (await client.call_tool("read_file", {"path": "a.txt", "limit": 99_999})).structured_content
            assert page["content"] == ("汉字\n" * 5000)[: page["nextOffset"]]
            cell = await client.call_tool("analyze_excel_formula", {"path": "budget.xlsx", "cell": "Summary!A1"})
            assert cell.structured_content["value"] == 87.5
            for name, given, code in [
                ("read_file", {"path": "../data/none"}, "tool_failed"),
                ("read_file", {"file": "a.txt"}, "invalid_arguments"),
                ("run_command", {"command": "true"}, "needs_approval"),
                ("web_search", {"query": "tea"}, "tool_failed"),
            ]:
                result = await client.call_tool(name, given)
                assert (result.is_error, result.structured_content["error"]["code"]) == (True, code)

    asyncio.run(session())
