"""Who is asking, where, and for how long."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stretto_hookspecs import Call, Host, ProcessResult, StrettoError, ToolScope, Work, Workspace

from .shapes import Place

#: MCP clients give up on a call soon after this.
PAGED_SECONDS = 40.0


def scope_of(call: Call, place: Place, work: Work) -> ToolScope:
    query = {"context": place.context, "dispatch_id": place.dispatch_id, "role": place.role}
    lasting = call.work if call.paged else None
    if place.project_name is None:
        if given := [key for key, value in query.items() if value is not None]:
            raise StrettoError("invalid_arguments", f'"{given[0]}" belongs to a project. Give project_name too.')
        return ToolScope(
            host=call.host, caller=call.caller, work=work, folder=Path.cwd(), paged=call.paged, lasting_work=lasting
        )
    found = call.call("work_scope", {"project_name": place.project_name, **query})
    return ToolScope(
        host=call.host,
        caller=call.caller,
        work=work,
        folder=Path(found["dir"]),
        project=found["project"],
        context=found["context"],
        dispatch_id=found["dispatchId"],
        role=found["role"],
        pack_dir=found["packDir"] and Path(found["packDir"]),
        base_dirs=[Path(folder) for folder in found["baseDirs"]],
        policy=found["policy"],
        guards=found["guards"],
        paged=call.paged,
        lasting_work=lasting,
    )


class TimedWork:
    """Work that is no longer wanted after some seconds."""

    def __init__(self, work: Work, seconds: float) -> None:
        self._work = work
        self._deadline = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def host(self) -> Host:
        return self._work.host

    @property
    def folder(self) -> Path | None:
        return self._work.folder

    @property
    def workspace(self) -> Workspace | None:
        return self._work.workspace

    def cancelled(self, wait: float = 0) -> bool:
        return self._work.cancelled(min(wait, self.seconds_left)) or not self.seconds_left

    def run(self, argv: Sequence[str], *, timeout: float | None = None, **options: Any) -> ProcessResult:
        left = max(self.seconds_left, 0.001)
        return self._work.run(argv, timeout=min(timeout or left, left), **options)

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return self._work.call(operation, arguments)

    def source_files(self) -> Mapping[str, str]:
        return self._work.source_files()

    def source_ids(self) -> Mapping[str, str]:
        return self._work.source_ids()
