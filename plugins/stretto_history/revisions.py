"""An artifact's revisions."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError, add_page, listing, timestamp

from .arguments import InRun, Offset


class HistoryQuery(InRun):
    artifact_id: str
    offset: Offset = 0


class History(TypedDict):
    context: str
    artifactId: str
    current: int
    #: Oldest first: `revision`, `sha256`, `size`, `at`, `amendment`, `verdict`, `by`, `channel` and `comment`.
    revisions: list[dict[str, Any]]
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
