"""The operation `code_diff`."""

import base64
import hashlib
import os
from collections.abc import Sequence
from typing import Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, ChangedFile, StrettoError, add_page, mask_secrets

_NAMED = 20


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project_name: str
    context: str | None = None
    node_id: str | None = Field(None, description="Only what this task changed, or the tasks in this container")
    format: Literal["files", "diff", "patch"] = Field(
        "diff", description="The list of files, a diff to read, or in Base64 a patch for `git apply`"
    )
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
    #: The first files in which the node's work cannot be told from that of other tasks.
    mixed: NotRequired[list[str]]
    #: Secrets were taken out, so the patch does not give the same files.
    masked: NotRequired[bool]
    nextOffset: NotRequired[int]


def code_diff(call: Call, args: Query) -> Diff:
    with call.view(args.project_name) as project:
        run = project.run(args.context)
        workspace, ends, result = run.workspace, run.last_snapshots(), Diff(context=run.context, hash="")
        spans = None if args.node_id is None else run.spans(args.node_id)
    for end in ends:
        old, new = "start", end
        if spans:
            if not (share := workspace.share(*spans, end)):
                continue
            old, new = share.old, share.new
            if share.mixed:
                result["mixed"] = [_as_text(path) for path in share.mixed[:_NAMED]]
        if args.format == "files":
            if (changes := workspace.changes(old, new)) is not None:
                return _with_files(call, args, result, changes)
        elif (patch := workspace.diff(old, new, to_apply=args.format == "patch")) is not None:
            return _with_patch(call, args, result, patch)
    raise StrettoError(
        "no_snapshot",
        f"{result['context']} has no snapshots to compare. Those of old runs are pruned, and none are taken without "
        'git, or for a pack with neither "writes" nor a check of the source. `stretto status` lists the files that '
        "it was seen to change.",
    )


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
