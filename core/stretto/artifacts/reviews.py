"""Verdicts on revisions."""

import json
from contextlib import suppress

from stretto_hookspecs import StrettoError, clip, suggest
from stretto_hookspecs import event_types as events

from ..machine.records import Artifact, Revision
from ..machine.run import Run
from ..store.scope import RunScope
from .edits import edit_refusal
from .revisions import submit, write_copy

_DIFFERENCE_CHARACTERS = 4000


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
    number, is_amendment, before = artifact.current.number, artifact.key in run.amendments, artifact.before_amendment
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
    elif before and not keep:
        why = f'"{artifact.key}" was amended (revision {number}) after this was done. Bring the work in line with it.'
        why += "" if run.spec_of(artifact.key).sealed else f" What changed:\n{_difference(scope, artifact, before)}"
        while reliers := run.reliers.get(artifact.key):
            node = next(iter(reliers.values()))
            scope.machine.redo(node, node.retries, why, amended=True)


def _difference(scope: RunScope, artifact: Artifact, before: Revision) -> str:
    from difflib import unified_diff

    def lines(revision: Revision) -> list[str]:
        text = scope.tx.blob(revision.sha256)
        with suppress(ValueError):  # JSON often comes as one line.
            text = json.dumps(json.loads(text), indent=1, ensure_ascii=False)
        return text.splitlines()

    assert artifact.current
    found = list(unified_diff(lines(before), lines(artifact.current), lineterm="", n=2))[2:]
    return clip("\n".join(found), _DIFFERENCE_CHARACTERS)


def ask_again(scope: RunScope, key: str) -> None:
    """Put what a person has approved before them once more, as a new revision."""
    artifact = scope.run.artifacts.get(key)
    if artifact and artifact.current and artifact.current.verdict == "approved" and scope.run.needs_review(key):
        submit(scope, key, scope.tx.blob(artifact.current.sha256), artifact.current.snapshot)
