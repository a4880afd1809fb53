"""The `command` condition, action and adapter: programs as gates, as tasks and as agents."""

from stretto_hookspecs import Action, Adapter, Condition, hookimpl

from .action import CommandAction
from .adapter import CommandAdapter
from .condition import CommandCondition


@hookimpl
def stretto_conditions() -> list[Condition]:
    return [CommandCondition()]


@hookimpl
def stretto_actions() -> list[Action]:
    return [CommandAction()]


@hookimpl
def stretto_adapters() -> list[Adapter]:
    return [CommandAdapter()]
