"""One walk through a pack. It chooses each outcome, and the real machine does the rest."""

from collections.abc import Collection

from stretto_hookspecs import PackNode, PlayedNode

from .knowledge import Knowledge, base_id

_MOST_ITEMS = 100


class Walk:
    """Every task succeeds and every gate passes where it can, but for the nodes in `stumbles` and `falls`.

    The first fail once, and the second every time. A loop that stumbles goes one round more.
    """

    def __init__(
        self, knowledge: Knowledge, stumbles: Collection[PackNode] = (), falls: Collection[PackNode] = ()
    ) -> None:
        self.play = knowledge.pack.play("iteration" if knowledge.tree.root.edge == "root" else "patch", self._on_start)
        self._knowledge = knowledge
        self._stumbles, self._falls = set(stumbles), falls
        self._budget = 2000 + 10 * len(knowledge.tree.blueprints)
        #: What happened, in words.
        self.steps: list[str] = []
        #: Node → how many steps came before it was first reached.
        self.reached: dict[PackNode, int] = {}
        self.passed: set[PackNode] = set()
        #: Node → why its conditions could not hold, the last time that they could not.
        self.reasons: dict[PackNode, str] = {}
        #: (node, artifact) where the node may have found what it reads; where that was not sure; where it did not.
        self.found: set[tuple[PackNode, str]] = set()
        self.unsure: dict[tuple[PackNode, str], None] = {}
        self.lacked: set[tuple[PackNode, str]] = set()
        #: Artifact → the tasks that have written it.
        self.written: dict[str, dict[PackNode, None]] = {}

    def _on_start(self, node: PlayedNode) -> None:
        self._budget -= 1
        self.reached.setdefault(node.blueprint, len(self.steps))

    def go(self) -> "Walk":
        self.play.start()
        while self._budget > 0 and (node := next(self.play.waiting(), None)):
            self._decide(node)
        return self

    @property
    def was_cut_short(self) -> bool:
        return self._budget <= 0

    def _is_unlucky(self, blueprint: PackNode) -> bool:
        stumbles = blueprint in self._stumbles
        self._stumbles.discard(blueprint)
        return stumbles or blueprint in self._falls

    def _has(self, node: PlayedNode, name: str) -> bool | None:
        """Whether the artifact exists by now; None if it may or may not."""
        knowledge, blueprint = self._knowledge, node.blueprint
        exists = knowledge.exists(name, blueprint, self.written.get(name, ()))
        (self.lacked if exists is False else self.found).add((blueprint, name))
        if exists is None:
            self.unsure[blueprint, name] = None
        return exists

    def _decide(self, node: PlayedNode) -> None:
        blueprint = node.blueprint
        if node.phase == "closing":
            self.play.decide(node.id, True)
            return
        missing = [name for name in self._knowledge.needed_by(blueprint) if self._has(node, name) is False]
        if blueprint.spec.type == "task":
            for name in blueprint.spec.input_artifacts:
                self._has(node, base_id(name))
            self._do_task(node, fails=bool(missing) or self._is_unlucky(blueprint))
        elif blueprint.each is None:
            self._judge(node)
        else:
            count = getattr(blueprint.spec, "min_completed", None) or 1
            self.play.decide(node.id, not missing, items=min(count, _MOST_ITEMS))

    def _do_task(self, node: PlayedNode, fails: bool) -> None:
        self.steps.append(f"{node.id} fails" if fails else node.id)
        if not fails:
            for name in node.blueprint.spec.outputs:
                self.written.setdefault(name, {})[node.blueprint] = None
            self._end_loops_around(node)
        self.play.decide(node.id, not fails)

    def _end_loops_around(self, task: PlayedNode) -> None:
        """A loop without `until` goes on until one of its tasks says that it is done."""
        for loop in task.ancestors():
            spec = loop.blueprint.spec
            if spec.type == "loop" and spec.until is None and not loop.loop_done:
                goes_on = loop.blueprint in self._stumbles and loop.round == 0 and spec.max_iterations > 1
                if not goes_on:
                    self.play.end_loop(loop.id)

    def _judge(self, node: PlayedNode) -> None:
        blueprint = node.blueprint
        chances = self._knowledge.chances(blueprint.clauses, lambda name: self._has(node, name))
        if chances.cannot_pass is None:
            self.passed.add(blueprint)
        else:
            self.reasons[blueprint] = chances.cannot_pass
        passes = chances.cannot_pass is None and not (chances.can_fail and self._is_unlucky(blueprint))
        self.steps.append(f"{node.id} {'passes' if passes else 'fails'}")
        self.play.decide(node.id, passes, relies=dict.fromkeys(chances.approvals, True))
