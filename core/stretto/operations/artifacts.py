"""Writing and reading artifacts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, clip, listing, mask_secrets, quoted

from .. import artifacts
from ..artifacts import copies, validation
from ..common import limits
from ..common.documents import DocumentError, read_text
from ..machine.records import Artifact, Dispatch, Revision
from ..machine.run import Run
from ..packs.references import base_id
from ..registry import overrides
from ..registry.projects import check_run_open
from ..runs import code, dispatches
from ..store.ledger import Transaction
from ..store.scope import RunScope
from .call import CoreCall, InRun, Moved, Offset, Operations, onward

operations = Operations()


class OnArtifact(InRun):
    artifact_id: str


class ArtifactWrite(OnArtifact):
    content: str
    step: str | None = None


class Written(Moved):
    artifactId: str
    #: 0 until the last step has been written.
    revision: int
    path: str
    review: str | None
    amendment: NotRequired[bool]
    nextStep: NotRequired[str]
    warnings: NotRequired[list[str]]


@operations.add("worker")
def artifact_write(call: CoreCall, args: ArtifactWrite) -> Written:
    """Save or amend an artifact or a step."""
    with call.run(args.project_name, args.context) as scope:
        run, own = scope.run, call.own_dispatch(scope.tx)
        _check_writable(run)
        if own:
            dispatches.check_open(own)
        key = _key_to_write(run, args.artifact_id, own)
        if own and key not in dispatches.editable(run, own.node):
            raise call.out_of_reach(f'write "{key}" (its outputs: {listing(dispatches.writable(run, own.node))})')
        folder = copies.folder_of(scope.tx, run, key)
        if run.spec_of(key).unmanaged:
            raise StrettoError("unmanaged", f'"{key}" is not saved with this tool. Put its files in {folder}.')
        if run.is_engine_output(key):
            raise StrettoError("engine_output", f'"{key}" is the result of the engine\'s work, so only that writes it.')
        if run.spec_of(key).sealed:
            artifacts.check_can_cast(run, key, args.content, is_author=own is not None)
        overrides.notice_edit(scope.tx)
        # An edit of the file becomes a revision first, so that this write does not lose it.
        artifacts.refresh(scope, key)
        dispatches.catch_up(scope)
        _check_writable(run)
        upcoming = artifacts.write(scope, key, args.content, args.step)
        artifact = run.artifacts[key]
        result = Written(
            artifactId=key,
            revision=artifact.current.number if artifact.current else 0,
            path=str(copies.path_of(scope.tx, run, key)),
            review=run.review_state(artifact),
            context=scope.run.id,
            nextAction=onward(scope),
        )
        if key in run.amendments:
            result["amendment"] = True
        if upcoming:
            step = artifacts.find_step(run, key, args.step)
            result["path"], result["nextStep"] = (
                str(Path(result["path"]).with_name(f"{key}.{step.id}.{step.format}")),
                upcoming.id,
            )
        if warnings := list(_warnings(run, key, args.content)):
            result["warnings"] = warnings
        return result


def _warnings(run: Run, key: str, content: str) -> Iterator[str]:
    if request := run.diverted.get(key):
        outcome = f"Ask the person about {request.id}" if request.status == "open" else "It stays as it is"
        yield f"{request.data['path']} is not this run's file, so the copy is in the data folder. {outcome}."
    if mask_secrets(content) != content:
        yield "It held a secret, which was masked. Name the variable that holds it instead."


def _check_writable(run: Run) -> None:
    # A failed run can be retried, and what it failed on may have to be mended first.
    if run.root.status != "failed":
        check_run_open(run)


def _key_to_write(run: Run, name: str, own: Dispatch | None) -> str:
    keys = artifacts.instances(run, name, own)
    if keys != [name] and not own:
        in_hand = [key for dispatch in run.running.values() for key in run.outputs_of(dispatch.node)]
        keys = [key for key in in_hand if base_id(key) == name] or [key for key in keys if run.is_being_produced(key)]
    if len(keys) != 1:
        raise StrettoError(
            "ambiguous_artifact",
            f'"{name}" has an instance for each item. Name one, as the prompt does (open now: {listing(keys)}).',
        )
    return keys[0]


class ArtifactRead(OnArtifact):
    revision: Annotated[int, Field(ge=1)] | None = None
    offset: Offset = 0


class Content(Moved):
    artifactId: str
    #: 0 for a step, an unmanaged file, or several instances at once.
    revision: int
    format: str
    content: str
    review: NotRequired[str]
    comment: NotRequired[str]
    #: The iteration that a patch read it from.
    inheritedFrom: NotRequired[str]
    nextOffset: NotRequired[int]


@operations.add("worker", read_only=True)
def artifact_read(call: CoreCall, args: ArtifactRead) -> Content:
    """Read an artifact, id.step, or code: the run's diff."""
    with call.run(args.project_name, args.context) as scope:
        if args.artifact_id != scope.run.definition.code:
            return _read_document(call, scope, args)
        artifact, revision = scope.run.artifacts.get(args.artifact_id), None
        if args.revision:
            if artifact is None:
                raise _not_written(scope.run, args.artifact_id)
            revision = _revision(artifact, args.revision)
        result, read = _empty(scope, args.artifact_id), code.reader(scope, revision)
        result["revision"] = args.revision or 0
    return call.with_diff(result, read(), args.offset)


def _empty(scope: RunScope, name: str) -> Content:
    return Content(artifactId=name, revision=0, format="", content="", context=scope.run.id, nextAction=onward(scope))


def _revision(artifact: Artifact, number: int) -> Revision:
    if number > len(artifact.revisions):
        message = f'"{artifact.key}" has revisions 1 to {len(artifact.revisions)}. Ask for one of those.'
        raise StrettoError("not_found", message)
    return artifact.revisions[number - 1]


def _read_document(call: CoreCall, scope: RunScope, args: ArtifactRead) -> Content:
    run, own = scope.run, call.own_dispatch(scope.tx)
    name, _, step_id = args.artifact_id.partition(".")
    if run.base and base_id(name) not in run.definition.artifacts and name in run.base.artifacts and not own:
        keys = [name]
    else:
        keys = [name] if run.holder_of(name) is not run else artifacts.instances(run, name, own)
    if own and not set(keys) <= {*own.inputs, *own.node.relies, *dispatches.editable(run, own.node)}:
        raise call.out_of_reach(f"read {quoted(args.artifact_id)}")
    for key in keys:
        if not (call.is_person or (own and key in run.outputs_of(own.node))):
            artifacts.check_unsealed(run, key)
        artifacts.refresh(scope, key)
    dispatches.catch_up(scope)
    result = _empty(scope, name)
    text = (
        _read_one(scope, keys[0], step_id, args.revision, result) if len(keys) == 1 else _read_all(scope, keys, result)
    )
    call.add_page(result, "content", text, args.offset)
    return result


def _read_one(scope: RunScope, key: str, step_id: str, number: int | None, result: Content) -> str:
    tx, run = scope.tx, scope.run
    holder = run if step_id and key in run.artifacts else run.holder_of(key)
    spec, artifact = holder.spec_of(key), holder.artifacts.get(key)
    result["artifactId"], result["format"] = key, spec.format
    if holder is not run:
        result["inheritedFrom"] = holder.id
    if step_id:
        result["format"] = artifacts.find_step(holder, key, step_id).format
        if artifact and step_id in artifact.steps:
            return tx.blob(artifact.steps[step_id])
    elif spec.unmanaged and (path := copies.unmanaged_file(tx, run, key)):
        try:
            return read_text(path, limits.ARTIFACT_BYTES)
        except DocumentError as error:
            raise StrettoError("invalid_artifact", f"{path}: {error}.") from None
    elif artifact and artifact.current:
        revision = _revision(artifact, number) if number else artifact.current
        result["revision"] = revision.number
        if state := holder.review_state(artifact) if revision is artifact.current else revision.verdict:
            result["review"] = state
        if revision.comment:
            result["comment"] = clip(revision.comment, 500)
        return tx.blob(revision.sha256)
    raise _not_written(run, f"{key}.{step_id}" if step_id else key)


def _read_all(scope: RunScope, keys: list[str], result: Content) -> str:
    run, name = scope.run, result["artifactId"]
    revisions = {key: revision for key in keys if key in run.artifacts and (revision := run.artifacts[key].current)}
    if not revisions:
        raise _not_written(run, name)
    result["format"] = run.spec_of(name).format
    if result["format"] == "json":
        return json.dumps([artifacts.data_of(scope.tx, run, key) for key in revisions], ensure_ascii=False)
    return "\n\n".join(f"<!-- {key} -->\n{scope.tx.blob(revision.sha256)}" for key, revision in revisions.items())


def _not_written(run: Run, name: str) -> StrettoError:
    return StrettoError("not_found", f'"{name}" has not been written in {run.id}.', then="artifact_list")


class ArtifactQuery(InRun):
    offset: Offset = 0


class ArtifactEntry(TypedDict):
    id: str
    revision: int
    review: NotRequired[str]
    reviewedBy: NotRequired[str]
    channel: NotRequired[str]
    stepsDone: NotRequired[list[str]]
    invalidEdit: NotRequired[str]
    inheritedFrom: NotRequired[str]
    path: NotRequired[str]


class ArtifactList(Moved):
    artifacts: list[ArtifactEntry]
    nextOffset: NotRequired[int]


def artifact_entries(tx: Transaction, run: Run, paths: bool = True) -> Iterator[ArtifactEntry]:
    inherited = (key for key in run.base.artifacts if run.holder_of(key) is not run) if run.base and paths else ()
    for key in {**run.artifacts, **dict.fromkeys(inherited)}:
        holder = run.holder_of(key)
        artifact, steps = holder.artifacts[key], holder.spec_of(key).steps
        revision = artifact.current
        entry = ArtifactEntry(id=key, revision=revision.number if revision else 0)
        if state := holder.review_state(artifact):
            entry["review"] = state
        if revision and revision.channel:
            entry["reviewedBy"], entry["channel"] = (
                revision.judged_by or ("someone" if revision.channel == "imported" else "an agent"),
                revision.channel,
            )
        if 0 < len(artifact.steps) < len(steps):
            entry["stepsDone"] = list(artifact.steps)
        if artifact.invalid_edit:
            entry["invalidEdit"] = clip(artifact.invalid_edit, 300)
        if holder is not run:
            entry["inheritedFrom"] = holder.id
        if paths and revision:
            entry["path"] = str(copies.path_of(tx, holder, key))
        yield entry
    for key, spec in run.definition.artifacts.items() if paths else ():
        if spec.unmanaged and (path := copies.unmanaged_file(tx, run, key)):
            yield ArtifactEntry(id=key, revision=0, path=str(path))


@operations.add(read_only=True)
def artifact_list(call: CoreCall, args: ArtifactQuery) -> ArtifactList:
    """List artifacts."""
    with call.run(args.project_name, args.context) as scope:
        refresh_all(scope)
        result = ArtifactList(artifacts=[], context=scope.run.id, nextAction=onward(scope))
        call.add_page(result, "artifacts", artifact_entries(scope.tx, scope.run), args.offset)
        return result


def refresh_all(scope: RunScope) -> None:
    for key in list(scope.run.artifacts):
        artifacts.refresh(scope, key)
    dispatches.catch_up(scope)


class SchemaQuery(OnArtifact):
    step: str | None = None
    offset: Offset = 0


class Requirements(Moved):
    artifactId: str
    format: str
    review: bool
    steps: list[str]
    requirements: str
    nextOffset: NotRequired[int]


@operations.add("worker", read_only=True)
def artifact_schema(call: CoreCall, args: SchemaQuery) -> Requirements:
    """What an artifact or step must hold."""
    with call.run(args.project_name, args.context) as scope:
        run, key = scope.run, base_id(args.artifact_id)
        artifacts.check_declared(run, key)
        spec = run.spec_of(key)
        step = artifacts.find_step(run, key, args.step) if args.step else None
        result = Requirements(
            artifactId=key,
            format=step.format if step else spec.format,
            review=run.needs_review(key),
            steps=[step.id for step in spec.steps],
            requirements="",
            context=scope.run.id,
            nextAction=onward(scope),
        )
        text = validation.requirements(run, key, step) or "Anything that is not empty."
        call.add_page(result, "requirements", text, args.offset)
        return result
