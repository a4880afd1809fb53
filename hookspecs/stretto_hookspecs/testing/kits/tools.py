"""The contract of sources of tools."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

import pytest

from ... import Caller, Tool, ToolListRequest, ToolRequest, ToolResult, ToolScope, ToolServer, ToolSource
from ..sandbox import files_in
from .base import NamedContract, Stage, assert_texts, in_background, needs, outcome_of
from .requests import capture_action_request


class ToolSourceContract(NamedContract):
    """A source describes its tools so that a model can call them, and gives JSON to many threads at once."""

    hook = "stretto_tools"
    #: A tool, as `server.tool`, that succeeds with `arguments`. It is called several times.
    tool: ClassVar[str | None] = None
    arguments: ClassVar[Mapping[str, Any]] = {}

    @pytest.fixture
    def scope(self, stage: Stage) -> ToolScope:
        """An agent's scope in the project "sample"."""
        captured = capture_action_request(stage)
        place: dict[str, Any] = {
            "project": captured.project,
            "context": captured.context,
            "folder": captured.project_dir,
        }
        return ToolScope(host=captured.work.host, caller=Caller(), work=captured.work, **place)

    def test_it_names_its_servers_and_secrets_at_once(self, provider: ToolSource, scope: ToolScope) -> None:
        asked = in_background(lambda: (list(provider.servers(scope)), provider.secrets(scope)))
        servers, secrets = outcome_of(asked, "`servers` and `secrets` are asked on every call, so they must not wait.")
        assert all(isinstance(server, ToolServer) for server in servers)
        assert_texts(secrets, "`secrets`")
        _assert_distinct([server.name for server in servers])
        for server in servers:
            assert server.state in ("ready", "idle", "connecting", "failed", "disabled")
            assert not any(secret in server.detail for secret in secrets), "A server's `detail` holds a secret."

    def test_each_tool_has_a_name_and_an_object_schema(self, provider: ToolSource, scope: ToolScope) -> None:
        from jsonschema import Draft202012Validator
        from jsonschema.validators import validator_for

        for server in provider.servers(scope):
            tools = _tools(provider, scope, server.name) if server.state == "ready" else []
            _assert_distinct([tool.name for tool in tools])
            for tool in tools:
                schema = json.loads(json.dumps(dict(tool.input_schema), allow_nan=False))
                assert schema.get("type") == "object", f"Models are offered {tool.name} only if it takes an object."
                validator_for(schema, default=Draft202012Validator).check_schema(schema)

    @needs("tool")
    def test_a_call_gives_json_from_many_threads(self, provider: ToolSource, scope: ToolScope) -> None:
        request = self._request(provider, scope)

        def call() -> ToolResult:
            return provider.call(request)

        harmless = request.tool.read_only or request.tool.idempotent
        for future in [in_background(call) for _ in range(8 if harmless else 1)]:
            result = outcome_of(future, "The call did not return.")
            assert isinstance(result, ToolResult), "`call` must return a ToolResult."
            assert result.error is None
            json.dumps(result.data, allow_nan=False)

    @needs("tool")
    def test_a_read_only_tool_changes_no_file(self, provider: ToolSource, scope: ToolScope) -> None:
        request, before = self._request(provider, scope), files_in(scope.folder)
        provider.call(request)
        assert not request.tool.read_only or files_in(scope.folder) == before

    def _request(self, provider: ToolSource, scope: ToolScope) -> ToolRequest:
        servers = [server.name for server in provider.servers(scope) if str(self.tool).startswith(f"{server.name}.")]
        found = {f"{name}.{tool.name}": (name, tool) for name in servers for tool in _tools(provider, scope, name)}
        assert self.tool in found, "The sample `tool` is not among the source's."
        server, tool = found[self.tool]
        return ToolRequest(scope=scope, server=server, tool=tool, arguments=self.arguments)


def _tools(provider: ToolSource, scope: ToolScope, server: str) -> list[Tool]:
    listing = in_background(lambda: list(provider.tools(ToolListRequest(scope=scope, server=server))))
    tools = outcome_of(listing, "`tools` did not return.")
    assert all(isinstance(tool, Tool) for tool in tools), "`tools` must return Tool objects."
    return tools


def _assert_distinct(names: list[str]) -> None:
    assert_texts(names, "The names")
    assert len(set(names)) == len(names), "Two have the same name, so one cannot be called."
