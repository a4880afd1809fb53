"""Measurements of starting up, each in a new process."""

import json
import subprocess
import sys
import time

import psutil

EMPTY_SERVER = """
import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.types import ListToolsResult

async def list_tools(context, params):
    return ListToolsResult(tools=[])

async def main():
    server = Server("empty", on_list_tools=list_tools)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())

anyio.run(main)
"""

OPEN_ENGINE = """
import sys
from stretto import Engine
with Engine() as engine:
    engine.call("project_status")
assert "mcp" not in sys.modules
"""

IMPORT_LANGGRAPH = "import langgraph.graph, langgraph.checkpoint.sqlite"


def python(code):
    return [sys.executable, "-c", code]


def whole_process(command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return {"seconds": time.perf_counter() - started}


def until_tools_listed(command):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:

        def send(method, **keys):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **keys}).encode() + b"\n")

        with open(server.stdout.fileno(), "rb", closefd=False) as replies:
            send("initialize", id=1, params=hello)
            replies.readline()
            send("notifications/initialized")
            send("tools/list", id=2)
            reply = replies.readline()
        seconds = time.perf_counter() - started
        assert "tools" in json.loads(reply)["result"]
        return {"seconds": seconds, "bytes": len(reply), "mib": psutil.Process(server.pid).memory_info().rss / 2**20}
