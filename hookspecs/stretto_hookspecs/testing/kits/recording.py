"""A real run in which much happens, for vetoes and observers."""

from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

from ... import Action, ActionRequest, ActionResult, Event, OperationRequest, hookimpl
from ..sandbox import PERSON, PROJECT
from .base import PATIENCE_SECONDS, Stage

_APPROVED = [{"type": "artifact_approved", "artifact": "note"}]
_STEPS = [
    {
        "type": "task",
        "id": "write",
        "role": "writer",
        "outputs": ["note"],
        "onFailed": {"goto": "write", "maxRetries": 1},
    },
    {"type": "gate", "id": "review", "conditions": _APPROVED, "fail": {"goto": "write", "maxRetries": 3}},
    {"type": "task", "id": "publish", "action": "stand_in"},
]


class _StandInAction(Action):
    name = "stand_in"

    def run(self, request: ActionRequest) -> ActionResult:
        return ActionResult()


class Recording:
    def __init__(self, stage: Stage) -> None:
        #: The calls so far.
        self.requests: list[OperationRequest] = []
        self.engine = stage.engine(self, installed=[])
        self._stage = stage

    def events(self) -> Iterator[Event]:
        """Play it. The run rests while each step's events are given, so that the engine shows what they tell of."""
        heard: SimpleQueue[Event] = SimpleQueue()
        self.engine.subscribe(heard.put)
        count = 0
        for _ in self._steps():
            head = self.engine.call("event_list", {"project_name": PROJECT, "limit": 0})["head"]
            for _ in range(count, head):
                yield heard.get(timeout=PATIENCE_SECONDS)
            count = head

    def _steps(self) -> Iterator[object]:
        """A failure, a question, a rejection, an approval and an action; then a second run, which is aborted."""

        def call(operation: str, **arguments: Any) -> Any:
            return self.engine.call(operation, {"project_name": PROJECT, **arguments}, caller=PERSON)

        project = self._stage.start(self.engine, {"type": "sequence", "children": _STEPS})
        yield project
        yield project.report(project.dispatch("writer")["dispatchId"], "failed", "The pen is dry.")
        for is_approved in (False, True):
            dispatch = project.dispatch("writer")["dispatchId"]
            yield dispatch
            if not is_approved:
                asked = {"project_name": PROJECT, "dispatch_id": dispatch, "question": "How long?"}
                yield self.engine.call("dispatch_report", asked)
                [question] = project.requests()
                yield project.answer(question["id"], "Short.", by=PERSON.name)
            yield project.write("note", "A short note." if is_approved else "A note.")
            yield project.report(dispatch)
            call("artifact_approve", artifact_id="note", approved=is_approved, comment="As I see it.")
            yield project.status(wait=PATIENCE_SECONDS)
        yield self.engine.call("project_status")
        yield project.create_issue("A typo")
        yield project.start("Write another.")
        yield project.pause(by=PERSON.name)
        yield project.resume(by=PERSON.name)
        yield call("run_abort")

    @hookimpl
    def stretto_actions(self) -> list[Action]:
        return [_StandInAction()]

    @hookimpl
    def stretto_before_operation(self, request: OperationRequest) -> None:
        self.requests.append(request)
