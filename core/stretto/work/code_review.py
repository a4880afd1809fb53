"""The condition `code_approved`. It keeps the code as it is; `runs/code.py` then puts that before a person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stretto_hookspecs import ChangedFile, Condition, ConditionRequest, ConditionResult

from ..common.hashing import canonical, digest
from ..packs.format import CODE_APPROVED
from ..runs.code import printable

_LISTED_FILES = 500


class CodeApproved(Condition):
    name = CODE_APPROVED
    keys = ("above",)

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        above = params.get("above", 0)
        return [] if type(above) is int and above >= 0 else ['"above" must be a number of lines, from 0 up.']

    def check(self, request: ConditionRequest) -> ConditionResult:
        workspace, label = request.work.workspace, ""
        assert workspace
        # Where the code is elsewhere, its version is the label.
        if workspace.folder:
            label = f"code-{digest(canonical(dict(workspace.kept('') or request.work.source_ids())))[:20]}"
            workspace.snapshot(label)
        changes = workspace.changes("start", label)
        if changes is None:
            message = "The change is not known, since there is no snapshot of the run's start."
            evidence = {"snapshot": label, "files": None, "lines": 0}
            return ConditionResult(status="met", message=message, log=message, evidence=evidence)
        added, removed = sum(file.added for file in changes), sum(file.removed for file in changes)
        message = f"{len(changes)} file{'' if len(changes) == 1 else 's'} changed, +{added} -{removed}."
        # Their size in lines is not known, so no threshold lets them pass.
        if unseen := sum(file.status != "deleted" and (file.is_binary or not file.is_kept) for file in changes):
            message += f" The diff cannot show what is in {unseen} of them."
        return ConditionResult(
            status="met",
            message=message,
            log="\n".join([message, "", *_listed(changes)]),
            evidence={"snapshot": label, "files": len(changes), "lines": added + removed, "unseen": unseen},
            quote_log=False,
        )


def _listed(changes: Sequence[ChangedFile]) -> Iterator[str]:
    for file in changes[:_LISTED_FILES]:
        size = "binary" if file.is_binary else f"+{file.added} -{file.removed}"
        size = size if file.is_kept else "too large to keep, or unreadable"
        yield printable(f"- {file.path} ({file.status}{f' from {file.was}' if file.was else ''}, {size})")
    if len(changes) > _LISTED_FILES:
        yield f"- and {len(changes) - _LISTED_FILES} more"
