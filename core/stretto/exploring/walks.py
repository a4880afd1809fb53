"""One walk through a pack: the real machine, with a referee that chooses outcomes instead of looking at the world."""

from collections.abc import Collection
from typing import Any

from stretto_hookspecs import EventRow

from ..machine import Machine
from ..packs.catalog import Pack
from ..packs.model import Blueprint
from ..state.nodes import Node
from ..state.project import Project
from ..state.reducers import REDUCERS
from .knowledge import Knowledge

_ROW = EventRow(0, "", 1, 0, "walk", "", "", b"", b"")


class Walk:
    """Every task succeeds and every gate passes where it can, but for the nodes in `stumbles` and `falls`.

    The first fail once, and the second every time. A loop that stumbles goes one round more.
    """

    def __init__(
        self,
        pack: Pack,
        kind: str,
        knowledge: Knowledge,
        stumbles: Collection[Blueprint] = (),
        falls: Collection[Blueprint] = (),
    ) -> None:
        self._project = Project("", lambda _: pack)
        started = dict.fromkeys(("request", "folder", "issue", "base", "pack"), "")
        self._emit(
            "run.started", {**started, "kind": kind, "number": 1, "baselines": {}, "settings": self._project.settings}
        )
        self.run = self._project.runs[_ROW.context]
        self._machine = Machine(self.run, self._emit)
        self._knowledge = knowledge
        self._stumbles, self._falls = set(stumbles), falls
        self._budget = 2000 + 10 * len(self.run.tree.blueprints)
        #: What happened, in words.
        self.steps: list[str] = []
        #: Node → how many steps came before it was first reached.
        self.reached: dict[Blueprint, int] = {}
        self.passed: set[Blueprint] = set()
        #: Node → why its conditions could not hold, the last time that they could not.
        self.reasons: dict[Blueprint, str] = {}
        #: (node, artifact) where the node may have found what it reads; where that was not sure; where it did not.
        self.found: set[tuple[Blueprint, str]] = set()
        self.unsure: dict[tuple[Blueprint, str], None] = {}
        self.lacked: set[tuple[Blueprint, str]] = set()
        #: Artifact → the tasks that have written it.
        self.written: dict[str, dict[Blueprint, None]] = {}

    def _emit(self, type: str, data: dict[str, Any]) -> None:
        REDUCERS[type](self._project, data, _ROW)
        if type == "node.started":
            self._budget -= 1
            self.reached.setdefault(self.run.nodes[data["node"]].blueprint, len(self.steps))

    def go(self) -> "Walk":
        run, machine = self.run, self._machine
        machine.start(run.root)
        machine.drain()
        while run.is_open and self._budget > 0:
            node = next((node for queue in (run.due, *run.ready.values()) for node in queue.values()), None)
            if node is None:
                break
            self._decide(node)
            machine.drain()
        return self

    @property
    def was_cut_short(self) -> bool:
        return self._budget <= 0

    def _is_unlucky(self, blueprint: Blueprint) -> bool:
        stumbles = blueprint in self._stumbles
        self._stumbles.discard(blueprint)
        return stumbles or blueprint in self._falls

    def _has(self, node: Node, name: str) -> bool | None:
        """Whether the artifact exists by now; None if it may or may not."""
        knowledge, blueprint = self._knowledge, node.blueprint
        exists = knowledge.exists(name, blueprint, self.written.get(name, ()))
        (self.lacked if exists is False else self.found).add((blueprint, name))
        if exists is None:
            self.unsure[blueprint, name] = None
        return exists

    def _decide(self, node: Node) -> None:
        machine, blueprint = self._machine, node.blueprint
        if node.phase == "closing":
            machine.close()
            return
        missing = [name for name in self._knowledge.needed_by(blueprint) if self._has(node, name) is False]
        if node.spec.type == "task":
            for name in node.spec.input_artifacts:
                self._has(node, name.partition("[")[0])
            self._do_task(node, node.spec.outputs, bool(missing) or self._is_unlucky(blueprint))
        elif blueprint.each is None:
            self._judge(node)
        elif missing:
            machine.fail(node, "")
        else:
            count = getattr(node.spec, "min_completed", None) or 1
            machine.expand(node, [None] * min(count, 100), [[]] * min(count, 100), {})

    def _do_task(self, node: Node, outputs: list[str], fails: bool) -> None:
        self.steps.append(f"{node.id} fails" if fails else node.id)
        if fails:
            self._machine.fail(node, "")
            return
        for name in outputs:
            self.written.setdefault(name, {})[node.blueprint] = None
        for loop in node.ancestors():
            if loop.spec.type == "loop" and loop.spec.until is None and not loop.loop_done:
                goes_on = loop.blueprint in self._stumbles and loop.round == 0 and loop.spec.max_iterations > 1
                if not goes_on:
                    self._emit("loop.done", {"node": loop.id, "round": loop.round})
        self._machine.complete(node)

    def _judge(self, node: Node) -> None:
        machine, blueprint = self._machine, node.blueprint
        chances = self._knowledge.chances(blueprint.clauses, lambda name: self._has(node, name))
        if chances.cannot_pass is None:
            self.passed.add(blueprint)
        else:
            self.reasons[blueprint] = chances.cannot_pass
        passes = chances.cannot_pass is None and not (chances.can_fail and self._is_unlucky(blueprint))
        self.steps.append(f"{node.id} {'passes' if passes else 'fails'}")
        facts = {"relies": dict.fromkeys(chances.approvals, True), "proofs": []}
        if passes:
            (machine.pass_gate if node.spec.type == "gate" else machine.satisfy)(node, facts)
        else:
            (machine.fail_gate if node.spec.type == "gate" else machine.repeat)(node, "")
