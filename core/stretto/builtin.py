"""What the core itself provides, through the same hooks as any plugin."""

from stretto_hookspecs import Operation, StoreProvider, Validator, hookimpl

from .dialects.harmonia import Harmonia
from .dialects.json_schema import JsonSchema
from .operations import artifacts, authoring, catalog, issues, people, policy, projects, reviews, runs, status, tasks
from .storage.sqlite import MemoryProvider, SqliteProvider


@hookimpl
def stretto_operations() -> list[Operation]:
    modules = (projects, runs, status, tasks, artifacts, reviews, issues, people, policy, catalog, authoring)
    return [operation for module in modules for operation in module.operations]


@hookimpl
def stretto_validators() -> list[Validator]:
    return [Harmonia(), JsonSchema()]


@hookimpl
def stretto_stores() -> list[StoreProvider]:
    return [SqliteProvider(), MemoryProvider()]
