"""Numbering and starting runs."""

import sys

from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import Settings

from ..machine.run import Run
from ..packs.catalog import Pack
from ..store.ledger import Transaction


def next_run(tx: Transaction, kind: str) -> tuple[str, int]:
    number = previous.number + 1 if (previous := tx.project.latest(kind)) else 1
    return _context(kind, number), number


def _context(kind: str, number: int) -> str:
    return f"{'iter' if kind == 'iteration' else 'patch'}-{number}"


def start_run(
    tx: Transaction,
    pack: Pack,
    kind: str,
    number: int,
    request: str,
    settings: Settings,
    baselines: dict[str, str],
    issue: str | None,
) -> Run:
    context, base = _context(kind, number), tx.project.latest("iteration") if kind == "patch" else None
    tx.ledger.catalog.pin(pack)
    tx.emit(
        context,
        events.RunStarted,
        kind=kind,
        number=number,
        request=request,
        issue=issue,
        base=base.id if base else None,
        folder=tx.project.source,
        workflow=pack.definition.source["name"],
        settings=settings,
        pack=tx.put_blob(pack.stored),
        baselines={name: tx.put_blob(baseline) for name, baseline in baselines.items()},
        python=sys.executable if tx.ledger.is_networked else None,
    )
    return tx.project.runs[context]
