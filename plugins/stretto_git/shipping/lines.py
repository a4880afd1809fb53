"""Tells an edit beside a change from an edit of it. To git's merge, both are conflicts."""

from difflib import SequenceMatcher


def keeps_change(before: bytes, after: bytes, later: bytes) -> bool:
    """Whether `later` still has, each in its place, all the edits that made `after` of `before`."""
    old, new, last = (text.splitlines() for text in (before, after, later))
    untouched = [(start, start + size) for start, _, size in SequenceMatcher(None, new, last).get_matching_blocks()]
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    for _, old_start, old_end, start, end in edits:
        if start == end:  # Where lines were only removed, their neighbours must still meet.
            start, end = max(start - 1, 0), min(end + 1, len(new))
        is_whole = any(first <= start < end <= stop for first, stop in untouched)
        if not is_whole or any(last.count(line) > new.count(line) for line in old[old_start:old_end]):
            return False
    return bool(edits)
