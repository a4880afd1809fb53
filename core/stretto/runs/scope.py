"""One transaction's work on one run."""

from typing import Any

from ..machine import Machine
from ..state.run import Run
from ..storage.ledger import ENGINE, Transaction


class RunScope:
    def __init__(self, tx: Transaction, run: Run, only_reads: bool = False) -> None:
        self.tx = tx
        self.run = run
        self.machine = Machine(run, self.note)
        self.was_open = run.is_open
        self._only_reads = only_reads
        #: Artifacts whose files have been looked at already.
        self.refreshed: set[str] = set()
        #: The source tree's hash, only if it was reported in this very transaction.
        self.tree: str | None = None

    @property
    def takes_edits(self) -> bool:
        return self.run.is_open and not self._only_reads

    def emit(self, type: str, data: dict[str, Any]) -> None:
        """Record what the caller did."""
        self.tx.emit(self.run.id, type, data)

    def note(self, type: str, data: dict[str, Any]) -> None:
        """Record what the engine found or decided."""
        self.tx.emit(self.run.id, type, data, ENGINE)
