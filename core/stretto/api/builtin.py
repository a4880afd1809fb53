"""What the core itself provides, through the same hooks as any plugin."""

from importlib import import_module
from typing import Any

from stretto_hookspecs import Condition, Operation, StoreProvider, Validator, WorkspaceProvider, hookimpl

from ..artifacts.json_schema import JsonSchema
from ..store.sqlite import MemoryProvider, SqliteProvider
from ..work.code_review import CodeApproved
from ..work.folder import FolderProvider

#: Each module of `stretto.operations`, with the operations that it defines.
_OPERATIONS = {
    "projects": "project_init project_folders project_update project_unregister",
    "commands": "command_propose",
    "settings": "config_get config_set",
    "runs": "iteration_start patch_start",
    "status": "project_status",
    "log": "event_list",
    "tasks": "role_dispatch dispatch_report loop_done",
    "artifacts": "artifact_write artifact_read artifact_list artifact_schema",
    "reviews": "artifact_approve review_list review_read",
    "issues": "issue_create issue_update issue_list",
    "inbox": "inbox_list",
    "board": "run_list",
    "people": "run_decide run_abort run_pause run_resume request_list question_answer request_confirm",
    "approvals": "approval_claim approval_withdraw",
    "catalog": "role_prompt role_list pack_list plugin_list",
    "authoring": "pack_read pack_schema",
    "rewinding": "run_rewind code_bring_back",
    "source": "source_hash source_folder",
    "upkeep": "data_verify",
    "erasing": "content_erase",
    "driving": "run_drive run_driver",
}


class _NotLoaded(Operation):
    """Becomes the real operation when anything but its name is read, so that a process imports only those it calls."""

    def __getattribute__(self, key: str) -> Any:
        state = object.__getattribute__(self, "__dict__")
        if key != "name":
            module = import_module(f"stretto.operations.{state['module']}")
            state.update(vars(next(found for found in module.operations if found.name == state["name"])))
            object.__setattr__(self, "__class__", Operation)
        return object.__getattribute__(self, key)


def _not_loaded(name: str, module: str) -> Operation:
    operation = object.__new__(_NotLoaded)
    object.__getattribute__(operation, "__dict__").update(name=name, module=module)
    return operation


@hookimpl
def stretto_operations() -> list[Operation]:
    return [_not_loaded(name, module) for module, names in _OPERATIONS.items() for name in names.split()]


@hookimpl
def stretto_validators() -> list[Validator]:
    return [JsonSchema()]


@hookimpl
def stretto_conditions() -> list[Condition]:
    return [CodeApproved()]


@hookimpl
def stretto_stores() -> list[StoreProvider]:
    return [SqliteProvider(), MemoryProvider()]


@hookimpl
def stretto_workspaces() -> list[WorkspaceProvider]:
    return [FolderProvider()]
