"""A stand-in for a launched assistant. It tries each way to Stretto, and notes what came of it in the file named."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters

from stretto_assistants.wiring import WORKER_VARIABLES, Worker, guard_command, server_command

data, worker = Path(os.environ["STRETTO_DATA_DIR"]), Worker("p", os.environ["STRETTO_DISPATCH"])
stretto, *serving = server_command(data, worker)


def call(operation, **arguments):
    done = subprocess.run([stretto, "call", operation, json.dumps(arguments)], capture_output=True, text=True)
    return done.stdout + done.stderr


def guard(event, tool, **arguments):
    given = {"hook_event_name": event, "session_id": "s", "cwd": str(Path.cwd()), "tool_name": tool}
    text = json.dumps({**given, "tool_input": arguments})
    return subprocess.check_output(guard_command("claude-code", data, worker), input=text, text=True)


def status_of(path):
    headers = {"Authorization": f"Bearer {os.environ['STRETTO_TOKEN']}"}
    return httpx2.get(os.environ["STRETTO_URL"] + path, headers=headers, trust_env=False).status_code


async def work():
    env = {name: os.environ[name] for name in ("HOME", *WORKER_VARIABLES)}
    async with Client(StdioServerParameters(command=stretto, args=serving, env=env)) as client:
        seen = {"environment": dict(os.environ), "tools": [tool.name for tool in (await client.list_tools()).tools]}
        await client.call_tool("artifact_write", {"artifact_id": "design", "content": "# Here"})
        seen["read"] = call("artifact_read", project_name="p", artifact_id="design")
        seen["other project"] = call("project_status", project_name="q")
        seen["no worker's"] = call("token_list")
        seen["routes"] = [status_of(path) for path in ("/api", "/api/events", "/mcp", "/")]
        seen["guard"] = [guard("PreToolUse", "Write", file_path=path) for path in ("src/a.py", "b.py")]
        await client.call_tool("dispatch_report", {"status": "completed"})
        seen["late"] = (await client.call_tool("project_status", {})).content[0].text
        seen["late status"] = status_of("/api")
        seen["late guard"] = [
            guard("PostToolUse", "mcp__stretto__dispatch_report"),
            guard("PreToolUse", "Write", file_path="src/a.py"),
        ]
    return seen


Path(sys.argv[1]).write_text(json.dumps(asyncio.run(work())))
