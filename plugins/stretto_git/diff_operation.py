"""The operation `code_diff`."""

import base64
import hashlib
import os
from collections.abc import Sequence
from typing import Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, ChangedFile, RevisionView, StrettoError, add_page, clip, mask_secrets

from .snapshots import WHY_NONE

_NAMED = 20


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project_name: str
    context: str | None = None
    node_id: str | None = Field(None, description="Only what this task changed, or the tasks in this container")
    revision: int | None = Field(None, ge=1, description="Up to this revision of the code's review")
    since_review: bool = Field(False, description="From the last revision before that which got a verdict, if any")
    format: Literal["files", "diff", "patch", "file"] = Field(
        "diff", description="The list of files, a diff to read, in Base64 a patch for `git apply`, or one whole file"
    )
    path: str | None = Field(None, description='For the format "file", which gives it as the diff leaves it')
    offset: int = Field(0, ge=0)


class DiffFile(TypedDict):
    path: str
    status: str
    added: int
    removed: int
    was: NotRequired[str]
    binary: NotRequired[bool]
    #: Too large to keep, or unreadable.
    notKept: NotRequired[bool]


class LastVerdict(TypedDict):
    revision: int
    verdict: str
    comment: str | None


class Diff(TypedDict):
    context: str
    #: Pages belong together only if this is the same in each.
    hash: str
    #: For the format "files": how many there are, and their lines.
    total: NotRequired[int]
    added: NotRequired[int]
    removed: NotRequired[int]
    files: NotRequired[list[DiffFile]]
    content: NotRequired[str]
    #: For the format "diff": the files that it can only name.
    notKept: NotRequired[list[DiffFile]]
    #: Where `since_review` starts.
    reviewed: NotRequired[LastVerdict]
    #: The first files in which the node's work cannot be told from that of other tasks.
    mixed: NotRequired[list[str]]
    #: Secrets were taken out, so the patch does not give the same files.
    masked: NotRequired[bool]
    nextOffset: NotRequired[int]


def code_diff(call: Call, args: Query) -> Diff:
    if args.node_id is not None and (args.revision or args.since_review):
        raise StrettoError("invalid_arguments", "A review is of the whole run. Leave out node_id.")
    if (args.format == "file") != (args.path is not None):
        raise StrettoError("invalid_arguments", 'The format "file" and path go together.')
    with call.view(args.project_name) as project:
        run = project.run(args.context)
        workspace, ends, result = run.workspace, run.last_snapshots(), Diff(context=run.context, hash="")
        spans = None if args.node_id is None else run.spans(args.node_id)
        revisions, start = run.code_revisions(), "start"
    if args.revision:
        if args.revision > len(revisions):
            raise StrettoError("not_found", f"The code has no revision {args.revision}. It has {len(revisions)}.")
        ends, revisions = [revisions[args.revision - 1].snapshot or ""], revisions[: args.revision - 1]
    if judged := _last_judged(revisions):
        start = judged.snapshot if args.since_review and judged.snapshot else start
        comment = judged.comment and (clip(judged.comment, 500) if call.paged else judged.comment)
        result["reviewed"] = LastVerdict(revision=judged.number, verdict=str(judged.verdict), comment=comment)
    for end in ends:
        old, new = start, end
        if spans:
            if not (share := workspace.share(*spans, end)):
                continue
            old, new = share.old, share.new
            if share.mixed:
                result["mixed"] = [_as_text(path) for path in share.mixed[:_NAMED]]
        if args.path is not None:
            if (changes := workspace.changes(old, new)) is not None:
                # Only what the diff shows a part of: this is no way to read the rest of the source.
                path = next((file.path for file in changes if _as_text(file.path) == args.path), None)
                if path is None or (content := workspace.read(new, path)) is None:
                    raise StrettoError("not_found", f"{args.path} is not among the changed files that are kept.")
                return _with_patch(call, args, result, content)
        elif args.format == "files":
            if (changes := workspace.changes(old, new)) is not None:
                return _with_files(call, args, result, changes)
        elif (patch := workspace.diff(old, new, to_apply=args.format == "patch")) is not None:
            if args.format == "diff" and patch.startswith(b"#"):  # The notes on such files come first.
                left_out = [_entry(file) for file in workspace.changes(old, new) or () if not file.is_kept]
                result["notKept"] = left_out[: _NAMED if call.paged else None]
            return _with_patch(call, args, result, patch)
    if workspace.folder and "" in ends and not workspace.folder.is_dir():
        raise StrettoError("invalid_path", f"{workspace.folder} is gone.", then="project_status")
    raise StrettoError("no_snapshot", f"{result['context']} has no snapshots to compare. {WHY_NONE} Use `git diff`.")


def _last_judged(revisions: Sequence[RevisionView]) -> RevisionView | None:
    return next((one for one in reversed(revisions) if one.verdict in ("approved", "rejected")), None)


def _with_files(call: Call, args: Query, result: Diff, changes: Sequence[ChangedFile]) -> Diff:
    files = list(map(_entry, changes))
    result["hash"], result["total"] = hashlib.sha256(repr(files).encode()).hexdigest(), len(files)
    result["added"], result["removed"] = sum(file.added for file in changes), sum(file.removed for file in changes)
    add_page(result, "files", files, args.offset, paged=call.paged)
    return result


def _with_patch(call: Call, args: Query, result: Diff, patch: bytes) -> Diff:
    if call.caller.kind != "person":
        masked = mask_secrets(patch.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if masked != patch:
            result["masked"], patch = True, masked
    result["hash"] = hashlib.sha256(patch).hexdigest()
    text = base64.b64encode(patch).decode() if args.format == "patch" else patch.decode(errors="backslashreplace")
    add_page(result, "content", text, args.offset, paged=call.paged)
    return result


def _entry(file: ChangedFile) -> DiffFile:
    entry = DiffFile(path=_as_text(file.path), status=file.status, added=file.added, removed=file.removed)
    if file.was:
        entry["was"] = _as_text(file.was)
    if file.is_binary:
        entry["binary"] = True
    if not file.is_kept:
        entry["notKept"] = True
    return entry


def _as_text(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
