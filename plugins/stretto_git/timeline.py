"""Who changed what in a run. Each step from one snapshot to the next belongs to the spans that cover it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from stretto_hookspecs import Share, Span, StrettoError, glob_matcher, listing

from .trees import Edit, Entry, Snapshot, Trees

#: The clock that dates files runs this far behind at most, in milliseconds.
_TICK = 10


class _Step(NamedTuple):
    path: str
    edit: Edit
    #: Whether one of the spans `own` can have made it, and the other nodes that can.
    is_own: bool
    others: set[str]


def labels_of(spans: Iterable[Span]) -> list[str]:
    return [label for span in spans for label in (span.before, span.after) if label]


class Timeline:
    def __init__(
        self, trees: Trees, snapshots: Mapping[str, Snapshot], own: Sequence[Span], others: Sequence[Span]
    ) -> None:
        """`snapshots` are by label, oldest first."""
        self._trees, self._snapshots = trees, list(snapshots.values())
        self._positions = {label: position for position, label in enumerate(snapshots)}
        # A span with no snapshot before it never got as far as the folder.
        self._own, self._others = (
            [(span, self._steps_of(span)) for span in spans if span.before in snapshots] for spans in (own, others)
        )
        self._first = min((steps.start for _, steps in self._own), default=len(snapshots) - 1)
        #: The code before the first of the spans `own`.
        self.outset = self._snapshots[self._first]

    def share(self) -> Share:
        history: dict[str, list[Edit]] = {}
        mixed: set[str] = set()
        for step in self._steps(max((steps.stop for _, steps in self._own), default=0)):
            if step.is_own:
                history.setdefault(step.path, []).append(step.edit)
                mixed.update([step.path] if step.others else ())
        whole = {}
        for path, edits in history.items():
            joined = self._joined(edits)
            mixed.update(() if joined else [path])
            whole[path] = joined or Edit(edits[0].old, edits[-1].new)
        old, new = (self._trees.build({path: edit[side] for path, edit in whole.items()}) for side in (0, 1))
        return Share(old=self._trees.commit(old), new=self._trees.commit(new), mixed=sorted(mixed))

    def undoing(self) -> dict[str, Edit]:
        """What turns the last snapshot into `outset` plus the work that other nodes have done since."""
        present: dict[str, Entry | None] = {}
        wanted: dict[str, Entry | None] = {}
        for path, edit, is_own, others in self._steps(len(self._snapshots) - 1):
            present[path] = edit.new
            wanted.setdefault(path, edit.old)
            if others:
                if is_own or not (kept := self._trees.carry_over(edit, wanted[path])):
                    raise StrettoError(
                        "cannot_merge",
                        f"In {path}, the work to undo cannot be told from that of {listing(sorted(others))}, which "
                        "stays. Nothing was changed. Rewind to a node before both, or leave the code as it is.",
                    )
                wanted[path] = kept.new
        return {path: Edit(present[path], wanted[path]) for path in present if present[path] != wanted[path]}

    def _joined(self, edits: Sequence[Edit]) -> Edit | None:
        """Several edits of a file as one, without what others did between them."""
        forward = self._applied(edits)
        if forward is None and (back := self._applied([Edit(new, old) for old, new in reversed(edits)])):
            return Edit(back.new, back.old)
        return forward

    def _applied(self, edits: Sequence[Edit]) -> Edit | None:
        entry = edits[0].old
        for edit in edits:
            if not (carried := self._trees.carry_over(edit, entry)):
                return None
            entry = carried.new
        return Edit(edits[0].old, entry)

    def _steps_of(self, span: Span) -> range:
        start, last = self._positions[span.before], len(self._snapshots) - 1
        if not span.after or span.after in self._positions:
            return range(start, self._positions.get(span.after, last))
        # It was broken off, so the next snapshot is the first to show what it left.
        later = (n for n in range(start + 1, last) if self._snapshots[n].taken_at // 10**6 + _TICK >= span.ended_at)
        return range(start, next(later, last))

    def _steps(self, stop: int) -> Iterator[_Step]:
        pairs = list(pairwise(self._snapshots[self._first : stop + 1]))
        for position, edits in enumerate(self._trees.edits(pairs), self._first):
            sides = ((True, self._own), (False, self._others))
            covering = [(span, is_own) for is_own, spans in sides for span, steps in spans if position in steps]
            covering = [each for each in covering if each[0].is_alone] or covering
            rules = [glob_matcher(("**",) if span.writes is None else span.writes) for span, _ in covering]
            for path, edit in edits.items():
                makers = [each for each, allows in zip(covering, rules, strict=True) if allows(path)] or covering
                others = {span.node for span, is_own in makers if span.node and not is_own}
                yield _Step(path, edit, any(is_own for _, is_own in makers), others)
