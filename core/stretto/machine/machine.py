"""The state machine: decides how a run's tree moves, and says so in events.

It is pure. What depends on the world (a gate's conditions, an `each`'s items, the last checks) it leaves in a phase
for the evaluator, who answers through the methods here. It never recurses: a node that may have something to do goes on
an agenda, and `_advance` looks at that node's children to see what.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ParamSpec, Protocol

from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import Relies

from ..packs.format import Handler
from .nodes import Node
from .run import Run

P = ParamSpec("P")


class Emit(Protocol):
    def __call__(self, type: Callable[P, object], /, *args: P.args, **data: P.kwargs) -> None: ...


# A tree can go round without ever reaching a task; this bounds what one call spends on that.
_IDLE_RESTARTS = 1000
_IDLE = f"It was restarted {_IDLE_RESTARTS} times without reaching a task."


class Machine:
    def __init__(self, run: Run, emit: Emit) -> None:
        """`emit` must apply each event to `run` before it returns."""
        self.run = run
        self._emit = emit
        self._agenda: list[Node] = []
        self._restarts: Counter[str] | None = None

    def drain(self) -> None:
        """Carry out all that follows from what the machine has been told."""
        while self._agenda:
            node = self._agenda.pop()
            if node.status == "active" and node.phase is None and self.run.nodes.get(node.id) is node:
                self._advance(node)
        for task in self.run.floating:
            if task.status == "active" and not self.blocked_on(task):
                self._reset(task)

    def reconsider(self) -> None:
        """The tree has gained or lost nodes that it had not reached."""
        self._agenda.extend(node for node in self.run.nodes.values() if node.status == "active")

    def blocked_on(self, floating: Node) -> list[Node]:
        return [node for node in self.run.blocked.values() if node.block and node.block.floating == floating.id]

    # Starting and ending

    def start(self, node: Node) -> None:
        """Start a pending node. A reopened container carries on from where its children are."""
        spec = node.spec
        if spec.type == "task":
            if spec.on_demand and node.fresh:
                self._emit(events.NodeSkipped, node=node.id)
                self._ended(node)
                return
            needs_evaluator = spec.action is not None or "${" in (spec.brief or "")
        elif spec.type == "gate":
            needs_evaluator = node.branch is None
        else:
            needs_evaluator = node.blueprint.each is not None and not node.expanded
        self._emit(events.NodeStarted, node=node.id, phase="judging" if needs_evaluator else None)
        if spec.type != "task":
            self._agenda.append(node)
        elif node.is_kept:
            self.complete(node)

    def complete(self, node: Node) -> None:
        if node is self.run.root:
            self._emit(events.NodeWaiting, node=node.id, phase="closing")
        else:
            self._emit(events.NodeCompleted, node=node.id)
            self._ended(node)

    def close(self) -> None:
        """The last checks have passed."""
        self._emit(events.NodeCompleted, node=self.run.root.id)
        self._ended(self.run.root)

    def fail(self, node: Node, error: str) -> None:
        self._cancel_inside(node)
        if not (node.spec.on_failed and self._handle(node, node.spec.on_failed, error, unmet=False)):
            self._emit(events.NodeFailed, node=node.id, error=error)
            self._ended(node)

    def send_back(self, node: Node, note: str) -> None:
        assert node.spec.type == "task" and node.spec.send_back
        if not self._handle(node, node.spec.send_back, note, unmet=False):
            self.fail(node, note)

    def give_up(self, error: str) -> None:
        """Fail the run, whatever its handlers say."""
        self._cancel_inside(self.run.root)
        self._emit(events.NodeFailed, node=self.run.root.id, error=error)
        self._ended(self.run.root)

    def abort(self) -> None:
        root = self.run.root
        was_open = self.run.is_open
        self._cancel_inside(root)
        self._emit(events.NodeCancelled, node=root.id)
        if was_open:
            self._emit(events.RunEnded, status="cancelled")

    def _ended(self, node: Node) -> None:
        if node.parent:
            self._agenda.append(node.parent)
        elif node is self.run.root:
            self._emit(events.RunEnded, status=node.status)

    def _cancel_inside(self, top: Node) -> None:
        for node in reversed(self._stop(top)[1:]):
            self._emit(events.NodeCancelled, node=node.id)

    def _stop(self, top: Node) -> list[Node]:
        """Withdraw the dispatches, effects and questions in `top`. Returns the active nodes there, parents first."""
        active = [top] if top.status == "active" else []
        for node in active:
            self._release(node)
            if node.active_children:
                active.extend(child for child in node.children if child.status == "active")
        return active

    def _release(self, node: Node) -> None:
        if node.request:
            self._emit(events.RequestClosed, request=node.request.id, status="withdrawn", reply=None)
        if node.dispatch:
            self._emit(events.DispatchEnded, dispatch=node.dispatch.id, status="cancelled", withdrawn=True)
        if node.effect:
            self._emit(events.EffectWithdrawn, node=node.id, effect=node.effect.id)

    # Containers

    def _advance(self, node: Node) -> None:
        spec = node.spec
        if spec.type == "parallel":
            self._advance_parallel(node, spec.fail_strategy == "fail-fast", spec.max_concurrency, spec.min_completed)
            return
        if spec.type == "task":
            return
        if spec.type == "sequence":
            # The children that have succeeded are always the first ones.
            more = node.succeeded_children < len(node.children)
            child = node.children[node.succeeded_children] if more else None
        else:
            child = node.chosen_branch() if spec.type == "gate" else node.children[0]
        if child is None or child.succeeded:
            if spec.type != "loop" or node.loop_done:
                self.complete(node)
            elif spec.until is None:
                self.repeat(node, None)
            else:
                self._emit(events.NodeWaiting, node=node.id, phase="judging")
        elif child.status == "pending":
            self.start(child)
        elif child.status != "active":
            self.fail(node, _cause(child))

    def _advance_parallel(self, node: Node, fail_fast: bool, limit: int | None, enough: int | None) -> None:
        if not (fail_fast and node.failed_children):
            if (limit is None or node.active_children < limit) and (child := node.next_startable()):
                self._agenda.append(node)
                self.start(child)
                return
            if node.active_children:
                return
            for child in node.children if node.succeeded_children < len(node.children) else ():
                if child.status == "pending":
                    self._emit(events.NodeSkipped, node=child.id)
            needed = len(node.children) if enough is None else enough
            if node.succeeded_children >= needed or not node.children:
                self.complete(node)
                return
        failed = next((child for child in node.children if child.status == "failed"), None)
        self.fail(node, _cause(failed) if failed else f'Only {node.succeeded_children} of "{node.id}" completed.')

    # The evaluator's answers

    def expand(
        self, node: Node, items: list[Any], needs: list[list[int]], relies: Relies, kept: Sequence[str] = ()
    ) -> None:
        self._emit(events.NodeExpanded, node=node.id, items=items, needs=needs, relies=relies, kept=list(kept) or None)
        self._agenda.append(node)

    def pass_gate(self, gate: Node, relies: Relies, proofs: list[str]) -> None:
        self._release(gate)
        self._emit(events.GateJudged, node=gate.id, passed=True, relies=relies, proofs=proofs)
        self._enter_branch(gate)

    def fail_gate(self, gate: Node, why: str, cause: str | None = None) -> None:
        self._release(gate)
        self._emit(events.GateJudged, node=gate.id, passed=False, why=why, cause=cause)
        handler = gate.blueprint.on_unmet
        if gate.chosen_branch():
            self._enter_branch(gate)
        elif not (handler and self._handle(gate, handler, why, unmet=True)):
            self.fail(gate, why)

    def _enter_branch(self, gate: Node) -> None:
        for child in gate.children:
            if child.blueprint.edge != gate.branch:
                self._emit(events.NodeSkipped, node=child.id)
        self._agenda.append(gate)

    def satisfy(self, loop: Node, relies: Relies, proofs: list[str]) -> None:
        self._release(loop)
        self._emit(events.LoopSatisfied, node=loop.id, relies=relies, proofs=proofs)
        self.complete(loop)

    def repeat(self, loop: Node, why: str | None) -> None:
        """A round has ended without ending the loop."""
        assert loop.spec.type == "loop"
        self._release(loop)
        if loop.round + 1 >= loop.spec.max_iterations:
            self.fail(loop, f'The loop "{loop.id}" used all of its {loop.round + 1} rounds. {why or ""}'.strip())
        elif self._is_idling(loop):
            self.fail(loop, _IDLE)
        else:
            self._emit(events.LoopRepeated, node=loop.id, round=loop.round + 1, why=why)
            self._agenda.append(loop)

    def end_loop_now(self, loop: Node) -> None:
        """Take back a round in which nothing has been done, and complete the loop."""
        self._reset(loop.children[0])
        self._emit(events.NodeSkipped, node=loop.children[0].id)
        self.complete(loop)

    # Going back

    def _handle(self, node: Node, handler: Handler, why: str, unmet: bool) -> bool:
        """Jump, or else block the node and escalate. False if the handler can do neither."""
        target = self._target(node, handler)
        if target.retries < handler.max_retries and not self._is_idling(target):
            is_sent_back = handler is getattr(node.spec, "send_back", None)
            lead = f'"{node.id}" sent the work back to "{target.id}"' if is_sent_back else f'"{node.id}" failed'
            self.redo(target, target.retries + 1, why if unmet else f"{lead}: {why}", amended=is_sent_back)
            return True
        if handler.on_exhausted is None:
            return False
        self._emit(
            events.NodeBlocked, node=node.id, target=target.id, floating=handler.on_exhausted, why=why, unmet=unmet
        )
        floating = self.run.nodes[handler.on_exhausted]
        if floating.status != "active":
            self._reset(floating)
            self.start(floating)
        return True

    def _target(self, node: Node, handler: Handler) -> Node:
        """Where a jump lands: on its `goto`, or further out if the run never reached that."""
        target = inner = self.run.nearest(handler.goto, node)
        while inner.parent:
            if inner.status == "pending" or (inner.status == "skipped" and not inner.succeeded):
                target = inner.parent
            inner = inner.parent
        return target

    def _is_idling(self, node: Node) -> bool:
        self._restarts = self._restarts or Counter()
        self._restarts[node.id] += 1
        return self._restarts[node.id] > _IDLE_RESTARTS

    def redo(self, target: Node, retries: int, why: str, amended: bool = False) -> None:
        """Do `target` again, and all that follows it. If `amended`, all of that is told why, and keeps its items."""
        self._reset(target, retries=retries, why=why, amended=amended)
        self._resume_at(target, why if amended else None)

    def overturn(self, node: Node, why: str) -> None:
        """Undo a gate's or a loop's pass, because what it relied on has changed."""
        if node.spec.type == "loop":
            self._reopen(node)
        else:
            self._reset(node, retries=node.retries, overturned=why)
        self._resume_at(node)

    def _reset(
        self,
        node: Node,
        retries: int | None = None,
        why: str | None = None,
        overturned: str | None = None,
        amended: bool = False,
    ) -> None:
        """Make the node pending again. With `retries`, `why` or `overturned`, it counts as already reached."""
        self._stop(node)
        if not node.fresh or (retries, why, overturned) != (None, None, None):
            self._emit(
                events.NodeReset, node=node.id, retries=retries, why=why, overturned=overturned, amended=amended or None
            )

    def _reopen(self, node: Node) -> None:
        if node.status != "pending" and (node.status != "active" or node.phase):
            self._release(node)
            self._emit(events.NodeReopened, node=node.id)

    def _resume_at(self, node: Node, amendment: str | None = None) -> None:
        """Reset what follows a node that is pending again, reopen its ancestors, and let them start it."""
        waiting = [node]
        while node.parent:
            for follower in list(_followers(node)):
                self._reset(
                    follower,
                    why=None if follower.fresh or follower.is_on_demand else amendment,
                    amended=bool(amendment),
                )
            node = node.parent
            self._reopen(node)
            waiting.append(node)
        self._agenda.extend(reversed(waiting))
        if node.status == "pending":
            self.start(node)

    # A person's decisions

    def retry(self, node: Node, comment: str | None) -> None:
        assert node.block
        advice = f"\nThe person chose to try again, and says: {comment}" if comment else ""
        target, back = self.run.nodes[node.block.target], getattr(node.spec, "send_back", None)
        self.redo(target, 1, node.block.why + advice, amended=bool(back and back.goto == target.spec.id))

    def waive(self, node: Node) -> None:
        if node.spec.type == "gate" and (node.block.unmet if node.block else node.phase == "judging"):
            self._release(node)
            self._emit(events.GateJudged, node=node.id, passed=True, waived=True)
            self._enter_branch(node)
            return
        self._cancel_inside(node)
        if node.phase == "closing":
            self.close()
        elif node is self.run.root:
            self.complete(node)
        else:
            self._emit(events.NodeWaived, node=node.id)
            self._ended(node)

    def retry_run(self) -> None:
        """Restart what failed or was cancelled, and keep what was completed."""
        self._emit(events.RunRetried)
        broken = [self.run.root]
        for node in broken:
            for handler in node.blueprint.handlers():
                self._clear_retries(self._target(node, handler))
            inside = [child for child in node.children if child.status in ("failed", "cancelled")]
            broken.extend(inside)
        for node in reversed(broken):
            if any(child.status == "pending" and not child.fresh for child in node.children):
                self._reopen(node)
                self._unskip(node.children if node.spec.type == "parallel" else ())
            else:
                self._reset(node, 0, node.why if node.spec.type == "gate" else node.error or node.why)
        self.start(self.run.root)

    def _clear_retries(self, node: Node) -> None:
        if node.retries:
            self._emit(events.NodeRetriesCleared, node=node.id)

    def _unskip(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node.status == "skipped" and not node.waived:
                self._reset(node)


def _followers(node: Node) -> Iterator[Node]:
    """The siblings that come after a node and have been reached: later ones, or those that need it."""
    assert node.parent
    if node.parent.spec.type == "sequence":
        siblings = node.parent.children
        for index in range(node.index + 1, len(siblings)):
            if siblings[index].fresh and not siblings[index].is_on_demand:
                return
            yield siblings[index]
    else:
        yield from node.all_dependants()


def _cause(child: Node) -> str:
    return child.error or f'"{child.id}" was {child.status}.'
