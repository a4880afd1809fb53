"""Patches that find their place by a hash of the lines around it, and so hold no copy of those lines."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from hashlib import sha256
from itertools import accumulate
from typing import TypedDict


class Patch(TypedDict):
    #: The lines that it changes, with one more on either side: where they were, how many they are, and their hash.
    line: int
    count: int
    digest: str
    #: The characters of those lines that `text` replaces.
    start: int
    end: int
    text: str


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    """Where each run of changed lines starts and ends, in `old` and then in `new`."""
    # The matcher is slow on a long file, most of which has not changed.
    head, tail = _shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for kind, first, last, new_first, new_last in matcher.get_opcodes():
        if kind != "equal":
            yield head + first, head + last, head + new_first, head + new_last


def patches_between(old: str, new: str) -> list[Patch]:
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    patches = []
    for first, last, new_first, new_last in differences(old_lines, new_lines):
        before, after = "".join(old_lines[first:last]), "".join(new_lines[new_first:new_last])
        head, tail = _shared_ends(before, after)
        line = max(first - 1, 0)
        window, lead = old_lines[line : last + 1], len("".join(old_lines[line:first]))
        start, end, text = lead + head, lead + len(before) - tail, after[head : len(after) - tail]
        patches.append(Patch(line=line, count=len(window), digest=_digest(window), start=start, end=end, text=text))
    return patches


def apply(patches: list[Patch], text: str) -> str | None:
    """None unless every patch finds its place."""
    lines = text.splitlines(keepends=True)
    offsets = [0, *accumulate(map(len, lines))]
    splices = []
    for patch in patches:
        if (line := _place(patch, lines)) is None:
            return None
        splices.append((offsets[line] + patch["start"], offsets[line] + patch["end"], patch["text"]))
    for start, end, new in sorted(splices, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _place(patch: Patch, lines: list[str]) -> int | None:
    """Where it was, or else the only place that fits."""
    count = patch["count"]
    if count == 0:
        return None if lines else 0
    places = [line for line in range(len(lines)) if _digest(lines[line : line + count]) == patch["digest"]]
    if patch["line"] in places:
        return patch["line"]
    return places[0] if len(places) == 1 else None


def _shared_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    head = _shared_length(one, other)
    return head, _shared_length(one[head:][::-1], other[head:][::-1])


def _shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _digest(lines: list[str]) -> str:
    return sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()
