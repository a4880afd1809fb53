"""Coordination patterns: node types that expand into the five core kinds when a pack is loaded."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, Literal

from .records import record
from .work import ActionResult, Work


def _key(type: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": type, "description": description, **more}


_TEXT = {"type": "string"}
_TIMEOUT = _key("number", "Seconds that a member has.", exclusiveMinimum=0)
_MEMBER = {
    "type": ["string", "object"],
    "properties": {
        **dict.fromkeys(("id", "role", "action", "brief"), _TEXT),
        "with": {"type": "object"},
        "weight": {"type": "number", "exclusiveMinimum": 0},
        "timeout": _TIMEOUT,
    },
    "additionalProperties": False,
}
_TEAM_KEYS: Mapping[str, Any] = {
    "members": _key("array", "Roles, or objects with `role` or `action`. Give this or `capability`.", items=_MEMBER),
    "capability": _key("string", "Selects every role that has this capability, by priority."),
    "brief": _key("string", "What the team is to do. Every member is told it."),
    "inputArtifacts": _key("array", "Artifacts that every member is given.", items=_TEXT),
    "outputs": _key(
        "array", "The artifact for the result. Default: the node's id.", items=_TEXT, minItems=1, maxItems=1
    ),
    "format": _key("string", "Of what each member writes.", enum=["md", "json"], default="md"),
    "requiresAll": _key("boolean", "One failure fails the team. False goes with `minCompleted`.", default=True),
    "minCompleted": _key("integer", "How many members must succeed.", minimum=1),
    "maxConcurrency": _key("integer", "How many members work at once.", minimum=1),
    "timeout": _TIMEOUT,
    "retries": _key("integer", "How often a failed member is tried again.", minimum=0, default=0),
}


@record
class Member:
    #: Unique in its team.
    id: str
    #: Its own keys of a task: `role`, or `action` and `with`, and perhaps `brief` and `timeout`.
    task: Mapping[str, Any]
    weight: float = 1


@record
class Expansion:
    """What stands in a pattern's place, in the pack format. The top node takes the pattern node's id."""

    node: Mapping[str, Any]
    #: What it adds to the pack. Where the pack has declared the team's result, that declaration stands.
    artifacts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    schemas: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@record
class PatternRequest:
    """A pattern's node as the pack wrote it, with helpers that build the nodes to stand for it."""

    pattern: str
    node_id: str
    #: The node's own keys, which fit `Pattern.keys`. References are not filled in.
    params: Mapping[str, Any]
    #: Role → its front matter.
    roles: Mapping[str, Mapping[str, Any]]
    #: The artifacts that the pack declares.
    artifacts: Mapping[str, Mapping[str, Any]]

    @property
    def result(self) -> str:
        """The artifact that holds the team's result: the one in `outputs`, or else one named after the node."""
        return str(self.params.get("outputs", [self.name()])[0])

    def name(self, *parts: str) -> str:
        """An id for a node or an artifact inside this pattern."""
        return re.sub(r"[.:]", "-", "-".join([self.node_id, *parts]))

    def task(self, member: Member, brief: str = "", inputs: Sequence[str] = ()) -> dict[str, Any]:
        """A member's task, with the team's brief, inputs, timeout and retries. Its output has the task's own id."""
        id = self.name(member.id)
        task = {"type": "task", "id": id, "timeout": self.params.get("timeout"), **member.task, "outputs": [id]}
        task["inputArtifacts"] = [*self.params.get("inputArtifacts", ()), *inputs]
        if "role" in task:
            task["brief"] = "\n\n".join(filter(None, (self.params.get("brief"), member.task.get("brief"), brief)))
        if retries := self.params.get("retries"):
            task["onFailed"] = {"goto": id, "maxRetries": retries}
        return {key: value for key, value in task.items() if value not in (None, "", [])}

    def together(self, **content: Any) -> dict[str, Any]:
        """A parallel of `children`, or of `each` and `body`, that fails as `requiresAll` and `minCompleted` say."""
        enough = self.params.get("minCompleted")
        if self.params.get("requiresAll", enough is None) != (enough is None):
            raise ValueError('"requiresAll": false goes with "minCompleted", the number of members that must succeed')
        limits = {key: self.params[key] for key in ("minCompleted", "maxConcurrency") if key in self.params}
        strategy = "fail-fast" if enough is None else "wait-all"
        return {"type": "parallel", "id": self.name("members"), "failStrategy": strategy, **limits, **content}

    def aggregation(
        self,
        step: str = "result",
        *,
        over: str | None = None,
        members: Sequence[Member] = (),
        output: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """A task in which the engine calls `Pattern.aggregate` on the tasks in the node `over`, and saves `output`."""
        given = {
            "pattern": self.pattern,
            "step": step,
            "over": over,
            "members": {self.name(member.id): [member.id, member.weight] for member in members},
            "params": dict(params or {}),
        }
        saved = [output or self.result]
        return {"type": "task", "id": self.name(step), "action": "pattern.aggregate", "with": given, "outputs": saved}


@record
class MemberResult:
    #: The member's id, or the task's where it is no listed member's.
    member: str
    node_id: str
    #: "skipped" never ran, or was waived.
    status: Literal["completed", "failed", "timeout", "cancelled", "skipped"]
    #: What it wrote, if it completed: text, or the value of a JSON artifact.
    output: Any = None
    error: str | None = None
    seconds: float | None = None
    weight: float = 1
    #: In the body of an `each`.
    item: Any = None


@record
class AggregateRequest:
    step: str
    #: What `PatternRequest.aggregation` was given, with references filled in.
    params: Mapping[str, Any]
    #: In member order.
    results: Sequence[MemberResult]
    #: What the output holds now, perhaps from an earlier round or attempt; None if nothing.
    previous: Any
    output_format: str
    #: Of the nearest enclosing loop, from 0.
    round: int | None
    work: Work


class Pattern(ABC):
    """A node type. A ValueError from `select` or `dispatch` is reported as a fault of the pack."""

    name: str
    description: str = ""
    #: Key of its node → the JSON Schema of its value. Add to `Pattern.keys`, which the helpers read.
    keys: Mapping[str, Any] = _TEAM_KEYS
    required: Sequence[str] = ()

    def select(self, request: PatternRequest) -> Sequence[Member]:
        """By default the listed `members`, or else the roles that have the `capability`, by priority."""
        listed, wanted = request.params.get("members"), request.params.get("capability")
        if (listed is None) == (wanted is None):
            raise ValueError('give either "members" or "capability"')
        if listed is None:
            able = (id for id, role in request.roles.items() if any(c["id"] == wanted for c in role["capabilities"]))
            listed = sorted(able, key=lambda id: -request.roles[id]["priority"])
        members, seen = [], Counter[str]()
        for entry in listed:
            task: dict[str, Any] = {"role": entry} if isinstance(entry, str) else dict(entry)
            id = task.pop("id", None) or task.get("role") or task.get("action") or "member"
            seen[id] += 1
            members.append(
                Member(id=f"{id}-{seen[id]}" if seen[id] > 1 else id, weight=task.pop("weight", 1), task=task)
            )
        return members

    def dispatch(self, request: PatternRequest, members: Sequence[Member]) -> Expansion:
        """By default all at once, then `aggregate`, whose `params` are the keys that the pattern has added."""
        team = request.together(children=[request.task(member) for member in members])
        own = {key: value for key, value in request.params.items() if key not in _TEAM_KEYS}
        steps = [team, request.aggregation(over=team["id"], members=members, params=own)]
        artifacts = {request.name(member.id): {"format": request.params.get("format", "md")} for member in members}
        return Expansion(
            node={"type": "sequence", "children": steps}, artifacts={**artifacts, request.result: {"format": "json"}}
        )

    @abstractmethod
    def aggregate(self, request: AggregateRequest) -> ActionResult:
        """Make one output of the members' results. Like an action, it may be repeated."""
