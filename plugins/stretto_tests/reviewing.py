"""Changes to tests go to the person: in the review of the code where one is due, and else as a question."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from stretto_hookspecs import clip, listing, mask_secrets

from .verdict import Verdict
from .watched import Content, Edit, Files, as_json, diff_of, edit_of, is_watchable, sha_of

#: The most of a diff that may head a review. It is stored in the check's event.
_DIFF_CHARACTERS = 8000
_EDITED, _LOST = "Tests or test settings were changed", "These tests no longer run"


def with_unsettled(found: Sequence[Edit], left: Mapping[str, Any], files: Files) -> list[Edit]:
    """Adds the edits that an earlier check left to the review, as far as they still stand."""
    olds = [(path, old and Content(*old)) for path, old in left.get("edits", ())]
    put_back = {path for path, old in olds if sha_of(old) == sha_of(files.get(path))}
    earlier = filter(None, (edit_of(path, old, files.get(path)) for path, old in olds))
    unique = {(edit.path, sha_of(edit.old)): edit for edit in (*earlier, *found) if edit.path not in put_back}
    return sorted(unique.values(), key=lambda edit: edit.path)


def ask(verdict: Verdict, found: Sequence[Edit], lost: Collection[str]) -> None:
    if lost:
        verdict.ask(_LOST, lost)
    if found:
        verdict.ask(_EDITED, set(map(str, found)), diff_of(found))


def leave(
    verdict: Verdict, found: Sequence[Edit], lost: Collection[str], unseen: Sequence[Edit], red: Collection[str]
) -> dict[str, Any]:
    """Put it at the head of the review, whose diff lacks the `unseen` edits. Returns what is unsettled until then."""
    diff = diff_of(unseen)
    if len(diff) > _DIFF_CHARACTERS:
        return {}
    named = ((_EDITED, sorted(set(map(str, found)))), (_LOST, sorted(lost)))
    parts = [f"{sentence}: {listing(map(clip, names), 50)}." for sentence, names in named if names]
    parts.append("Approving the code accepts that.")
    parts += [f"The run's diff may not show these edits as such:\n{diff}"] if diff else []
    verdict.more["reviewQuestion"] = mask_secrets("\n".join(parts))
    what = "tests no longer run" if lost else "tests were changed"
    if unproven := sum(id in red for id in lost):
        what = "1 red test was" if unproven == 1 else f"{unproven} red tests were"
        what += " skipped or removed, and not seen to pass"
    verdict.deferred = f"left to the code review: {what}"
    kept = [[e.path, e.old and as_json({e.path: e.old})[e.path]] for e in found if is_watchable(e.path)]
    return {"edits": kept, "lost": sorted(lost)}
