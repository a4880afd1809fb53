"""The contracts of operations and commands."""

import json
import re
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pytest
from pydantic import TypeAdapter

from ... import Command, Operation, StrettoError
from ..sandbox import PERSON, PROJECT, files_in, plugin_of
from .base import Contract, NamedContract, Stage, needs


class OperationContract(Contract):
    """An operation can be offered in every interface, returns what it declares, and is read-only if it says so."""

    hook = "stretto_operations"
    #: Arguments with which it succeeds. The project "sample" has an open run.
    arguments: ClassVar[Mapping[str, Any] | None] = None
    _are_guessed: ClassVar[bool] = False

    @classmethod
    def samples_for(cls, provider: Operation) -> dict[str, Any]:
        required = {name for name, field in provider.input.model_fields.items() if field.is_required()}
        is_harmless = provider.read_only and required <= {"project_name"}
        return {"arguments": dict.fromkeys(required, PROJECT), "_are_guessed": True} if is_harmless else {}

    def test_it_can_be_offered_as_a_tool(self, provider: Operation) -> None:
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", provider.name), "Assistants refuse a tool of this name."
        assert provider.description.strip(), "An agent chooses a tool by its description."
        assert provider.access in ("worker", "agent", "person")
        assert provider.input.model_json_schema().get("type", "object") == "object"
        assert TypeAdapter(provider.result).json_schema().get("type", "object") == "object"

    @needs("arguments")
    def test_a_call_does_what_it_declares(self, provider: Operation, stage: Stage) -> None:
        # Under another name, since the installed plugin may hold its own.
        engine = stage.engine(plugin_of(stretto_operations=[replace(provider, name="subject")]))
        stage.start(engine)

        def state() -> object:
            # A plugin's own events, such as an audit's, move nothing.
            events = engine.call("event_list", {"project_name": PROJECT}, paged=False)["events"]
            return [event["seq"] for event in events if "/" not in event["type"]], files_in(stage.project_dir)

        before = state()
        try:
            result = engine.call("subject", self.arguments, caller=PERSON, paged=False)
        except StrettoError as error:
            if self._are_guessed and error.code != "internal":
                pytest.skip(f"It needs sample `arguments`: {error.message}")
            raise
        TypeAdapter(provider.result).validate_json(json.dumps(result, allow_nan=False))
        assert not provider.read_only or state() == before, "It is marked `read_only`, and changed something."

    @needs("arguments")
    def test_an_unknown_project_is_refused_and_no_crash(self, provider: Operation, stage: Stage) -> None:
        if "project_name" not in (self.arguments or {}):
            pytest.skip("Its `arguments` name no project.")
        engine = stage.engine(plugin_of(stretto_operations=[replace(provider, name="subject")]))
        try:
            engine.call("subject", {**(self.arguments or {}), "project_name": "mistyped"}, caller=PERSON, paged=False)
        except StrettoError as error:
            assert error.code != "internal", f"It crashes on an unknown project. Raise a StrettoError. {error.message}"


class CommandContract(NamedContract):
    """A command can show its help without side effects, and returns an exit status."""

    hook = "stretto_commands"
    _has_path = False
    #: The words after the command, with which it succeeds. The project "sample" has an open run.
    argv: ClassVar[Sequence[str] | None] = None

    def test_it_shows_help_and_does_nothing_else(self, provider: Command, stage: Stage) -> None:
        before = files_in(stage.root)
        assert provider.help.strip()
        assert _parser(provider).format_help() == _parser(provider).format_help()
        assert files_in(stage.root) == before

    @needs("argv")
    def test_success_is_exit_status_0(self, provider: Command, stage: Stage) -> None:
        engine = stage.engine()
        stage.start(engine)
        status = provider.run(engine, _parser(provider).parse_args(self.argv))
        assert (type(status), status) == (int, 0)


def _parser(command: Command) -> ArgumentParser:
    parser = ArgumentParser(prog=f"stretto {command.name}", description=command.help)
    if command.configure:
        command.configure(parser)
    return parser
