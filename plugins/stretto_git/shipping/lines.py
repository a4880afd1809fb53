"""Tells an edit beside a change from an edit of it. To git's merge, both are conflicts."""

from collections import Counter
from difflib import SequenceMatcher


def keeps_change(before: bytes, after: bytes, later: bytes) -> bool:
    """Whether `later` still has, each in its place, all the edits that made `after` of `before`."""
    # Blank lines match anywhere, and so would pair a block with its neighbour.
    old, new, last = ([line for line in text.splitlines() if line.strip()] for text in (before, after, later))
    blocks = SequenceMatcher(None, new, last).get_matching_blocks()
    place = {start + offset: now + offset for start, now, size in blocks for offset in range(size)}
    place |= {-1: -1, len(new): len(last)}
    gained = Counter(last) - Counter(new)
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    for _, old_start, old_end, start, end in edits:
        # Where lines were only removed, their neighbours must still meet.
        stands = all(n in place for n in range(start, end)) if start < end else _meet(place, start - 1, end)
        if not stands or any(line in gained for line in old[old_start:old_end]):
            return False
    return bool(edits)


def _meet(place: dict[int, int], one: int, other: int) -> bool:
    return one in place and place.get(other) == place[one] + 1
