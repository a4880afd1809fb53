"""Revisions: writing them, taking them in from edited files, and giving verdicts on them."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, mask_secrets

from .. import limits
from ..documents import DocumentError, read_text
from ..packs.format import Step
from ..packs.references import MISSING, base_id
from ..state.records import Artifact, Dispatch
from ..state.run import Run
from ..storage.ledger import Transaction
from ..text import clip, digest, listing, show, suggest
from . import copies, requests, validation
from .scope import RunScope


def check_declared(run: Run, name: str) -> None:
    known = run.definition.artifacts
    if base_id(name) not in known:
        raise StrettoError("unknown_artifact", f"This workflow has no artifact {show(name)}. {suggest(name, known)}")


def instances(run: Run, name: str, own: Dispatch | None = None) -> list[str]:
    """The artifacts that an id from a caller means."""
    check_declared(run, name)
    if "[" not in name:
        return run.keys_of(name, own.node if own else None) or []
    if name not in run.artifacts and not any(name in run.outputs_of(node) for node in run.producers_of(name)):
        hint = suggest(name, run.keys_of(base_id(name)) or [])
        raise StrettoError("unknown_artifact", f"{run.id} has no artifact {show(name)}. {hint}")
    return [name]


def find_step(run: Run, key: str, step_id: str | None) -> Step:
    steps = {step.id: step for step in run.spec_of(key).steps}
    if step_id not in steps:
        done = run.artifacts[key].steps if key in run.artifacts else {}
        upcoming = next((id for id in steps if id not in done), next(reversed(steps), None))
        hint = f'Its steps are {listing(steps)}; give `step`: "{upcoming}" is next.' if steps else "Leave `step` out."
        problem = "is written in steps" if step_id is None else f"has no step {show(step_id)}"
        raise StrettoError("unknown_step", f'"{key}" {problem}. {hint}')
    return steps[step_id]


def check_unsealed(run: Run, key: str) -> None:
    if run.holder_of(key).is_sealed(key):
        raise StrettoError("sealed", f'"{key}" is sealed until all of its team have finished. Go on without it.')


def check_can_cast(run: Run, key: str, content: str, is_author: bool) -> None:
    """A sealed artifact is written only during its task, and by a caller that is not known as its author only once."""
    task = next((task for task in run.producers_of(key) if task.dispatch), None)
    artifact = run.artifacts.get(key)
    cast = artifact.current if task and artifact and artifact.written > task.started and not is_author else None
    if task is None or (cast and cast.sha256 != digest(validation.prepare(key, content))):
        raise StrettoError("sealed", f'"{key}" is sealed: it is saved once, while its own task is dispatched. Go on.')


def write(scope: RunScope, key: str, content: str, step_id: str | None = None) -> Step | None:
    """Validate and save. Returns the next step, if this was a step and not the last."""
    run, name, spec = scope.run, base_id(key), scope.run.spec_of(key)
    text = validation.prepare(key, content)
    step = find_step(run, key, step_id) if spec.steps else None
    position = spec.steps.index(step) if step else 0
    upcoming = spec.steps[position + 1] if position + 1 < len(spec.steps) else None
    artifact = run.artifacts.get(key) or Artifact(key)
    if position > len(artifact.steps):
        first = spec.steps[len(artifact.steps)].id
        raise StrettoError("step_order", f'The step "{step_id}" of "{key}" is out of order. Write "{first}" first.')

    found = validation.violations(run, f"{name}.{step.id}", step.format, text) if step else []
    if not upcoming:
        found += validation.violations(run, name, spec.format, text)
    if found:
        raise validation.refusal(f"{key}.{step.id}" if step else key, list(dict.fromkeys(found)))
    if not upcoming:
        _refuse_if_rejected(artifact, digest(text))
    names = [*([f"{key}.{step.id}.{step.format}"] if step else []), *([] if upcoming else [f"{key}.{spec.format}"])]
    _ask_before_overwriting(scope, artifact, names, text)

    if step:
        path = copies.folder_of(scope.tx, run, key) / f"{key}.{step.id}.{step.format}"
        copies.write_later(scope.tx, run, path, text, list(artifact.steps.values()))
        data = {"artifact": key, "step": step.id, "position": position, "sha256": scope.tx.put_blob(text)}
        scope.emit("artifact.step_written", data)
    if not upcoming:
        replaced = copies.hash_of(scope.tx, copies.path_of(scope.tx, run, key))
        scope.emit(*_revision_event(scope, artifact, text, {"replaced": replaced}))
        write_copy(scope, run.artifacts[key], text)
    return upcoming


def _ask_before_overwriting(scope: RunScope, artifact: Artifact, names: list[str], text: str) -> None:
    """A file in the project that Stretto did not write stays, and the copies go to the data folder meanwhile."""
    tx, run, key = scope.tx, scope.run, artifact.key
    if not run.spec_of(key).output.startswith("{project}") or key in run.diverted or artifact.invalid_edit:
        return
    # An earlier run's unchanged copy of the same artifact is in the store, and is the pack's to replace.
    earlier = [other.artifacts[key] for other in tx.project.runs.values() if key in other.artifacts]
    own = {digest(text), *(sha256 for a in earlier for sha256 in (*a.steps.values(), *(r.sha256 for r in a.revisions)))}
    for path in (copies.folder_of(tx, run, key) / name for name in names):
        if os.path.lexists(path) and not {copies.hash_of(tx, path), _text_hash(path)} & own:
            summary = (
                f'Write "{key}" over {path}, which {run.id} did not write. That file is set aside first. '
                f'If you decline, it stays, and "{key}" is kept in the data folder.'
            )
            requests.open(tx, "overwrite", summary, {"artifact": key, "path": str(path)}, run)
            return


def _text_hash(path: Path) -> str | None:
    try:
        return digest(read_text(path, limits.ARTIFACT_BYTES)) if path.is_file() and not path.is_symlink() else None
    except DocumentError:
        return None


def write_all_copies(scope: RunScope, key: str) -> None:
    """The person has let the artifact's files take their places in the project."""
    tx, run, artifact = scope.tx, scope.run, scope.run.artifacts[key]
    for step in run.spec_of(key).steps:
        if step.id in artifact.steps:
            path = copies.folder_of(tx, run, key) / f"{key}.{step.id}.{step.format}"
            copies.write_later(tx, run, path, tx.blob(artifact.steps[step.id]))
    if artifact.current:
        write_copy(scope, artifact)


def _refuse_if_rejected(artifact: Artifact, sha256: str) -> None:
    for revision in artifact.revisions:
        if revision.sha256 == sha256 and revision.verdict == "rejected":
            comment = f" The reviewer said: {clip(revision.comment, 1000)}" if revision.comment else ""
            raise StrettoError(
                "rejected_content",
                f'This is the same content as revision {revision.number} of "{artifact.key}", which was rejected. '
                f"Change it before you write it again.{comment}",
            )


def _revision_event(
    scope: RunScope, artifact: Artifact, text: str, facts: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    run, key, sha256 = scope.run, artifact.key, scope.tx.put_blob(text)
    for standing in (artifact.current, artifact.before_amendment):
        if standing and standing.sha256 == sha256:
            return "artifact.reaffirmed", {"artifact": key, "revision": standing.number, **facts}
    amendment = key in run.amendments or (key in run.reliers and not run.is_being_produced(key))
    revision = {"revision": len(artifact.revisions) + 1, "sha256": sha256, "size": len(text), "amendment": amendment}
    return "artifact.written", {"artifact": key, **revision, **facts}


def write_copy(scope: RunScope, artifact: Artifact, text: str | None = None) -> None:
    assert artifact.current
    if scope.run.is_sealed(artifact.key):
        return
    path = copies.path_of(scope.tx, scope.run, artifact.key)
    saved = {revision.sha256 for revision in artifact.revisions}
    record = partial(copies.record_written, scope.tx, scope.run, artifact.key, artifact.current.sha256)
    copies.write_later(scope.tx, scope.run, path, text or scope.tx.blob(artifact.current.sha256), saved, record)
    scope.refreshed.add(artifact.key)


def refresh(scope: RunScope, key: str) -> None:
    """Bring an artifact and its file into step: take in an edit, or write a missing or outdated copy again."""
    artifact = scope.run.artifacts.get(key)
    if artifact is None or artifact.current is None or key in scope.refreshed:
        return
    if artifact.current.sha256 in scope.tx.project.erased:
        return
    # Once a run has ended, its files in the source folder are the person's, or a later run's.
    if not scope.run.is_open and scope.run.spec_of(key).output.startswith("{project}"):
        return
    scope.refreshed.add(key)
    fault = _reconcile(scope, artifact, artifact.current.sha256)
    if fault != artifact.invalid_edit and scope.takes_edits:
        scope.note("artifact.edit_checked", {"artifact": key, "fault": fault})


def _reconcile(scope: RunScope, artifact: Artifact, current: str) -> str | None:
    tx, run, key = scope.tx, scope.run, artifact.key
    path = copies.path_of(tx, run, key)
    if path in tx.after_commit:
        return None
    try:
        oversized = path.is_file() and not path.is_symlink() and path.stat().st_size > limits.ARTIFACT_BYTES
        found = "oversized" if oversized else tx.ledger.file_hashes.of(str(path))
        if found == current:
            tx.after_commit[run.id, key] = partial(copies.record_written, tx, run, key, current)
            return None
        leftovers: set[str | None] = {None}
        if copies.last_written(tx, run, key) != current:  # A crash came between the commit and the file.
            leftovers |= {artifact.replaced, *(revision.sha256 for revision in artifact.revisions)}
        is_only_a_copy = tx.ledger.is_networked or run.is_engine_output(key) or run.spec_of(key).sealed
        if found in leftovers or (is_only_a_copy and scope.takes_edits):
            write_copy(scope, artifact)
            return None
        edit = read_text(path, limits.ARTIFACT_BYTES)
    except (DocumentError, OSError) as error:
        return f"{path} was edited, and {error}"
    if digest(edit) == current or not scope.takes_edits:
        return None
    text = mask_secrets(edit)
    if digest(text) in leftovers:
        write_copy(scope, artifact)
    elif faults := validation.violations(run, base_id(key), run.spec_of(key).format, text):
        return f"{path} was edited, and is no longer valid: {validation.summary(faults)}"
    else:
        scope.note(
            *_revision_event(scope, artifact, text, {"replaced": None if text == edit else found, "edited": True})
        )
        tx.after_commit[run.id, key] = partial(copies.record_written, tx, run, key, digest(text))
        if text != edit:  # Or a process that does not know the secret would take it in as another edit.
            write_copy(scope, artifact, text)
    return None


def edit_refusal(artifact: Artifact) -> str:
    return f"{artifact.invalid_edit}. Mend the file, or replace it with artifact_write, which sets the edit aside."


def data_of(tx: Transaction, run: Run, key: str) -> Any:
    """What field paths read in the artifact's current revision; MISSING if it does not exist."""
    spec = run.spec_of(key)
    try:
        if spec.unmanaged:
            path = copies.unmanaged_file(tx, run, key)
            return validation.parse(read_text(path, limits.ARTIFACT_BYTES), path.suffix[1:]) if path else MISSING
    except DocumentError:
        return None
    artifact = run.artifacts.get(key)
    if artifact is None or artifact.current is None or artifact.current.sha256 in tx.project.erased:
        return MISSING
    sha256 = artifact.current.sha256
    if artifact.parsed is None or artifact.parsed[0] != sha256:
        artifact.parsed = (sha256, validation.parse(tx.blob(sha256), spec.format))
    return artifact.parsed[1]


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
    verdict = {
        "artifact": artifact.key,
        "revision": number,
        "verdict": "approved" if approved else "rejected",
        "comment": comment,
        "by": caller.name if caller.kind == "person" else None,
        "channel": caller.channel if caller.kind == "person" else "relayed",
        "kept": approved and is_amendment and keep,
    }
    scope.emit("artifact.judged", verdict)
    if is_amendment and not approved:
        write_copy(scope, artifact)
    elif is_amendment and not keep:
        why = f'"{artifact.key}" was amended (revision {number}) after this was done. Bring the work in line with it.'
        while reliers := run.reliers.get(artifact.key):
            node = next(iter(reliers.values()))
            scope.machine.redo(node, node.retries, why, tell_followers=True)
