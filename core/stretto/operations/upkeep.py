"""Verifying what is stored, and rebuilding what is derived from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict

from typing_extensions import TypedDict

from stretto_hookspecs import Finding, StrettoError, fit, listing

from .. import artifacts
from ..artifacts import copies
from ..runs import evaluator
from ..store import journals
from ..store.ledger import REGISTRY, Ledger, Transaction
from ..store.scope import RunScope
from .call import ADMIN, CoreCall, NoArguments, Operations

operations = Operations()


class Verified(TypedDict):
    #: Each has `subject`, `status` (ok, warning or error) and `message`.
    findings: list[dict[str, str]]


@operations.add(group=ADMIN)
def data_verify(call: CoreCall, args: NoArguments) -> Verified:
    """Verify every project's chain, contents and artifact files, and derive its state from the log again."""
    call.check_reaches_all()
    ledger, findings = call.ledger, list[Finding]()
    with ledger.connection as store:
        names = {*ledger.registered(), *(name for name in _if_listed(store.streams) if name and "/" not in name)}
    for name in sorted(names):
        try:
            findings += _verify_project(ledger, name)
        except StrettoError as error:
            findings.append(Finding(subject=name, status="error", message=error.message))
    for library in call.host.providers("pack_libraries").values():
        findings += library.verify(call.host)
    return {"findings": fit(map(asdict, findings), call.budget)}


def _if_listed(list_them: Callable[[], Iterable[str]]) -> Iterable[str]:
    try:
        return list_them()
    except NotImplementedError:
        return ()


def _verify_project(ledger: Ledger, name: str) -> Sequence[Finding]:
    ledger.rebuild(name)
    with ledger.transaction(name, registry=True) as tx:
        project = tx.project
        tx.store.set_slot(REGISTRY, name, project.source if project.registered else None)
        if not project.registered:
            return []
        written = [artifact for run in project.runs.values() for artifact in run.artifacts.values()]
        needed = {key for a in written for key in (*(r.sha256 for r in a.revisions), *a.steps.values())}
        for key in needed | set(_if_listed(lambda: tx.store.blob_digests(name))):
            tx.blob(key)
        problems = list(_file_problems(tx))
        events, logs = tx.seq, journals.names_in(tx.store, name)
    for journal in logs:
        journals.StoredJournal(ledger, name, journal).read()
    sound = f"{events:,} events match their hash chain, and {len(needed):,} revisions and steps their hashes."
    warnings = (Finding(subject=name, status="warning", message=problem) for problem in problems)
    return [Finding(subject=name, status="ok", message=sound), *warnings]


def _file_problems(tx: Transaction) -> Iterator[str]:
    for run in tx.project.runs.values():
        scope, rewritten = RunScope(tx, run), []
        for key, artifact in list(run.artifacts.items()):
            path, current = copies.path_of(tx, run, key), artifact.current
            if current is None or copies.hash_of(tx, path) == current.sha256 or run.is_sealed(key):
                continue
            artifacts.refresh(scope, key)
            if copies.is_to_be_written(tx, path):
                rewritten.append(key)
            elif artifact.invalid_edit:
                yield artifacts.edit_refusal(artifact)
            elif artifact.current is not current:
                yield f"{path} had been edited, and is now a new revision."
            elif not run.is_open and key in scope.refreshed:
                yield f"{path} was edited after {run.id} ended. Delete it to get revision {current.number} back."
        if rewritten:
            yield f"In {run.id}, these files were missing or out of date, and were written again: {listing(rewritten)}."
        evaluator.settle(scope)
