"""Model endpoints, their profiles and the planner. Every engine loads this module, so it imports the rest on use."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Literal

from stretto_hookspecs import (
    Check,
    Command,
    Finding,
    Host,
    ModelApi,
    ModelReply,
    ModelRequest,
    Operation,
    StrettoError,
    hookimpl,
    how_to_install,
)

# Module, name, access, whether it only reads, description.
_OPERATIONS: Sequence[tuple[str, str, Literal["worker", "agent", "person"], bool, str]] = (
    ("models.operations", "model_list", "agent", True, "The model profiles, and the APIs that one can use."),
    ("models.operations", "model_read", "worker", True, "One model profile; without a name, the default one."),
    ("models.operations", "model_set", "person", False, "Add or change a model profile. Null clears a value."),
    ("models.operations", "model_remove", "person", False, "Remove a model profile."),
    ("planner.operations", "plan_create", "agent", False, "Plan a request: its workflow, steps and missing inputs."),
    ("planner.operations", "plan_revise", "worker", False, "Plan again, given answers, feedback or a failed step."),
    ("planner.operations", "plan_read", "worker", True, "The project's last plan."),
    ("planner.operations", "plan_start", "agent", False, "Start an iteration from the project's last plan."),
    ("planner.drafting", "pack_draft", "person", True, "Have a model write the files of a pack that passes its check."),
)


class _Wire(ModelApi):
    def __init__(self, name: str) -> None:
        self.name = name

    def complete(self, request: ModelRequest) -> ModelReply:
        try:
            from .completing import complete

            return complete(self.name, request)
        except ImportError as error:
            how = f'That is in the extra "agent". {how_to_install("agent")}'
            raise StrettoError("model_not_set_up", f"Models need {error.name or 'more packages'}. {how}") from error


class _Profiles(Check):
    name = "models"

    def run(self, host: Host) -> Sequence[Finding]:
        from .doctor import try_profiles

        return try_profiles(host)


def _find(module: str, name: str) -> Callable[..., Any]:
    found: Callable[..., Any] = getattr(import_module(f"..{module}", __name__), name)
    return found


def _command(name: str, module: str, help: str) -> Command:
    return Command(
        name=name,
        help=help,
        run=lambda host, args: _find(module, "run")(host, args),
        configure=lambda parser: _find(module, "configure")(parser),
    )


@hookimpl
def stretto_models() -> list[ModelApi]:
    return [_Wire("openai"), _Wire("anthropic")]


@hookimpl
def stretto_operations() -> list[Operation]:
    return [
        Operation.deferred(
            f"stretto_agent.{module}:{name}",
            name=name,
            description=description,
            access=access,
            group=module.partition(".")[0],
            read_only=read_only,
        )
        for module, name, access, read_only, description in _OPERATIONS
    ]


@hookimpl
def stretto_commands() -> list[Command]:
    return [
        _command("model", "models.command", "list, set or remove the profiles of model endpoints"),
        _command("plan", "planner.command", "have a model plan a request, and start its run"),
    ]


@hookimpl
def stretto_checks() -> list[Check]:
    return [_Profiles()]
