"""What the core itself provides, through the same hooks as any plugin."""

from stretto_hookspecs import Action, Operation, StoreProvider, Validator, hookimpl

from .dialects.harmonia import Harmonia
from .dialects.json_schema import JsonSchema
from .effects.aggregation import Aggregate
from .operations import (
    approvals,
    artifacts,
    authoring,
    catalog,
    driving,
    erasing,
    history,
    importing,
    inspection,
    issues,
    people,
    policy,
    projects,
    publishing,
    reviews,
    runs,
    status,
    tasks,
    upkeep,
)
from .storage.sqlite import MemoryProvider, SqliteProvider


@hookimpl
def stretto_operations() -> list[Operation]:
    tools = (projects, runs, status, tasks, artifacts, reviews, issues)
    others = (people, approvals, policy, catalog, authoring, inspection, history, importing, upkeep, erasing)
    return [operation for module in (*tools, *others, driving, publishing) for operation in module.operations]


@hookimpl
def stretto_actions() -> list[Action]:
    return [Aggregate()]


@hookimpl
def stretto_validators() -> list[Validator]:
    return [Harmonia(), JsonSchema()]


@hookimpl
def stretto_stores() -> list[StoreProvider]:
    return [SqliteProvider(), MemoryProvider()]
