"""The built-in agent. Every engine loads this module, so it imports the rest only on use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from pathlib import Path
from typing import Any

from stretto_hookspecs import (
    Adapter,
    AgentRequest,
    AgentResult,
    Command,
    Operation,
    Route,
    RouteRequest,
    ToolSource,
    hookimpl,
)

from .tools import AgentTools


def _on_use(module: str, function: str) -> Callable[..., Any]:
    return lambda *arguments: getattr(import_module(f"{__name__}.{module}"), function)(*arguments)


class Builtin(Adapter):
    name = "builtin"
    keys = ("maxSteps", "maxTokens", "capabilities")
    has_guard = True

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        from .options import faults

        return faults(params)

    def check_model(self, model: str, data_dir: Path) -> None:
        from .profiles import load

        load(data_dir).resolve(model)

    def launch(self, request: AgentRequest) -> AgentResult:
        from .tasks import launch

        return launch(request)


class ChatRoute(Route):
    name, path = "agent", "/agent"

    def open(self, request: RouteRequest) -> AbstractAsyncContextManager[Any]:
        from .route import open_route

        return open_route(request.host)


@hookimpl
def stretto_adapters() -> list[Adapter]:
    return [Builtin()]


@hookimpl
def stretto_tools() -> list[ToolSource]:
    return [AgentTools()]


@hookimpl
def stretto_routes() -> list[Route]:
    return [ChatRoute()]


@hookimpl
def stretto_operations() -> list[Operation]:
    def offer(name: str, description: str, read_only: bool = True, **keys: Any) -> Operation:
        handler = f"{__name__}.operations:{name}"
        return Operation.deferred(
            handler, name=name, description=description, group="agent", read_only=read_only, **keys
        )

    # A conversation holds all that its agent wrote, sealed artifacts too, so only a person may read one.
    return [
        offer("conversation_list", "The built-in agent's chats and tasks, newest first.", access="person", shared=True),
        offer(
            "conversation_read",
            "A conversation's entries after a seq. With wait, it returns as soon as there are any.",
            access="person",
            shared=True,
        ),
        offer("skill_list", "The skills of a role, a pack or this machine.", access="worker", shared=True),
        offer("agent_prompt", "The built-in agent's system prompt, in its parts."),
        offer("memory_list", "The notes that agents have kept about a project.", shared=True),
        offer("memory_forget", "Drop one of those notes.", read_only=False, shared=True),
        offer("run_trace", "A run's calls, timings, tokens, errors and retries.", shared=True),
    ]


@hookimpl
def stretto_commands() -> list[Command]:
    commands = {
        "chat": "talk with the built-in agent",
        "agent": "show the built-in agent's prompt, skills, memory or conversations",
        "trace": "show a run's calls, timings, tokens, errors and retries",
    }
    return [
        Command(name=name, help=help, run=_on_use(f"cli.{name}", "run"), configure=_on_use(f"cli.{name}", "configure"))
        for name, help in commands.items()
    ]
