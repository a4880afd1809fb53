"""The contracts of vetoes and observers. Their `provider` is the hook's function."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, ClassVar

import pytest

from ... import Caller, Event, OperationRequest, StrettoError, hookimpl
from ..sandbox import PERSON, PROJECT
from .base import PATIENCE_SECONDS, Contract, Stage, needs

Hook = Callable[..., object]


class _Recording:
    """The calls and the events of a real run, from the project's registration to the run's end."""

    def __init__(self, stage: Stage) -> None:
        self.requests: list[OperationRequest] = []
        self.engine = stage.engine(self, installed=False)
        heard: SimpleQueue[Event] = SimpleQueue()
        self.engine.subscribe(heard.put)
        project = stage.start(self.engine)
        dispatch = project.dispatch("writer")["dispatchId"]
        project.write("note", "A note.")
        project.report(dispatch)
        self.engine.call("project_status")
        count = self.engine.call("event_list", {"project_name": PROJECT, "limit": 0})["head"]
        self.events = [heard.get(timeout=PATIENCE_SECONDS) for _ in range(count)]

    @hookimpl
    def stretto_before_operation(self, request: OperationRequest) -> None:
        self.requests.append(request)


class VetoContract(Contract):
    """A veto answers every call with None or a reason. Anything else, and any crash, would refuse the call."""

    hook = "stretto_before_operation"
    #: A call that it lets through, and one that it refuses.
    allowed: ClassVar[OperationRequest | None] = None
    refused: ClassVar[OperationRequest | None] = None

    def test_it_answers_each_call_of_a_run_from_any_caller(self, provider: Hook, stage: Stage) -> None:
        for request in _Recording(stage).requests:
            for caller in (Caller(), PERSON, Caller.worker(PROJECT, "dispatch-1")):
                _reason(provider, replace(request, caller=caller))

    def test_it_answers_an_operation_that_it_does_not_know(self, provider: Hook) -> None:
        _reason(provider, OperationRequest("of_another_plugin", {}, Caller()))

    @needs("allowed")
    def test_it_allows_the_sample(self, provider: Hook) -> None:
        assert self.allowed and _reason(provider, self.allowed) is None

    @needs("refused")
    def test_it_refuses_the_sample(self, provider: Hook) -> None:
        assert self.refused and _reason(provider, self.refused) is not None


class ObserverContract(Contract):
    """An observer takes every event, also of types and with keys that it does not know."""

    hook = "stretto_on_event"

    @pytest.mark.parametrize("extra", [{}, {"addedLater": [None]}], ids=["as they are", "with unknown keys"])
    def test_it_hears_a_whole_run(self, provider: Hook, stage: Stage, extra: dict[str, Any]) -> None:
        recording = _Recording(stage)
        for event in recording.events:
            _call(provider, event=replace(event, data={**event.data, **extra}), host=recording.engine)

    def test_it_tolerates_an_unknown_type(self, provider: Hook, stage: Stage) -> None:
        recording = _Recording(stage)
        for context in (None, recording.events[-1].context):
            event = replace(recording.events[-1], type="added.later", context=context, data={})
            _call(provider, event=event, host=recording.engine)


def _call(hook: Hook, **offered: object) -> object:
    """As pluggy does, pass only the arguments that it asks for."""
    assert not inspect.iscoroutinefunction(hook), "Hooks are never awaited."
    return hook(*(offered[name] for name in inspect.signature(hook).parameters if name in offered))


def _reason(veto: Hook, request: OperationRequest) -> object:
    given = deepcopy(request)
    try:
        reason = _call(veto, request=given)
    except StrettoError as refusal:
        reason = refusal.message
    assert reason is None or (isinstance(reason, str) and reason.strip()), f"{reason!r} would refuse {request}."
    assert given == request, "It changed the call's arguments."
    return reason
