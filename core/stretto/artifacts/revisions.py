"""Finding, writing and reading an artifact's revisions."""

import os
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, clip, listing, quoted, suggest
from stretto_hookspecs import event_types as events

from ..common import limits
from ..common.documents import DocumentError, read_text
from ..common.hashing import digest
from ..machine.records import Artifact, Dispatch
from ..machine.run import Run
from ..packs.format import Step
from ..packs.references import MISSING, base_id
from ..registry import requests
from ..store.ledger import Transaction
from ..store.scope import RunScope
from . import copies, placing, validation


def check_declared(run: Run, name: str) -> None:
    known = run.definition.artifacts
    if base_id(name) not in known:
        raise StrettoError("unknown_artifact", f"This workflow has no artifact {quoted(name)}. {suggest(name, known)}")


def instances(run: Run, name: str, own: Dispatch | None = None) -> list[str]:
    """The artifacts that an id from a caller means."""
    check_declared(run, name)
    if "[" not in name:
        return run.keys_of(name, own.node if own else None) or []
    if name not in run.artifacts and not any(name in run.outputs_of(node) for node in run.producers_of(name)):
        hint = suggest(name, run.keys_of(base_id(name)) or [])
        raise StrettoError("unknown_artifact", f"{run.id} has no artifact {quoted(name)}. {hint}")
    return [name]


def find_step(run: Run, key: str, step_id: str | None) -> Step:
    steps = {step.id: step for step in run.spec_of(key).steps}
    if step_id not in steps:
        done = run.artifacts[key].steps if key in run.artifacts else {}
        upcoming = next((id for id in steps if id not in done), next(reversed(steps), None))
        hint = f'Its steps are {listing(steps)}; give `step`: "{upcoming}" is next.' if steps else "Leave `step` out."
        problem = "is written in steps" if step_id is None else f"has no step {quoted(step_id)}"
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
        if spec.file:
            placing.place(scope, key, text)
            artifact = run.artifacts[key]
    paths = [copies.step_path(scope.tx, run, key, step)] if step and not spec.file else []
    _ask_before_overwriting(scope, artifact, paths if upcoming else [*paths, copies.path_of(scope.tx, run, key)], text)

    if step:
        copies.write_step(scope.tx, run, key, step, text, list(artifact.steps.values()))
        sha256 = scope.tx.put_blob(text)
        scope.emit(events.ArtifactStepWritten, artifact=key, step=step.id, position=position, sha256=sha256)
    if not upcoming:
        replaced = copies.hash_of(scope.tx, copies.path_of(scope.tx, run, key))
        add_revision(scope, artifact, text, replaced)
        write_copy(scope, run.artifacts[key], text)
    return upcoming


def reaffirm(scope: RunScope, key: str) -> None:
    """Write the current revision again, for a task that has found nothing to change in it."""
    artifact = scope.run.artifacts.get(key)
    if artifact is None or artifact.current is None or scope.tx.is_erased(artifact.current.sha256):
        raise StrettoError(
            "outputs_missing", f'"{key}" cannot be unchanged, since there is none yet. Give its content.'
        )
    _refuse_if_rejected(artifact, artifact.current.sha256)
    carry_over(scope, key, artifact.current.sha256)


def carry_over(scope: RunScope, key: str, sha256: str) -> None:
    """Write content that has been validated and stored before."""
    text = scope.tx.blob(sha256)
    if scope.run.spec_of(key).file:
        placing.place(scope, key, text)
        _ask_before_overwriting(scope, scope.run.artifacts[key], [copies.path_of(scope.tx, scope.run, key)], text)
    replaced = copies.hash_of(scope.tx, copies.path_of(scope.tx, scope.run, key))
    add_revision(scope, scope.run.artifacts.get(key) or Artifact(key), text, replaced)
    write_copy(scope, scope.run.artifacts[key], text)


def _ask_before_overwriting(scope: RunScope, artifact: Artifact, paths: list[Path], text: str) -> None:
    """A file in the project that Stretto did not write stays, and the copies go to the data folder meanwhile."""
    tx, run, key = scope.tx, scope.run, artifact.key
    if not run.spec_of(key).is_in_project or key in run.diverted or artifact.invalid_edit:
        return
    # An earlier run's unedited copy of the artifact may be overwritten, since the store has its content.
    earlier = [other.artifacts[key] for other in tx.project.runs.values() if key in other.artifacts]
    own = {digest(text), *(sha256 for a in earlier for sha256 in (*a.steps.values(), *(r.sha256 for r in a.revisions)))}
    for path in paths:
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
    copies.forget_written(tx, run, key)
    for step in run.spec_of(key).steps:
        if step.id in artifact.steps:
            copies.write_step(tx, run, key, step, tx.blob(artifact.steps[step.id]))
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


def add_revision(scope: RunScope, artifact: Artifact, text: str, replaced: str | None, edited: bool = False) -> None:
    """`replaced` is the hash of what the file held. Content that stands already is only reaffirmed."""
    run, key, sha256 = scope.run, artifact.key, scope.tx.put_blob(text)
    emit = scope.emit_as_engine if edited else scope.emit
    for standing in (artifact.current, artifact.before_amendment):
        if standing and standing.sha256 == sha256:
            emit(
                events.ArtifactReaffirmed,
                artifact=key,
                revision=standing.number,
                replaced=replaced,
                edited=edited or None,
            )
            return
    emit(
        events.ArtifactWritten,
        artifact=key,
        revision=len(artifact.revisions) + 1,
        sha256=sha256,
        size=len(text),
        amendment=key in run.amendments
        or (key in run.reliers and not (run.spec_of(key).living or run.is_being_produced(key))),
        replaced=replaced,
        edited=edited or None,
    )


def submit(scope: RunScope, key: str, text: str, snapshot: str | None = None) -> None:
    """The engine makes a new revision to be reviewed, even of content that stands already."""
    artifact = scope.run.artifacts.get(key) or Artifact(key)
    scope.emit_as_engine(
        events.ArtifactWritten,
        artifact=key,
        revision=len(artifact.revisions) + 1,
        sha256=scope.tx.put_blob(text),
        size=len(text),
        amendment=False,
        replaced=copies.hash_of(scope.tx, copies.path_of(scope.tx, scope.run, key)),
        snapshot=snapshot,
    )
    write_copy(scope, scope.run.artifacts[key], text)


def write_copy(scope: RunScope, artifact: Artifact, text: str | None = None, taken_in: str | None = None) -> None:
    """`taken_in` is the hash of other content that need not be set aside."""
    assert artifact.current
    if scope.run.is_sealed(artifact.key):
        return
    saved = {revision.sha256 for revision in artifact.revisions} | ({taken_in} if taken_in else set())
    copies.write_revision(scope.tx, scope.run, artifact.key, text or scope.tx.blob(artifact.current.sha256), saved)
    scope.refreshed.add(artifact.key)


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
    if artifact is None or artifact.current is None or tx.is_erased(artifact.current.sha256):
        return MISSING
    sha256 = artifact.current.sha256
    if artifact.parsed is None or artifact.parsed[0] != sha256:
        artifact.parsed = (sha256, validation.parse(tx.blob(sha256), spec.format))
    return artifact.parsed[1]
