"""What the server does around a call: progress, the client's root, and groups from the environment."""

import threading
from contextlib import contextmanager
from functools import partial

import anyio
import pytest
from mcp.types import ErrorData, ListRootsResult, Root
from pydantic import BaseModel, Field

from http_server.rig import assistant_at, serving
from mcp_plugin.clients import LEGACY, MODERN, connect, serve
from stretto import Engine
from stretto_hookspecs import Operation
from stretto_hookspecs.testing.sandbox import plugin_of
from stretto_mcp import progress, roots
from stretto_mcp.server import build_server
from stretto_mcp.toolbox import Toolbox

every_way = pytest.mark.parametrize("way", [LEGACY, MODERN, "sse"])


class Where(BaseModel):
    word: str = ""
    root: str | None = Field(None, json_schema_extra={"x-mcp-root": True})


@contextmanager
def engine_with(handler):
    operation = Operation(name="where", description="A stand-in.", input=Where, result=dict, handler=handler)
    with Engine(
        store="memory:", plugins=[plugin_of(stretto_operations=[operation])], installed=["http", "mcp"]
    ) as engine:
        yield engine


def echo(call, args):
    return args.model_dump()


@every_way
def test_a_marked_field_gets_the_clients_first_root(way, tmp_path):
    folders = [tmp_path / "我的 app 100%", tmp_path / "second"]

    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in folders])

    with engine_with(echo) as engine, serving(engine) as url:
        with assistant_at(url, way, list_roots_callback=list_roots) as assistant:
            assert list(assistant.tools()["where"].input_schema["properties"]) == ["word"]
            assert assistant.call("where", word="a", root="/mine") == {"word": "a", "root": str(folders[0])}
            folders.clear()
            assert assistant.call("where")["root"] is None
        with assistant_at(url, way) as without_roots:
            assert without_roots.call("where", root="/mine")["root"] is None


def test_a_client_that_fails_to_give_its_roots_still_gets_its_result(monkeypatch):
    monkeypatch.setattr(roots, "ANSWER_SECONDS", 0.05)

    async def fail(context):
        return ErrorData(code=-32603, message="No workspace.")

    async def dawdle(context):
        await anyio.sleep(0.5)
        return ListRootsResult(roots=[Root(uri="file:///late")])

    with engine_with(echo) as engine:
        for callback in (fail, dawdle):
            with connect(build_server(Toolbox(engine)), LEGACY, list_roots_callback=callback) as assistant:
                assert assistant.call("where")["root"] is None


@every_way
def test_a_long_call_reports_progress(way, monkeypatch):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.01)
    heard, enough = [], threading.Event()

    async def on_progress(seconds, total, message):
        heard.append(seconds)
        if len(heard) == 3:
            enough.set()

    with (
        engine_with(lambda call, args: {"heard": enough.wait(20)}) as engine,
        serving(engine) as url,
        assistant_at(url, way) as assistant,
    ):
        reply = assistant.portal.call(partial(assistant.client.call_tool, "where", progress_callback=on_progress))
    assert reply.structured_content == {"heard": True}
    assert heard[:3] == pytest.approx([0.01, 0.02, 0.03])


@pytest.mark.slow
def test_the_environment_adds_groups_and_an_unknown_one_stops_nothing(monkeypatch):
    monkeypatch.setenv("ADDITIONAL_TOOL_GROUPS", " admin ,,of_another_server")
    with serve(MODERN) as assistant:
        assert {"project_status", "event_list"} <= assistant.tools().keys()
