"""Chooses the outcomes that another tool's run had, as the machine comes to each node."""

from stretto_hookspecs import PackView, PlayedNode, RecordedPlay, listing

from .history import ImportedArtifact, ImportedDispatch, ImportedNode, ImportedRun, milliseconds

_HAD_FAILED = "It had failed before the run was imported."


class Replay:
    def __init__(self, play: RecordedPlay, pack: PackView, given: ImportedRun) -> None:
        self._play, self._specs, self._given = play, pack.workflow.artifacts, given
        #: A sentence for each thing that could not be kept as it was.
        self.notes: list[str] = []
        self._stepped: set[PlayedNode] = set()
        self._passed_over: list[str] = []
        self._written: set[str] = set()
        self._dispatched: list[str] = []

    def run(self) -> None:
        play, given = self._play, self._given
        for artifact in given.artifacts:
            self._add_artifact(artifact)
        play.start()
        self._advance()
        if given.status == "active":
            play.settle()
            self._end_escalations()
        elif self._is_open:
            play.end(given.status, given.error or _HAD_FAILED)
        self._note_differences()
        newest = {dispatch.node_id: dispatch for dispatch in given.dispatches if dispatch.is_open}
        for dispatch in given.dispatches:
            self._add_dispatch(dispatch, newest.get(dispatch.node_id) is dispatch)

    def ready(self) -> list[str]:
        """The tasks that wait for an agent, and then those that have one."""
        return [node.id for node in self._play.waiting() if node.phase is None] + self._dispatched

    @property
    def _is_open(self) -> bool:
        return self._play.root.status == "active"

    def _note_differences(self) -> None:
        nodes, given = self._play.nodes, self._given.nodes
        ahead = {id for id, node in nodes.items() if node.status == "pending" and not _is_floating(node)}
        found = {
            "The workflow no longer has these nodes": [id for id in given if id not in nodes],
            "It had gone on without these, so they are recorded as waived": self._passed_over,
            "These come after a step that is not done, so they will be done again": [
                id for id, node in given.items() if node.done and id in ahead and self._is_open
            ],
        }
        self.notes += [f"{what}: {listing(ids)}." for what, ids in found.items() if ids]

    def _add_artifact(self, given: ImportedArtifact) -> None:
        spec = self._specs.get(given.id)
        if spec is None or spec.unmanaged:
            self.notes.append(f'"{given.id}" was left out: the workflow does not keep such an artifact.')
            return
        if faults := self._play.add_artifact(given.id, given.content, given.steps, given.verdict, given.comment):
            self.notes.append(f'"{given.id}" was kept, though it would be refused now: {faults}.')
        if given.content is not None:
            self._written.add(given.id)

    def _advance(self) -> None:
        """Take each step that had been taken, as the machine comes to it. None is offered twice, so no jump repeats."""
        while active := [node for node in self._active() if node not in self._stepped]:
            # Failures come last, since one may cancel what was done beside it.
            sound = [node for node in active if node.blueprint.spec.type != "task" or self._was(node).error is None]
            for node in sound or active[:1]:
                if node.status == "active":  # The step before may have ended what holds it.
                    self._stepped.add(node)
                    self._step(node)

    def _active(self) -> list[PlayedNode]:
        nodes = [self._play.root] if self._is_open else []
        for node in nodes:
            nodes.extend(child for child in node.children if child.status == "active")
        return nodes

    def _was(self, node: PlayedNode) -> ImportedNode:
        return self._given.nodes.get(node.id) or ImportedNode()

    def _step(self, node: PlayedNode) -> None:
        play, spec, was = self._play, node.blueprint.spec, self._was(node)
        is_over = self._given.status == "completed" or any(
            outer.blueprint.spec.type == "loop" and self._was(outer).done for outer in node.ancestors()
        )
        is_taken = was.done if spec.type == "task" else spec.type == "gate" and _has_branch(node, was.branch)
        round = min(was.round, spec.max_iterations - 1) if spec.type == "loop" else None
        is_last = spec.type == "loop" and (is_over or was.done or was.last_round)
        if is_taken or was.retries or round or is_last:
            play.mark(node.id, taken=is_taken, retries=was.retries, round=round, last=is_last)
        if is_taken and spec.type == "task":
            play.decide(node.id, True)
        elif is_taken and was.branch == "fail":
            play.decide(node.id, False, why=_HAD_FAILED)
        elif is_taken:
            play.decide(node.id, True, relies=self._relied_on(node))
        elif is_over and node.blueprint.each is not None:
            play.decide(node.id, True, items=0)
        elif is_over and spec.type in ("task", "gate"):
            self._passed_over.append(node.id)
            play.waive(node.id)
        elif spec.type == "task" and was.error is not None:
            play.decide(node.id, False, why=was.error or _HAD_FAILED)

    def _relied_on(self, gate: PlayedNode) -> dict[str, bool]:
        relies, reasons = self._play.evaluate(gate.id)
        if relies is not None:
            return dict(relies)
        specs = (clause.spec for clause in gate.blueprint.clauses)
        tests = [spec for spec in specs if spec.type in ("artifact_exists", "artifact_approved")]
        # The files of unmanaged artifacts are not in their places yet.
        if self._given.status == "active" and not any(self._specs[test.artifact].unmanaged for test in tests):
            self.notes.append(f'The gate "{gate.id}" had passed, and stays passed. Now: {" ".join(reasons)}')
        # What it passed as approved has been written again, so the run must not complete without a new verdict.
        approved = (test.artifact for test in tests if test.type == "artifact_approved")
        return {key: True for key in approved if key in self._written}

    def _end_escalations(self) -> None:
        for task in list(filter(_is_floating, self._play.nodes.values())):
            if task.status == "active" and self._was(task).done:
                self._step(task)
        self._play.settle()

    def _add_dispatch(self, given: ImportedDispatch, is_newest: bool) -> None:
        play, node = self._play, given.node_id
        if node and is_newest and (id := play.open_dispatch(node, given.role, given.brief, given.status == "running")):
            self._dispatched.append(node)
            if id != given.id:
                self.notes.append(f"The open {given.id} is now {id}.")
        else:
            if given.is_open:
                self.notes.append(f"{given.id} was open, but its task is not waiting for it, so it is closed.")
            id = play.add_dispatch(
                node=node,
                role=given.role,
                brief=given.brief,
                status="cancelled" if given.is_open else given.status,
                note="It was closed when the run was imported." if given.is_open else given.note,
                was=given.id,
                at=milliseconds(given.created_at),
            )
        if session := given.session:
            play.link_session(id, session.agent_session_id, session.agent_type, session.label)


def _is_floating(node: PlayedNode) -> bool:
    return node.blueprint.edge == "floatingNodes"


def _has_branch(gate: PlayedNode, branch: str | None) -> bool:
    return branch == "pass" or any(child.blueprint.edge == branch for child in gate.children)
