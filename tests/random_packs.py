"""A Hypothesis strategy for valid packs that use every kind of node."""

from hypothesis import strategies as st

from support import approved, each, exists, field, gate, goto, loop, par, seq, task

ARTIFACTS = {
    "spec": {"format": "json", "review": True},
    "plan": {"format": "json"},
    "notes": {"format": "json"},
}
CONDITIONS = [
    approved("spec"),
    exists("notes"),
    field("notes", "ok", "eq", True),
    {"type": "any", "conditions": [approved("spec"), field("plan", "ok", "eq", True)]},
    {"type": "not", "condition": field("plan", "ok", "eq", False)},
]


class _Grower:
    def __init__(self, draw):
        self.draw = draw
        self.count = 0

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def some(self, choices, most):
        return self.draw(st.lists(st.sampled_from(choices), max_size=most, unique_by=str)) if choices else []

    def handler(self, targets):
        return goto(self.pick(*targets), self.pick(0, 1, 2), self.pick(None, "help"))

    def node(self, depth, targets, in_each=False):
        """A node, and the ids in it to which a later node may jump. `targets` are those to which it may."""
        self.count += 1
        id = f"n{self.count}"
        targets = [id, *targets]
        kind = self.pick("task", "task", "seq", "par", "gate", "gate", "loop", "each") if depth else "task"
        keys = {"onFailed": self.handler(targets)} if self.pick(False, False, True) else {}
        inside = []

        def child(extra=()):
            node, ids = self.node(depth - 1, [*extra, *targets], in_each)
            inside.extend(ids)
            return node

        if kind == "task":
            outputs = [] if in_each else self.some(list(ARTIFACTS), 2)
            made = task(id, outputs=outputs, inputArtifacts=self.some(list(ARTIFACTS), 1), **keys)
        elif kind == "seq":
            made = seq(*(child(list(inside)) for _ in range(self.pick(2, 3, 0))), id=id, **keys)
        elif kind == "par":
            children = []
            for _ in range(self.pick(2, 3)):
                needs = self.some([sibling["id"] for sibling in children], 1)
                children.append({**child(needs), "needs": needs})
            strategy = self.pick("wait-all", "fail-fast")
            keys |= self.pick({}, {"maxConcurrency": 1}, {"minCompleted": 1} if strategy == "wait-all" else {})
            made = par(*children, id=id, strategy=strategy, **keys)
        elif kind == "gate":
            otherwise = self.handler(targets) if self.pick(True, True, False) else child()
            made = gate(self.some(CONDITIONS, 2), self.pick(True, False) and child(), otherwise, id=id, **keys)
        elif kind == "loop":
            self.count += 1
            first = f"n{self.count}"
            body = seq(first, self.node(depth - 1, [first, *targets], in_each)[0], id=f"{id}-body")
            made = loop(self.pick(1, 2, 3), body, id=id, **keys, **self.pick({}, {"until": [self.pick(*CONDITIONS)]}))
        else:
            body = self.node(depth - 1, targets, in_each=True)[0]
            made = each("plan.items", body, id=id, kind=self.pick("parallel", "sequence"), **keys)
        return made, [id, *inside]


@st.composite
def trees(draw):
    grower, children, earlier = _Grower(draw), [task("first", outputs=["spec", "plan"])], ["first", "main"]
    for _ in range(grower.pick(1, 2, 3)):
        node, ids = grower.node(3, earlier)
        children.append(node)
        earlier = [*earlier, *ids]
    return seq(*children)
