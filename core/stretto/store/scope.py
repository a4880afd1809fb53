"""One transaction's work on one run."""

from collections.abc import Callable, Mapping
from typing import Any, ParamSpec

from stretto_hookspecs import Caller, OperationRequest
from stretto_hookspecs import event_types as events

from ..machine.machine import Machine
from ..machine.reducers.registry import payload_of
from ..machine.run import Run
from .ledger import ENGINE, Transaction

P = ParamSpec("P")


class RunScope:
    def __init__(self, tx: Transaction, run: Run, only_reads: bool = False) -> None:
        self.tx = tx
        self.run = run
        self.machine = Machine(run, self.emit_as_engine)
        self.was_open = run.is_open
        self._only_reads = only_reads
        #: Artifacts whose files have been looked at already.
        self.refreshed: set[str] = set()
        #: The source tree's hash, only if it was reported in this very transaction.
        self.tree: str | None = None

    @property
    def takes_edits(self) -> bool:
        return self.run.is_open and not self._only_reads

    def ask_vetoes(self, operation: str, arguments: Mapping[str, Any], caller: Caller) -> None:
        """What is done without a call of its own can be refused as that call could."""
        for providers in (self.tx.ledger.catalog.plugins.providers, self.run.pack.providers):
            if providers.has_vetoes:
                providers.check_vetoes(OperationRequest(operation, {"project_name": self.tx.name, **arguments}, caller))

    def emit(self, type: Callable[P, object], /, *args: P.args, **data: P.kwargs) -> None:
        """Record what the caller did."""
        self.tx.append(self.run.id, events.NAMES[type], payload_of(type, data), self.tx.caller)

    def emit_as_engine(self, type: Callable[P, object], /, *args: P.args, **data: P.kwargs) -> None:
        """Record what the engine found or decided."""
        self.tx.append(self.run.id, events.NAMES[type], payload_of(type, data), ENGINE)
