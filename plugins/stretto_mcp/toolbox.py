"""Which operations a server offers as tools, and in whose name it calls them."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from stretto_hookspecs import Caller, Host, Operation, StrettoError

from .schemas import input_schema, root_field
from .threads import in_thread
from .worker import Worker

#: Where clients name their session in a request's `_meta`: Codex, then OpenCode.
_SESSION_KEYS = ("sessionId", "threadId", "ai.opencode/sessionID")
_NAME_CHARACTERS = 200


class Toolbox:
    def __init__(self, host: Host, groups: Collection[str] = (), worker: Worker | None = None) -> None:
        known = groups_of(host)
        if unknown := [group for group in groups if group not in known]:
            raise StrettoError("unknown_group", f'There is no group "{unknown[0]}". {suggest(unknown[0], known)}')
        self.worker = worker
        self._host = host
        self._known_arguments = worker.known_arguments if worker else {}
        self._groups = (None, *groups)

    def _on_offer(self, operations: Mapping[str, Operation]) -> dict[str, Operation]:
        """Never kept: after a reload, what is listed must be what a call reaches."""
        return {
            name: operation
            for name, operation in operations.items()
            if operation.group in self._groups and (self.worker is None or operation.access == "worker")
        }

    def describe(self, caller: Caller | None = None) -> list[dict[str, Any]]:
        """The tools, as `tools/list` sends them."""
        return [
            {
                "name": operation.name,
                "description": operation.description,
                "inputSchema": input_schema(operation.input, optional=self._known_arguments),
                **({"annotations": {"readOnlyHint": True}} if operation.read_only else {}),
            }
            for operation in self._on_offer(self._host.operations).values()
            if operation.shared or caller is None or caller.scope is None
        ]

    def caller(self, agent: Caller, meta: Mapping[str, Any]) -> Caller:
        sessions = (value for key in _SESSION_KEYS if isinstance(value := meta.get(key), str))
        session = next(sessions, "")[:_NAME_CHARACTERS] or None
        return replace(self.worker.caller if self.worker else agent, session=session)

    def root_field(self, name: str) -> str | None:
        return root_field(self._find(name).input)

    def takes_context(self, name: str) -> bool:
        return "context" in self._find(name).input.model_fields

    async def call_tool(self, name: str, arguments: Mapping[str, Any], caller: Caller) -> dict[str, Any]:
        fields = self._find(name).input.model_fields
        left_out = {k: value for k, value in self._known_arguments.items() if k in fields and arguments.get(k) is None}
        return await self.call_operation(name, {**arguments, **left_out}, caller)

    async def call_operation(
        self, name: str, arguments: Mapping[str, Any], caller: Caller, paged: bool = True
    ) -> dict[str, Any]:
        """For the server's own needs: the operation need not be on offer."""
        is_over = False
        caller = replace(caller, has_left=lambda: is_over)
        try:
            return await in_thread(lambda: self._host.call(name, arguments, caller=caller, paged=paged))
        except asyncio.CancelledError:
            is_over = True
            raise

    async def working_in(self, root: str | None, caller: Caller) -> Caller:
        """The caller in its client's root, unless the server was started in a worktree, which says more."""
        if root in (None, caller.folder):
            return caller
        if caller.folder and "elsewhere" in await self.call_operation("project_folders", {}, caller, paged=False):
            return caller
        return replace(caller, folder=root)

    async def is_taken_for_person(self, person: Caller) -> bool:
        """A host that forwards to a team's server has no more rights than its token."""
        if "team_info" not in self._host.operations:
            return True
        return bool((await self.call_operation("team_info", {}, person))["kind"] == "person")

    def _find(self, name: str) -> Operation:
        operations = self._host.operations
        offered = self._on_offer(operations)
        if name in offered:
            return offered[name]
        operation = operations.get(name)
        if operation is None:
            message = f'There is no tool "{name[:_NAME_CHARACTERS]}". {suggest(name, offered)}'
        elif self.worker:
            message = f"{name} is not offered to a worker. Keep to your task, with {', '.join(offered)}."
        else:
            message = (
                f'{name} is in the group "{operation.group}", which this server was started without. '
                "Ask the person to do this, or call project_status for the next step."
            )
        raise StrettoError("unknown_tool", message)


def groups_of(host: Host) -> list[str]:
    return sorted({operation.group for operation in host.operations.values() if operation.group})


def suggest(word: str, choices: Collection[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(word[:_NAME_CHARACTERS], choices, n=1)
    return f'Did you mean "{near[0]}"?' if near else f"Known: {', '.join(choices)}."
