"""What conditions want kept from the start of a run."""

from collections.abc import Iterator, Mapping
from typing import Any

from stretto_hookspecs import Condition, StrettoError, WorkRequest, describe_error
from stretto_hookspecs import event_types as events

from ..common.hashing import canonical
from ..machine.run import Run
from ..packs.catalog import Pack
from ..store.ledger import Transaction
from ..store.scope import RunScope


def conditions_of(pack: Pack, kind: str) -> Iterator[tuple[Condition, Mapping[str, Any]]]:
    """Each condition type that such a run uses, with the parameters of its first use."""
    found: dict[str, tuple[Condition, Mapping[str, Any]]] = {}
    for provider, params in pack.work(pack.definition.tree_for(kind)):
        if isinstance(provider, Condition):
            found.setdefault(provider.name, (provider, params))
    return iter(found.values())


def inherited(tx: Transaction, own_folder: str | None, abandoned: Run | None) -> dict[str, str]:
    """Starting another run must not turn what an unfinished one has changed into the starting point."""
    baselines: dict[str, str] = {}
    others = [run for run in tx.project.open_runs.values() if run.baselines and run.own_folder == own_folder]
    for run in (tx.project.last_ended.get(own_folder), *others):
        if run and run is not abandoned and run.root.status in ("active", "failed"):
            baselines.update({name: tx.blob(key) for name, key in run.baselines.items() if name not in baselines})
    return baselines


def request_slow(scope: RunScope) -> None:
    run = scope.run
    for condition, params in conditions_of(run.pack, run.kind):
        if condition.slow_baseline and condition.name not in run.baselines:
            id = run.next_effect_id()
            scope.emit_as_engine(
                events.EffectRequested,
                node=run.root.id,
                effect=id,
                kind="baseline",
                provider=condition.name,
                params=dict(params),
            )


def take(condition: Condition, request: WorkRequest) -> str:
    """The condition's baseline, as canonical JSON."""
    try:
        return canonical(condition.baseline(request))
    except Exception as error:
        message = (
            f'The condition "{condition.name}" could not prepare: {describe_error(error)}. Mend that and try again.'
        )
        raise StrettoError("plugin_failed", message) from error
