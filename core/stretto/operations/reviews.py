"""Verdicts. One comes from a person, and holds for one exact revision."""

from itertools import islice, takewhile
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, clip, fit, listing, timestamp

from .. import artifacts
from ..artifacts import copies
from ..machine.records import Artifact
from ..registry import overrides, requests
from ..registry.projects import check_run_open
from ..registry.workspaces import other_folder
from ..runs import code, dispatches
from ..store.scope import RunScope
from .artifacts import ArtifactQuery, OnArtifact, refresh_all
from .call import ADMIN, CoreCall, Moved, Note, Offset, Operations, onward

operations = Operations()


class Verdict(OnArtifact):
    approved: bool
    comment: Note | None = None
    revision: Annotated[int, Field(ge=1)] | None = None
    keep: bool = Field(
        False,
        description="Approve an amendment without redoing what relied on the old revision",
        json_schema_extra={"x-person-only": True},
    )


class Judged(Moved):
    artifactId: str
    revision: int
    #: "approved" or "rejected"; "pending" if an agent has only asked.
    review: str
    message: NotRequired[str]


def _under_review(scope: RunScope, name: str, revision: int | None, is_verdict: bool) -> tuple[Artifact, int]:
    run = scope.run
    artifacts.check_declared(run, name)
    if run.root.status != "completed":
        check_run_open(run)
    overrides.notice_edit(scope.tx)
    instances = [key for key in run.reviews if key.startswith(f"{name}[")]
    key = instances[0] if len(instances) == 1 else name
    # With no revision named, the verdict is on the one known before any edit of the file is taken in.
    known = run.artifacts[key].current if key in run.artifacts else None
    artifacts.refresh(scope, key)
    dispatches.catch_up(scope)
    for other in scope.tx.project.open_runs.values() if key not in run.reviews else ():
        if key in other.reviews:
            message = f'"{key}" is waiting for a review in {other.id}, not in {run.id}. Name that context.'
            raise StrettoError("no_review", message)
    artifact = artifacts.pending_review(run, key, revision or (known.number if known and is_verdict else None))
    assert artifact.current
    return artifact, artifact.current.number


def _check_unambiguous(scope: RunScope, key: str) -> None:
    """A verdict that is given inside a run's own folder means that run. From elsewhere it must not be a guess."""
    waiting = [run for run in scope.tx.project.open_runs.values() if key in run.reviews]
    is_patch_on_top = [(run.kind, run.own_folder) for run in waiting] == [("iteration", None), ("patch", None)]
    if waiting[1:] and not is_patch_on_top and not other_folder(scope.tx, scope.tx.caller.folder):
        names = listing(run.id for run in waiting)
        raise StrettoError("ambiguous_artifact", f'"{key}" is waiting for a review in {names}. Name the context.')


@operations.add()
def artifact_approve(call: CoreCall, args: Verdict) -> Judged:
    """Ask the person to approve, or pass on their rejection."""
    with call.run(args.project_name, args.context) as scope:
        artifact, number = _under_review(scope, args.artifact_id, args.revision, is_verdict=True)
        if args.context is None:
            _check_unambiguous(scope, artifact.key)
        if args.keep and not call.is_person:
            raise StrettoError("needs_person", "Only a person can keep work that relied on an older revision.")
        # On a team's server each verdict carries a person's name, so an agent cannot relay one.
        is_teams = call.caller.scope is not None
        if is_teams and not (args.approved or call.is_person):
            line = requests.command_line("reject", scope.tx.name, artifact.key)
            raise StrettoError("needs_person", f"On a team's server only a person can reject, with {line}.")
        if args.approved and not call.is_person and (is_teams or scope.run.settings["approvals"] != "relay"):
            result = Judged(
                artifactId=artifact.key,
                revision=number,
                review="pending",
                context=scope.run.id,
                nextAction=onward(scope),
            )
            context = scope.tx.project.context_option(scope.run)
            line = requests.command_line("approve", scope.tx.name, artifact.key, *context)
            result["message"] = f"Not approved: only the person can do that, with {line} in their own terminal."
            return result
        artifacts.judge(scope, artifact, args.approved, args.comment, args.keep)
        review = "approved" if args.approved else "rejected"
        return Judged(
            artifactId=artifact.key, revision=number, review=review, context=scope.run.id, nextAction=onward(scope)
        )


class ReviewEntry(TypedDict):
    artifactId: str
    revision: int
    amendment: bool
    submittedAt: str
    path: str
    #: It is the run's change, and no document.
    isCode: NotRequired[bool]


class Reviews(Moved):
    reviews: list[ReviewEntry]
    total: int
    nextOffset: NotRequired[int]


def _entry(scope: RunScope, artifact: Artifact) -> ReviewEntry:
    assert artifact.current
    entry: ReviewEntry = {
        "artifactId": artifact.key,
        "revision": artifact.current.number,
        "amendment": artifact.key in scope.run.amendments,
        "submittedAt": timestamp(artifact.current.at),
        "path": str(copies.path_of(scope.tx, scope.run, artifact.key)),
    }
    if artifact.key == scope.run.definition.code:
        entry["isCode"] = True
    return entry


@operations.add(read_only=True)
def review_list(call: CoreCall, args: ArtifactQuery) -> Reviews:
    """List pending reviews."""
    with call.run(args.project_name, args.context) as scope:
        refresh_all(scope)
        pending = scope.run.reviews
        result = Reviews(reviews=[], total=len(pending), context=scope.run.id, nextAction=onward(scope))
        call.add_page(result, "reviews", (_entry(scope, artifact) for artifact in pending.values()), args.offset)
        return result


class ReviewQuery(OnArtifact):
    whole: bool = Field(False, description="Of code: the whole change, not only that since the last verdict")
    offset: Offset = 0


class Rejection(TypedDict):
    revision: int
    comment: str


class Review(Moved, ReviewEntry):
    format: str
    content: str
    #: The last revision that had a verdict or was relied on, with which this one is to be compared.
    previous: int | None
    #: What the person said of the revisions that they have rejected since the last approval, the latest first.
    rejections: list[Rejection]
    #: The nodes that an approval sends back to be done again, unless it says `keep`.
    redo: list[str]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def review_read(call: CoreCall, args: ReviewQuery) -> Review:
    """What a person needs to see before a verdict."""
    with call.run(args.project_name, args.context) as scope:
        artifact, number = _under_review(scope, args.artifact_id, None, is_verdict=False)
        earlier = artifact.revisions[: number - 1]
        judged = (revision for revision in reversed(earlier) if revision.verdict in ("approved", "rejected"))
        previous = artifact.before_amendment or next(judged, None)
        unapproved = takewhile(lambda revision: revision.verdict != "approved", reversed(earlier))
        rejections = (
            Rejection(
                revision=revision.number, comment=clip(revision.comment, 1000) if call.budget else revision.comment
            )
            for revision in unapproved
            if revision.verdict == "rejected" and revision.comment
        )
        result = Review(
            rejections=fit(rejections, call.budget and 2000),
            format=scope.run.spec_of(artifact.key).format,
            content="",
            previous=previous.number if previous else None,
            redo=list(islice(scope.run.reliers.get(artifact.key, ()), 10)) if artifact.before_amendment else [],
            **_entry(scope, artifact),  # type: ignore[typeddict-item]
            context=scope.run.id,
            nextAction=onward(scope),
        )
        if artifact.key != scope.run.definition.code:
            call.add_page(result, "content", scope.tx.blob(artifact.revisions[number - 1].sha256), args.offset)
            return result
        read = code.reader(scope, artifact.current, args.whole)
    return call.with_diff(result, read(), args.offset)
