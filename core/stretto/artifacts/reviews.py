"""Verdicts on revisions."""

from stretto_hookspecs import StrettoError, suggest
from stretto_hookspecs import event_types as events

from ..machine.records import Artifact
from ..machine.run import Run
from ..store.scope import RunScope
from .edits import edit_refusal
from .revisions import write_copy


def pending_review(run: Run, key: str, revision: int | None) -> Artifact:
    """The artifact, if a verdict on that revision of it would count."""
    artifact = run.artifacts.get(key)
    if artifact and artifact.invalid_edit:
        raise StrettoError("invalid_edit", edit_refusal(artifact))
    if artifact is None or artifact.current is None or key not in run.reviews:
        state = artifact and run.review_state(artifact)
        why = f"it is already {state}" if state else "it needs none" if artifact else "it has not been written"
        hint = suggest(key, run.reviews) if run.reviews else "Nothing is waiting for one."
        raise StrettoError("no_review", f'"{key}" is not waiting for a review: {why}. {hint}')
    if revision is not None and revision != artifact.current.number:
        raise StrettoError(
            "stale_revision",
            f'The verdict is on revision {revision} of "{key}", but revision {artifact.current.number} is the one '
            "under review. Read that one, then give the verdict on it.",
        )
    return artifact


def judge(scope: RunScope, artifact: Artifact, approved: bool, comment: str | None, keep: bool) -> None:
    run, caller = scope.run, scope.tx.caller
    assert artifact.current
    number, is_amendment = artifact.current.number, artifact.key in run.amendments
    scope.emit(
        events.ArtifactJudged,
        artifact=artifact.key,
        revision=number,
        verdict="approved" if approved else "rejected",
        comment=comment,
        by=caller.name if caller.kind == "person" else None,
        channel=caller.channel if caller.kind == "person" else "relayed",
        kept=approved and is_amendment and keep,
    )
    if is_amendment and not approved:
        write_copy(scope, artifact)
    elif is_amendment and not keep:
        why = f'"{artifact.key}" was amended (revision {number}) after this was done. Bring the work in line with it.'
        while reliers := run.reliers.get(artifact.key):
            node = next(iter(reliers.values()))
            scope.machine.redo(node, node.retries, why, tell_followers=True)
