"""The contracts of actions and conditions, and what they share with adapters."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, ClassVar, TypeVar, get_args

import pytest

from ... import (
    Action,
    ActionRequest,
    ActionResult,
    AgentResult,
    Condition,
    ConditionRequest,
    ConditionResult,
    WorkProvider,
    WorkRequest,
)
from ..sandbox import files_in
from .base import ODD_VALUES, NamedContract, Stage, assert_texts, in_background, needs, outcome_of
from .requests import Trouble, TroubledWork, capture_action_request

Request = TypeVar("Request", bound=WorkRequest)
Result = TypeVar("Result", ActionResult, ConditionResult, AgentResult)


def usable(result: object, kind: type[Result]) -> Result:
    """The result, if the engine could record it."""
    assert isinstance(result, kind)
    assert result.status in get_args(kind.__annotations__["status"])
    json.dumps([getattr(result, "output", None), dict(getattr(result, "evidence", {}))], allow_nan=False)
    if result.status not in ("completed", "met"):
        assert result.message.strip(), f'It said "{result.status}" and gave no `message` to say why.'
    return result


class WorkContract(NamedContract):
    #: Keys as a pack would give them, with which the work succeeds.
    params: ClassVar[Mapping[str, Any] | None] = None

    def test_odd_keys_are_faults_and_never_a_crash(self, provider: WorkProvider) -> None:
        assert_texts(provider.keys or (), "`keys`")
        sample = dict(self.params or {})
        for params in ({}, *({**sample, key: value} for key in provider.keys or sample for value in ODD_VALUES)):
            assert_texts(provider.faults(params), f"What `faults({params})` returns")

    @needs("params")
    def test_it_accepts_the_sample(self, provider: WorkProvider) -> None:
        assert self.params is not None
        assert provider.keys is None or set(self.params) <= set(provider.keys)
        assert list(provider.faults(self.params)) == []
        assert_texts(provider.needed_commands(self.params), "What `needed_commands` returns")

    def _suffer(self, trouble: Trouble, request: Request, perform: Callable[[Request], Result]) -> Result:
        """What comes of the work when its programs go wrong. The test is skipped if it runs none."""
        work = TroubledWork(request.work, trouble)
        doing = in_background(lambda: perform(replace(request, work=work)))
        try:
            result = outcome_of(doing, "It did not return. Long work must heed `request.work.cancelled()`.")
        except Exception:
            if self.params is None and doing.done() and not work.programs:
                pytest.skip("It cannot work without sample `params`.")
            raise
        if not work.programs:
            pytest.skip("It ran no program." if self.params is not None else "It ran no program without `params`.")
        return result


class ActionContract(WorkContract):
    """An action gives a result that can be recorded, bears repeating, and claims no work that was not done."""

    hook = "stretto_actions"
    #: The format of the task's output, for an action that gives one.
    output_format: ClassVar[str | None] = None

    @pytest.fixture
    def work_request(self, stage: Stage) -> ActionRequest:
        return replace(capture_action_request(stage), params=self.params or {}, output_format=self.output_format)

    @needs("params")
    def test_it_completes_and_bears_repeating(self, provider: Action, work_request: ActionRequest) -> None:
        for _ in range(2):
            result = usable(provider.run(work_request), ActionResult)
            assert result.status == "completed", result.message
            assert self.output_format is None or result.output is not None
            assert_texts(result.inject, "`inject`")

    @needs("params")
    def test_a_missing_program_is_blocked(self, provider: Action, work_request: ActionRequest) -> None:
        assert usable(self._suffer("missing", work_request, provider.run), ActionResult).status == "blocked"

    @needs("params")
    def test_cancelled_work_is_not_completed(self, provider: Action, work_request: ActionRequest) -> None:
        assert usable(self._suffer("cancellation", work_request, provider.run), ActionResult).status != "completed"


class ConditionContract(WorkContract):
    """A condition gives the same answer twice, and never opens a gate on a check that proved nothing."""

    hook = "stretto_conditions"
    #: Keys with which it is unmet. With `params` it is met.
    unmet: ClassVar[Mapping[str, Any] | None] = None

    @pytest.fixture
    def work_request(self, stage: Stage) -> WorkRequest:
        captured = capture_action_request(stage)
        shared = {field.name: getattr(captured, field.name) for field in fields(WorkRequest)}
        return replace(WorkRequest(**shared), params=self.params or {})

    @needs("params")
    def test_it_is_met_again_and_again(self, provider: Condition, work_request: WorkRequest, stage: Stage) -> None:
        assert [_check(provider, work_request).status for _ in range(2)] == ["met", "met"]
        left = files_in(stage.project_dir)
        assert all(left.get(name) == text.encode() for name, text in self.files.items()), "It changed the source."

    @needs("unmet")
    def test_it_is_unmet_again_and_again(self, provider: Condition, work_request: WorkRequest) -> None:
        request = replace(work_request, params=self.unmet or {})
        assert [_check(provider, request).status for _ in range(2)] == ["unmet", "unmet"]

    @pytest.mark.parametrize("trouble", get_args(Trouble))
    def test_a_program_in_trouble_never_meets_it(
        self, provider: Condition, work_request: WorkRequest, trouble: Trouble
    ) -> None:
        assert self._suffer(trouble, work_request, lambda request: _check(provider, request)).status != "met"

    @pytest.mark.parametrize("trouble", ["missing", "cancellation"])
    def test_under_not_an_unfinished_check_is_blocked(
        self, provider: Condition, work_request: WorkRequest, trouble: Trouble
    ) -> None:
        result = self._suffer(trouble, work_request, lambda request: _check(provider, request, negated=True))
        assert result.status == "blocked", 'Under `not`, "unmet" opens the gate. See `request.negated`.'


def _check(condition: Condition, request: WorkRequest, negated: bool = False) -> ConditionResult:
    try:
        baseline = json.loads(json.dumps(condition.baseline(replace(request, node_id=""))))
        result = condition.check(ConditionRequest(**vars(request), baseline=baseline, negated=negated))
    except Exception as error:
        # The engine takes a crash for "blocked", which is the right answer to a program in trouble.
        if isinstance(request.work, TroubledWork) and request.work.programs:
            return ConditionResult(status="blocked", message=str(error))
        raise
    return usable(result, ConditionResult)
