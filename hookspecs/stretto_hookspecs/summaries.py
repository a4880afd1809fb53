"""A node, as the results of operations list it."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

#: The engine ran it; a person approved it; an agent passed on a verdict; an agent said so; it came from another tool.
Basis = Literal["verified", "approved", "relayed", "reported", "imported", "waived"]
#: Whether the last passing check ran on the code as it is now; none passed; or the code cannot be read.
Freshness = Literal["current", "stale", "unchecked", "unknown"]
NodeStatus = Literal["pending", "active", "completed", "failed", "cancelled", "skipped"]


class NodeEntry(TypedDict):
    id: str
    type: Literal["task", "sequence", "parallel", "gate", "loop"]
    status: NodeStatus
    depth: int
    role: NotRequired[str]
    action: NotRequired[str]
    floating: NotRequired[bool]
    retryCount: NotRequired[int]
    #: From 0.
    round: NotRequired[int]
    maxIterations: NotRequired[int]
    branch: NotRequired[str]
    dispatchId: NotRequired[str]
    blocked: NotRequired[bool]
    #: A person can free it now, with run_decide.
    needsDecision: NotRequired[bool]
    waived: NotRequired[bool]
    #: What it rests on, once it is done.
    basis: NotRequired[Basis]
    #: Why it failed, is blocked or waits.
    note: NotRequired[str]
    #: For a gate: why it last did not pass, in brief; and that it waits for a review.
    cause: NotRequired[str]
    awaitsReview: NotRequired[bool]
