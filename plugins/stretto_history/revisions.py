"""An artifact's revisions."""

from typing import NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError, add_page, listing, timestamp

from .arguments import InRun, Offset


class HistoryQuery(InRun):
    artifact_id: str
    offset: Offset = 0


class RevisionEntry(TypedDict):
    revision: int
    sha256: str
    size: int
    at: str
    amendment: bool
    verdict: str | None
    by: str | None
    channel: str | None
    comment: str | None


class History(TypedDict):
    context: str
    artifactId: str
    current: int
    #: Oldest first.
    revisions: list[RevisionEntry]
    nextOffset: NotRequired[int]


def artifact_history(call: Call, args: HistoryQuery) -> History:
    with call.view(args.project_name) as project:
        run, key = project.run(args.context), args.artifact_id
        revisions = run.revisions(key)
        current = next((revision.number for revision in revisions if revision.is_current), None)
        if current is None:
            raise StrettoError(
                "not_found", f'"{key}" has no revision in {run.context}. These have: {listing(run.written())}.'
            )
        entries = (
            {
                "revision": revision.number,
                "sha256": revision.sha256,
                "size": revision.size,
                "at": timestamp(revision.at),
                "amendment": revision.amendment,
                "verdict": revision.verdict,
                "by": revision.by,
                "channel": revision.channel,
                "comment": revision.comment,
            }
            for revision in revisions
        )
        result = History(context=run.context, artifactId=key, current=current, revisions=[])
        add_page(result, "revisions", entries, args.offset, paged=call.paged)
        return result
