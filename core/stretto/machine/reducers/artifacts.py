"""Events about artifacts and their reviews."""

from collections.abc import Callable
from typing import Any, TypeVar

from stretto_hookspecs import EventRow
from stretto_hookspecs import event_types as events

from ..project import Project
from ..records import Artifact, Revision
from ..run import Run
from .registry import keep_if, register

D = TypeVar("D")


def _on_artifact(reducer: Callable[[Run, Artifact, D, EventRow], None]) -> None:
    def apply(project: Project, data: Any, row: EventRow) -> None:
        run, key = project.runs[row.context], data["artifact"]
        artifact = run.artifacts.setdefault(key, Artifact(key))
        was_amended = key in run.amendments
        reducer(run, artifact, data, row)
        index_artifact(run, artifact)
        run.wake("" if was_amended else key)

    register(reducer, apply)


def index_artifact(run: Run, artifact: Artifact) -> None:
    keep_if(run.reviews, artifact.key, artifact, run.review_state(artifact) == "pending")
    keep_if(run.amendments, artifact.key, artifact, artifact.before_amendment)
    keep_if(run.invalid_edits, artifact.key, artifact, artifact.invalid_edit)


@_on_artifact
def artifact_written(run: Run, artifact: Artifact, data: events.ArtifactWritten, row: EventRow) -> None:
    if data["amendment"]:
        artifact.before_amendment = artifact.before_amendment or artifact.current
    artifact.current = Revision(data["revision"], data["sha256"], data["size"], row.at, data["amendment"])
    artifact.current.snapshot = data.get("snapshot")
    artifact.revisions.append(artifact.current)
    artifact.written, artifact.invalid_edit, artifact.replaced = row.seq, None, data["replaced"]


@_on_artifact
def artifact_reaffirmed(run: Run, artifact: Artifact, data: events.ArtifactReaffirmed, row: EventRow) -> None:
    standing = artifact.revisions[data["revision"] - 1]
    if artifact.current and artifact.current is not standing:
        artifact.current.verdict, artifact.before_amendment = "withdrawn", None
    artifact.current = standing
    artifact.written, artifact.invalid_edit, artifact.replaced = row.seq, None, data["replaced"]


@_on_artifact
def artifact_step_written(run: Run, artifact: Artifact, data: events.ArtifactStepWritten, row: EventRow) -> None:
    artifact.steps = {**dict(list(artifact.steps.items())[: data["position"]]), data["step"]: data["sha256"]}
    artifact.written = 0


@_on_artifact
def artifact_edit_checked(run: Run, artifact: Artifact, data: events.ArtifactEditChecked, row: EventRow) -> None:
    artifact.invalid_edit = data["fault"]


@_on_artifact
def artifact_judged(run: Run, artifact: Artifact, data: events.ArtifactJudged, row: EventRow) -> None:
    revision = artifact.revisions[data["revision"] - 1]
    revision.verdict, revision.comment = data["verdict"], data["comment"]
    revision.judged_by, revision.channel, revision.judged = data["by"], data["channel"], row.seq
    if revision.verdict == "rejected" and artifact.before_amendment:
        artifact.current = artifact.before_amendment
    artifact.before_amendment = None


@_on_artifact
def review_withdrawn(run: Run, artifact: Artifact, data: events.ReviewWithdrawn, row: EventRow) -> None:
    assert artifact.current
    artifact.current.verdict = "withdrawn"


@_on_artifact
def artifact_placed(run: Run, artifact: Artifact, data: events.ArtifactPlaced, row: EventRow) -> None:
    # What was asked or found about its last path says nothing of this one.
    artifact.file, artifact.invalid_edit = data["file"], None
    run.diverted.pop(artifact.key, None)
