"""What each finished step rests on."""

from stretto_hookspecs.summaries import Basis

from ..machine.nodes import Node
from ..machine.run import Run
from ..packs.format import CODE_APPROVED
from . import code
from .conditions import judge_check


def basis_of(run: Run, node: Node) -> Basis | None:
    """The kind of evidence behind a finished task, or a gate or a loop that has passed."""
    if node.granted or node.waived:
        return node.granted or "waived"
    if node.spec.type == "task":
        return None if node.status != "completed" else "verified" if node.spec.action else "reported"
    if not node.blueprint.clauses or not (node.branch == "pass" or (node.spec.type == "loop" and node.succeeded)):
        return None
    judged = [
        revision for key, by_approval in node.relies.items() if by_approval and (revision := run.artifacts[key].current)
    ]
    if any(clause.spec.type == CODE_APPROVED for clause in node.blueprint.leaves()) and (shown := code.current(run)):
        judged.append(shown)
    channels = {revision.channel for revision in judged if revision.verdict == "approved"}
    if channels & {"relayed", "imported"}:
        return "relayed" if "relayed" in channels else "imported"
    # The alternatives of an `any` that failed are no evidence.
    statuses = {
        check.status
        for clause in node.blueprint.leaves()
        if (check := node.checks.get(clause.path))
        and check.provider != CODE_APPROVED
        and not check.evidence.get("reported")
        and judge_check(run, clause, check).state == ("unmet" if clause.negated else "met")
    }
    if statuses - {"ask"}:
        return "verified"
    if channels or statuses:
        return "approved"
    if all(clause.spec.type == CODE_APPROVED for clause in node.blueprint.leaves()):
        return None  # No review was due, and nobody has said anything of the code.
    return "verified" if node.relies and all(run.is_engine_output(key) for key in node.relies) else "reported"
