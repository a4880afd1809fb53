"""Every built-in plugin keeps the contracts: as `stretto plugin test` runs them, and then with samples."""

import sys
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import stretto_lights
import stretto_mcp
from stretto.artifacts.json_schema import JsonSchema
from stretto_assistants.plugin import ASSISTANTS, Launcher
from stretto_harmonia.dialect import Harmonia
from stretto_hookspecs import Document, testing
from stretto_hookspecs.testing.suite import classes_for
from stretto_lights.observer import stretto_on_event
from stretto_shell import CommandAction, CommandAdapter, CommandCondition

with TemporaryDirectory() as folder:
    for plugin in ("core", *(point.name for point in distribution("stretto").entry_points.select(group="stretto"))):
        classes = classes_for(plugin, Path(folder))
        assert classes, f"{plugin} provides nothing"
        globals().update(classes)

# Asking for the page builds it.
pytest.mark.slow(globals()["TestRoute_studio"])


def giving(make):
    return pytest.fixture(lambda self: make(), name="provider")


def python(code):
    return {"run": [sys.executable, "-S", "-c", code]}


class TestCommandAction(testing.ActionContract):
    provider = giving(CommandAction)
    params = python("print('{}')")
    output_format = "json"


class TestCommandCondition(testing.ConditionContract):
    provider = giving(CommandCondition)
    files = {"LICENSE": "MIT"}
    input_files = ("LICENSE",)
    params = python("open('LICENSE')")
    unmet = python("open('NOTICE')")


class TestCommandAdapter(testing.AdapterContract):
    provider = giving(CommandAdapter)
    params = {"run": ["an-agent"]}
    success_output = "A note."


class TestAcp(testing.AdapterContract):
    provider = giving(lambda: Launcher("acp", "acp"))
    params = {"program": "an-agent"}


class TestCodex(testing.AdapterContract):
    provider = giving(lambda: ASSISTANTS[1])
    success_output = '{"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}'
    pytestmark = pytest.mark.slow


class TestClaudeCodeAmongSettings(testing.AdapterContract):
    provider = giving(lambda: ASSISTANTS[0])
    files = {".claude/settings.json": '{\n\t"model": "mine"\n}', "CLAUDE.md": "Be brief."}


class TestJsonSchema(testing.ValidatorContract):
    provider = giving(JsonSchema)
    schema = {"type": "object", "required": ["title"]}
    valid = Document(format="json", text='{"title": "A"}', data={"title": "A"})
    invalid = Document(format="json", text="{}", data={})


class TestHarmonia(testing.ValidatorContract):
    provider = giving(Harmonia)
    schema = {"minLength": 5}
    valid = Document(format="md", text="Long enough.")
    invalid = Document(format="md", text="No.")


class TestStdio(testing.TransportContract):
    provider = giving(lambda: stretto_mcp.stretto_transports()[0])

    def exchange(self, message, stdin, stdout):
        print(message, file=stdin)
        return stdout.readline()


class TestLightsObserver(testing.ObserverContract):
    """The plugin registers it only where lights are asked for."""

    plugins = (stretto_lights,)

    @pytest.fixture
    def provider(self, monkeypatch):
        monkeypatch.setenv("STRETTO_LIGHTS", "terminal")
        return stretto_on_event
