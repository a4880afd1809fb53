"""Takes in a person's edit of an artifact's file, and tells it from the leftover of a crash."""

from stretto_hookspecs import event_types as events
from stretto_hookspecs import known_secrets, mask_secrets

from ..common import limits
from ..common.documents import DocumentError, read_text
from ..common.hashing import digest
from ..machine.records import Artifact
from ..packs.references import base_id
from ..store.scope import RunScope
from . import copies, validation
from .revisions import add_revision, write_copy


def refresh(scope: RunScope, key: str) -> None:
    """Bring an artifact and its file into step: take in an edit, or write a missing or outdated copy again."""
    artifact = scope.run.artifacts.get(key)
    if artifact is None or artifact.current is None or key in scope.refreshed:
        return
    if scope.tx.is_erased(artifact.current.sha256):
        return
    # Once a run has ended, its files in the source folder are the person's, or a later run's.
    if not scope.run.is_open and scope.run.spec_of(key).is_in_project:
        return
    scope.refreshed.add(key)
    fault = _reconcile(scope, artifact, artifact.current.sha256)
    if fault != artifact.invalid_edit and scope.takes_edits:
        scope.emit_as_engine(events.ArtifactEditChecked, artifact=key, fault=fault)


def _reconcile(scope: RunScope, artifact: Artifact, current: str) -> str | None:
    tx, run, key = scope.tx, scope.run, artifact.key
    path = copies.path_of(tx, run, key)
    if copies.is_to_be_written(tx, path):
        return None
    try:
        oversized = path.is_file() and not path.is_symlink() and path.stat().st_size > limits.ARTIFACT_BYTES
        found = "oversized" if oversized else tx.ledger.file_hashes.of(str(path))
        if found == current:
            copies.record_written(tx, run, key, current)
            return None
        if found is None and artifact.file and key not in run.diverted and copies.last_written(tx, run, key) == current:
            return None  # It has been moved or deleted, as when a change is archived. The store still has it.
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
    taken_in = found if text != edit and _masking_loses_nothing(edit) else None
    if digest(text) in leftovers:
        write_copy(scope, artifact, taken_in=taken_in)
    elif faults := validation.violations(run, base_id(key), run.spec_of(key).format, text):
        return f"{path} was edited, and is no longer valid: {validation.summary(faults)}"
    else:
        add_revision(scope, artifact, text, None if text == edit else found, edited=True)
        copies.record_written(tx, run, key, digest(text))
        if text != edit:  # Else a process that lacks the secret would see the unmasked file as a new edit.
            write_copy(scope, artifact, text, taken_in)
    return None


def _masking_loses_nothing(text: str) -> bool:
    """The environment's secrets are still there. Of any other token, the text may be the person's only copy."""
    for secret in known_secrets():
        text = text.replace(secret, " ")
    return mask_secrets(text, {}) == text


def edit_refusal(artifact: Artifact) -> str:
    return f"{artifact.invalid_edit}. Mend the file, or replace it with artifact_write, which sets the edit aside."
