"""Sorts the attempts at a run's tasks, for a diff of one node or for putting the code back."""

from collections.abc import Collection

from stretto_hookspecs import Span, StrettoError

from ..machine.nodes import Node
from ..machine.run import Run


def inside(run: Run, node: Node) -> list[str]:
    return [id for id, attempt in run.attempts.items() if node.id in attempt.lineage and not attempt.is_undone]


def reset_with(run: Run, target: Node) -> list[str]:
    """Those of the nodes that a rewind resets. A loop around the target keeps its earlier rounds."""
    reset, rounds, node = {target.id}, {}, target
    while node.parent:
        # Also those that an earlier jump has reset already, since their work is still there.
        is_in_sequence = node.parent.spec.type == "sequence"
        followers = node.parent.children[node.index + 1 :] if is_in_sequence else node.all_dependants()
        reset.update(follower.id for follower in followers)
        node = node.parent
        if node.spec.type == "loop":
            rounds[node.id] = node.round
    return [
        id
        for id, attempt in run.attempts.items()
        if not (attempt.is_undone or reset.isdisjoint(attempt.lineage))
        and all(attempt.lineage.get(loop, round) == round for loop, round in rounds.items())
    ]


def spans(run: Run, own: Collection[str]) -> tuple[list[Span], list[Span]]:
    """Of those attempts, and of the others."""
    if run.folder and not run.takes_snapshots:
        raise StrettoError(
            "no_snapshot",
            f'The tasks of {run.id} have no snapshots, since no role of its pack has "writes" and no gate checks the '
            "source. Add either for the next run.",
        )
    found: tuple[list[Span], list[Span]] = ([], [])
    chosen = set(own)
    for id, each in run.attempts.items():
        node = None if each.is_undone else each.node
        found[id not in chosen].append(
            Span(
                node=node,
                before=each.before,
                after=each.after,
                ended_at=each.ended_at,
                is_alone=each.is_alone,
                writes=each.writes,
            )
        )
    return found


def last_snapshots(run: Run) -> list[str]:
    if run.is_open or run.folder is None:
        return [""]
    # A snapshot can fail, and an attempt that was broken off has none.
    ended = sorted((attempt for attempt in run.attempts.values() if attempt.after), key=lambda each: each.ended_at)
    return list(dict.fromkeys([run.last_snapshot, *(attempt.after for attempt in reversed(ended)), "start"]))
