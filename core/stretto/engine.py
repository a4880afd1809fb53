"""The engine, as a host application holds it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from stretto_hookspecs import Adapter, Caller, Check, Command, Driver, Operation, StrettoError, Transport

from .operations.call import find_run, stored_name
from .runtime import Runtime

_AGENT = Caller()


class Engine:
    """Runs workflows. One engine may be used from many threads, and many engines may share a data folder.

    `data_dir` defaults to STRETTO_DATA_DIR, else the user's data folder. `plugins` are added to the installed ones.
    With `effects`, the engine runs the commands and actions of each project that it is called about, in the
    background; without, it leaves them to a server or runner.
    """

    def __init__(
        self, data_dir: str | os.PathLike[str] | None = None, *, plugins: Iterable[object] = (), effects: bool = True
    ) -> None:
        folder = data_dir or os.environ.get("STRETTO_DATA_DIR") or _user_data_dir()
        self._runtime = Runtime(Path(folder).expanduser().resolve(), plugins, effects)

    def call(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        paged: bool = True,
    ) -> dict[str, Any]:
        """Call an operation, with an agent's rights unless `caller` says otherwise. A refusal raises StrettoError.

        A paged result stays under 10 KB and gives `nextOffset` where there is more.
        """
        return self._runtime.call(operation, arguments, caller or _AGENT, paged)

    def drive(
        self,
        project: str,
        *,
        context: str | None = None,
        agents: Mapping[str, Mapping[str, Any]] | None = None,
        jobs: int = 8,
        budget: float | None = None,
    ) -> AbstractContextManager[Driver]:
        """While the block lasts, launch an agent for each of the run's tasks, at most `jobs` at once.

        `agents` maps a role, or "*" for any, to `{"agent": adapter, "with": {…}, "model": …}`. Leaving the block ends
        the agents that are still running; their dispatches stay open for whoever comes next. No agent is launched once
        the run's recorded cost has reached `budget` US dollars; the run keeps the last budget that it was given.
        """
        from .effects.driving import Drive

        runtime = self._runtime
        with runtime.ledger.transaction(stored_name(project)) as tx:
            run = find_run(tx, context)
            drive = Drive(runtime, tx.name, run, agents or {}, jobs)
            if budget is not None and not 0 <= budget < float("inf"):
                raise StrettoError("invalid_arguments", f"A budget is a number of US dollars from 0 up, not {budget}.")
            if budget not in (None, run.budget):
                tx.emit(run.id, "run.budget_set", {"budget": budget})
        return runtime.scheduler().driving(drive)

    def start_effects(self) -> None:
        """Run effects from now on, in an engine that was opened without."""
        self._runtime.runs_effects = True

    @property
    def data_dir(self) -> Path:
        return self._runtime.data_dir

    @property
    def operations(self) -> Mapping[str, Operation]:
        return MappingProxyType(self._runtime.plugins.providers.operations)

    @property
    def commands(self) -> Mapping[str, Command]:
        return MappingProxyType(self._runtime.plugins.providers.commands)

    @property
    def transports(self) -> Mapping[str, Transport]:
        return MappingProxyType(self._runtime.plugins.providers.transports)

    @property
    def adapters(self) -> Mapping[str, Adapter]:
        return MappingProxyType(self._runtime.plugins.providers.adapters)

    @property
    def checks(self) -> Mapping[str, Check]:
        return MappingProxyType(self._runtime.plugins.providers.checks)

    def close(self) -> None:
        """End the processes that this engine started, give up its leases, and close the store."""
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _user_data_dir() -> str:
    from platformdirs import user_data_dir

    return user_data_dir("stretto", appauthor=False)
