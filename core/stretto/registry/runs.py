"""Numbering and starting runs."""

import sys
from dataclasses import dataclass, field
from typing import Any

from stretto_hookspecs import StrettoError
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import Settings

from ..machine.project import Project
from ..machine.run import Run
from ..packs.catalog import Pack
from ..store.ledger import Transaction


@dataclass
class Outset:
    """Where a run starts, and from what."""

    own_folder: str | None = None
    #: The number that was reserved for it, if any.
    number: int = 0
    #: Its own folder is yet to be set up, as pending work.
    needs_setup: bool = False
    position: Any = None
    #: Condition type → its baseline, as JSON.
    baselines: dict[str, str] = field(default_factory=dict)
    #: The run whose work it carries on.
    replaces: str | None = None
    warnings: list[str] = field(default_factory=list)


def next_run(tx: Transaction, kind: str) -> tuple[str, int]:
    number = previous.number + 1 if (previous := tx.project.latest(kind)) else 1
    return context_of(kind, number), number


def context_of(kind: str, number: int) -> str:
    return f"{'iter' if kind == 'iteration' else 'patch'}-{number}"


def start_run(
    tx: Transaction,
    pack: Pack,
    kind: str,
    number: int,
    request: str,
    settings: Settings,
    issue: str | None,
    outset: Outset,
) -> Run:
    context, project = context_of(kind, number), tx.project
    base = base_iteration(tx, outset.own_folder) if kind == "patch" else None
    tx.ledger.catalog.pin(pack)
    tx.emit(
        context,
        events.RunStarted,
        kind=kind,
        number=number,
        request=request,
        issue=issue,
        base=base.id if base else None,
        folder=outset.own_folder or project.source,
        workflow=pack.definition.source["name"],
        settings=settings,
        pack=tx.put_blob(pack.stored),
        baselines={name: tx.put_blob(baseline) for name, baseline in outset.baselines.items()},
        python=sys.executable if tx.ledger.is_networked else None,
        origin=project.source if outset.own_folder else None,
        position=outset.position,
        replaces=outset.replaces,
        version=pack.definition.workflow.version,
        params=pack.definition.source.get("params"),
    )
    return project.runs[context]


def base_iteration(tx: Transaction, own_folder: str | None) -> Run | None:
    """The iteration whose artifacts a patch in that folder reads."""
    return tx.project.latest_iteration_in(own_folder) or tx.project.latest("iteration")


def check_issue_free(project: Project, issue: str | None) -> None:
    other = next((run for run in project.open_runs.values() if run.issue == issue), None)
    if issue and other:
        raise StrettoError("run_open", f"{other.id} is at work on {issue} already. Go on with it, or abort it first.")
