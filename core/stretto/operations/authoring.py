"""For the authors of packs. Loading a folder runs its hooks.py, so an agent's tool call cannot ask for that."""

from collections.abc import Mapping
from typing import Any

from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, WorkProvider

from ..common.models import Model
from .call import ADMIN, CoreCall, NoArguments, Operations

operations = Operations()


class PackQuery(Model):
    #: A pack's folder or, for an installed pack, its name.
    pack: str


class PackDefinition(TypedDict):
    name: str
    path: str
    #: Its workflow file, parsed.
    workflow: dict[str, Any]
    #: The same with its patterns expanded, and node id → the pattern that it stands for.
    expanded: dict[str, Any]
    patterns: dict[str, str]


@operations.add("person", ADMIN, read_only=True)
def pack_read(call: CoreCall, args: PackQuery) -> PackDefinition:
    """The definition of a pack that loads."""
    name, folder = call.catalog.locate(args.pack, installed_only=call.caller.scope is not None)
    pack, faults = call.catalog.check(name, folder)
    if pack is None:
        raise StrettoError(
            "invalid_pack", f"{folder} does not load: {faults[0]} `stretto pack check` lists all faults."
        )
    source = pack.definition.source
    return {
        "name": name,
        "path": str(folder),
        "workflow": source.get("authored", source["workflow"]),
        "expanded": source["workflow"],
        "patterns": source.get("patterns", {}),
    }


class WorkflowSchema(TypedDict):
    schema: dict[str, Any]
    #: The installed actions and condition types, each with the keys that it takes, or None for any.
    actions: dict[str, list[str] | None]
    conditions: dict[str, list[str] | None]


@operations.add(group=ADMIN, read_only=True)
def pack_schema(call: CoreCall, args: NoArguments) -> WorkflowSchema:
    """The JSON Schema of workflow.json."""
    from ..packs.schema import workflow_schema

    providers = call.catalog.plugins.providers
    return {
        "schema": workflow_schema(providers.patterns),
        "actions": _keys_of(providers.actions),
        "conditions": _keys_of(providers.conditions),
    }


def _keys_of(providers: Mapping[str, WorkProvider]) -> dict[str, list[str] | None]:
    return {name: None if provider.keys is None else list(provider.keys) for name, provider in providers.items()}
