"""What the core itself provides, through the same hooks as any plugin."""

from stretto_hookspecs import Operation, StoreProvider, Validator, WorkspaceProvider, hookimpl

from ..artifacts.json_schema import JsonSchema
from ..operations import (
    approvals,
    artifacts,
    authoring,
    catalog,
    driving,
    erasing,
    inbox,
    issues,
    log,
    people,
    projects,
    reviews,
    rewinding,
    runs,
    settings,
    source,
    status,
    tasks,
    upkeep,
)
from ..store.sqlite import MemoryProvider, SqliteProvider
from ..work.folder import FolderProvider


@hookimpl
def stretto_operations() -> list[Operation]:
    tools = (projects, settings, runs, status, log, tasks, artifacts, reviews, issues)
    others = (inbox, people, approvals, catalog, authoring, rewinding, source, upkeep, erasing, driving)
    return [operation for module in (*tools, *others) for operation in module.operations]


@hookimpl
def stretto_validators() -> list[Validator]:
    return [JsonSchema()]


@hookimpl
def stretto_stores() -> list[StoreProvider]:
    return [SqliteProvider(), MemoryProvider()]


@hookimpl
def stretto_workspaces() -> list[WorkspaceProvider]:
    return [FolderProvider()]
