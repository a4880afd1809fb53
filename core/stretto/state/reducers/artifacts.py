"""Events about artifacts and their reviews."""

from collections.abc import Callable

from stretto_hookspecs import EventRow

from ..project import Project
from ..records import Artifact, Revision
from ..run import Run
from .registry import REDUCERS, Data, keep_if


def _on_artifact(type: str) -> Callable[[Callable[[Run, Artifact, Data, EventRow], None]], None]:
    def register(reducer: Callable[[Run, Artifact, Data, EventRow], None]) -> None:
        def apply(project: Project, data: Data, row: EventRow) -> None:
            run, key = project.runs[row.context], data["artifact"]
            artifact = run.artifacts.setdefault(key, Artifact(key))
            was_amended = key in run.amendments
            reducer(run, artifact, data, row)
            index_artifact(run, artifact)
            run.wake("" if was_amended else key)

        REDUCERS[type] = apply

    return register


def index_artifact(run: Run, artifact: Artifact) -> None:
    keep_if(run.reviews, artifact.key, artifact, run.review_state(artifact) == "pending")
    keep_if(run.amendments, artifact.key, artifact, artifact.before_amendment)
    keep_if(run.invalid_edits, artifact.key, artifact, artifact.invalid_edit)


@_on_artifact("artifact.written")
def _(run: Run, artifact: Artifact, data: Data, row: EventRow) -> None:
    if data["amendment"]:
        artifact.before_amendment = artifact.before_amendment or artifact.current
    artifact.current = Revision(data["revision"], data["sha256"], data["size"], row.at, data["amendment"])
    artifact.revisions.append(artifact.current)
    artifact.written, artifact.invalid_edit, artifact.replaced = row.seq, None, data["replaced"]


@_on_artifact("artifact.reaffirmed")
def _(run: Run, artifact: Artifact, data: Data, row: EventRow) -> None:
    standing = artifact.revisions[data["revision"] - 1]
    if artifact.current and artifact.current is not standing:
        artifact.current.verdict, artifact.before_amendment = "withdrawn", None
    artifact.current = standing
    artifact.written, artifact.invalid_edit, artifact.replaced = row.seq, None, data["replaced"]


@_on_artifact("artifact.step_written")
def _(run: Run, artifact: Artifact, data: Data, row: EventRow) -> None:
    artifact.steps = {**dict(list(artifact.steps.items())[: data["position"]]), data["step"]: data["sha256"]}
    artifact.written = 0


@_on_artifact("artifact.edit_checked")
def _(run: Run, artifact: Artifact, data: Data, row: EventRow) -> None:
    artifact.invalid_edit = data["fault"]


@_on_artifact("artifact.judged")
def _(run: Run, artifact: Artifact, data: Data, row: EventRow) -> None:
    revision = artifact.revisions[data["revision"] - 1]
    revision.verdict, revision.comment = data["verdict"], data["comment"]
    revision.judged_by, revision.channel = data["by"], data["channel"]
    if revision.verdict == "rejected" and artifact.before_amendment:
        artifact.current = artifact.before_amendment
    artifact.before_amendment = None
