"""Two clients for a real `stretto serve` process: the SDK's, and one that writes JSON-RPC by hand."""

import json
import os
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Queue

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import ToolListChangedNotification

from support import STRETTO

MODERN, LEGACY = "2026-07-28", "2025-11-25"
both_generations = pytest.mark.parametrize("version", [LEGACY, MODERN])


def install_stand_in_plugin(folder, monkeypatch):
    """Make `stand_in_plugin` an installed plugin of the processes that the test starts."""
    info = folder / "site" / "stand_in-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stand-in\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[stretto]\nstand_in = stand_in_plugin\n")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(info.parent), str(Path(__file__).parent)]))


class Assistant:
    """The SDK's client, made blocking. It checks what every reply promises."""

    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def reply(self, tool, meta=None, **arguments):
        reply = self.portal.call(partial(self.client.call_tool, tool, arguments, meta=meta))
        (block,) = reply.content
        assert len(block.text.encode()) <= 10_000
        assert len(json.dumps(reply.structured_content)) <= 10_000
        assert "--yes" not in block.text
        assert "Traceback" not in block.text or not reply.is_error
        return reply

    def call(self, tool, **arguments):
        reply = self.reply(tool, **arguments)
        assert not reply.is_error, reply.content[0].text
        return reply.structured_content

    def refusal(self, code, tool, **arguments):
        reply = self.reply(tool, **arguments)
        assert reply.is_error
        assert reply.structured_content["error"]["code"] == code, reply.content[0].text
        assert reply.structured_content["error"]["message"] in reply.content[0].text
        return reply.structured_content


@contextmanager
def connect(target, version, **options):
    # `closing` keeps a test's failure from the client, which would bury it in exception groups.
    with start_blocking_portal() as portal, closing(ExitStack()) as stack:
        client = Client(target, mode="legacy" if version == LEGACY else "auto", **options)
        stack.enter_context(portal.wrap_async_context_manager(client))
        assert client.protocol_version == version
        yield Assistant(portal, client)


def serve(version, *flags, cwd=None, **options):
    process = StdioServerParameters(command=STRETTO[0], args=["serve", *flags], env=dict(os.environ), cwd=cwd)
    return connect(process, version, **options)


class RawClient:
    """Sees the bytes on the wire, and can break the rules."""

    def __init__(self, process, version, capabilities):
        self.process = process
        self._sent = 0
        self._meta = {}
        if version == MODERN:
            prefix = "io.modelcontextprotocol/"
            self._meta = {"_meta": {f"{prefix}protocolVersion": version, f"{prefix}clientCapabilities": capabilities}}
        else:
            info = {"name": "stand-in", "version": "1"}
            self.send("initialize", protocolVersion=version, capabilities=capabilities, clientInfo=info)
            assert self.receive()["result"]["protocolVersion"] == version
            self.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method, **params):
        self._sent += 1
        request = {"jsonrpc": "2.0", "id": self._sent, "method": method, "params": {**params, **self._meta}}
        self.write(json.dumps(request).encode() + b"\n")
        return self._sent

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def call(self, tool, arguments, **params):
        id = self.send("tools/call", name=tool, arguments=arguments, **params)
        response = self.receive()
        assert response["id"] == id
        return response["result"]


@contextmanager
def serve_raw(version, words=("serve",), capabilities=None):
    with subprocess.Popen([*STRETTO, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield RawClient(process, version, capabilities or {})
        finally:
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()


@contextmanager
def following(target, version):
    """An assistant, and a queue that gets an entry each time it is told that the tools have changed."""
    changes = Queue()

    async def on_message(message):
        if isinstance(message, ToolListChangedNotification):
            changes.put(message)

    async def listen(client, *, task_status):
        async with client.listen(tools_list_changed=True) as subscription:
            task_status.started()
            async for change in subscription:
                changes.put(change)

    with connect(target, version, message_handler=on_message if version == LEGACY else None) as assistant:
        listening = assistant.portal.start_task(listen, assistant.client)[0] if version == MODERN else None
        try:
            yield assistant, changes
        finally:
            if listening:
                listening.cancel()


def save(path, text):
    """As an editor does it, so that a watcher never sees half of the file."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


def error_of(assistant, plugin, offset=0):
    page = assistant.call("plugin_list", offset=offset)
    errors = {entry["name"]: entry["error"] for entry in page["plugins"]}
    return errors[plugin] if plugin in errors else error_of(assistant, plugin, page["nextOffset"])
