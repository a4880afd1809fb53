"""The contracts of actions and conditions, and what they share with adapters."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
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
    PackView,
    WorkProvider,
    WorkRequest,
)
from ..sandbox import files_in, write_files
from .base import ODD_VALUES, NamedContract, Stage, assert_texts, in_background, needs, outcome_of
from .inputs import absent, depends_on, named_files
from .requests import Trouble, TroubledWork, capture_action_request, refusals_to

Request = TypeVar("Request", bound=WorkRequest)
Result = TypeVar("Result", ActionResult, ConditionResult, AgentResult)
_WRONG_FOLDER = "It relies on the process's working directory. Build each path from `request.project_dir`."


def usable(result: object, kind: type[Result]) -> Result:
    """The result, if the engine could record it."""
    assert isinstance(result, kind)
    assert result.status in get_args(kind.__annotations__["status"])
    json.dumps([getattr(result, "output", None), dict(getattr(result, "evidence", {}))], allow_nan=False)
    if result.status not in ("completed", "met"):
        assert result.message.strip(), f'It said "{result.status}" and gave no `message` to say why.'
    return result


def is_literal(params: Mapping[str, Any]) -> bool:
    """Whether a pack's keys can be used as they are, with no run to fill in references."""
    return "${" not in json.dumps(params, default=str)


class WorkContract(NamedContract):
    #: Keys as a pack would give them, with which the work succeeds.
    params: ClassVar[Mapping[str, Any] | None] = None
    #: The keys that its own pack gives it. Unlike `params`, they need not succeed here.
    _uses: ClassVar[Sequence[Mapping[str, Any]]] = ()

    @property
    def _params(self) -> Mapping[str, Any]:
        return self.params or next(iter(self._uses), {})

    @pytest.fixture
    def elsewhere(self, stage: Stage, monkeypatch: pytest.MonkeyPatch) -> Path:
        """The working directory of a server, which is not the project's folder."""
        folder = write_files(stage.root / "elsewhere", {})
        monkeypatch.chdir(folder)
        return folder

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
            assert self.output_format is None or result.output is not None, "It gave no `output`."
            assert_texts(result.inject, "`inject`")
            if self.output_format == "json" and isinstance(result.output, str):
                try:
                    json.loads(result.output.removeprefix("\ufeff"))
                except ValueError:
                    pytest.fail(f"Its `output` is not JSON, so the task would fail. Give the value: {result.output!r}")

    @needs("params")
    def test_it_works_in_the_projects_folder(
        self, provider: Action, work_request: ActionRequest, elsewhere: Path
    ) -> None:
        with _blaming_the_folder():
            status = provider.run(work_request).status
        assert (status, files_in(elsewhere)) == ("completed", {}), _WRONG_FOLDER

    @needs("params")
    def test_a_missing_program_is_blocked(self, provider: Action, work_request: ActionRequest) -> None:
        assert usable(self._suffer("missing", work_request, provider.run), ActionResult).status == "blocked"

    @needs("params")
    def test_cancelled_work_is_not_completed(self, provider: Action, work_request: ActionRequest) -> None:
        assert usable(self._suffer("cancellation", work_request, provider.run), ActionResult).status != "completed"

    @needs("params")
    def test_a_program_that_crashed_does_not_complete_it(self, provider: Action, work_request: ActionRequest) -> None:
        result = usable(self._suffer("crash", work_request, provider.run), ActionResult)
        assert result.status != "completed", "Its program died of a signal, which makes `exit_code` negative."


class ConditionContract(WorkContract):
    """A condition gives the same answer twice, and is never met on a missing input or a check that proved nothing."""

    hook = "stretto_conditions"
    #: Keys with which it is unmet. With `params` it is met.
    unmet: ClassVar[Mapping[str, Any] | None] = None
    #: Those of `files` without which it must not be met. By default the kit looks for the ones that it reads.
    input_files: ClassVar[Sequence[str] | None] = None

    @classmethod
    def samples_in(cls, pack: PackView, provider: Condition) -> dict[str, Any]:
        leaves = (leaf for tree in pack.trees for node in tree.blueprints for leaf in node.leaves())
        return {
            "_uses": list(filter(is_literal, (leaf.spec.params for leaf in leaves if leaf.spec.type == provider.name)))
        }

    @pytest.fixture
    def work_request(self, stage: Stage) -> WorkRequest:
        captured = capture_action_request(stage)
        shared = {field.name: getattr(captured, field.name) for field in fields(WorkRequest)}
        return replace(WorkRequest(**shared), params=self._params)

    @needs("params")
    def test_it_is_met_again_and_again(self, provider: Condition, work_request: WorkRequest, stage: Stage) -> None:
        assert [_check(provider, work_request).status for _ in range(2)] == ["met", "met"]
        left = files_in(stage.project_dir)
        assert all(left.get(name) == text.encode() for name, text in self.files.items()), "It changed the source."

    @needs("unmet")
    def test_it_is_unmet_again_and_again(self, provider: Condition, work_request: WorkRequest) -> None:
        request = replace(work_request, params=self.unmet or {})
        assert [_check(provider, request).status for _ in range(2)] == ["unmet", "unmet"]

    @needs("params", "unmet")
    def test_it_judges_anew_each_time(self, provider: Condition, work_request: WorkRequest) -> None:
        requests = [replace(work_request, params=params or {}) for params in (self.params, self.unmet, self.params)]
        statuses = [_check(provider, request).status for request in requests]
        assert statuses == ["met", "unmet", "met"], "One object serves every gate, so it must keep no earlier answer."

    @needs("params")
    def test_it_looks_in_the_projects_folder(
        self, provider: Condition, work_request: WorkRequest, elsewhere: Path
    ) -> None:
        for params, status in ((self.params, "met"), (self.unmet, "unmet")):
            with _blaming_the_folder():
                is_same = params is None or _check(provider, replace(work_request, params=params)).status == status
            assert is_same, _WRONG_FOLDER

    def test_a_missing_input_never_meets_it(
        self, provider: Condition, work_request: WorkRequest, stage: Stage, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        samples = [params for params in (self.params, self.unmet) if params is not None] or self._uses
        advice = 'A missing input proves nothing: say "unmet" or "blocked".'
        refusals, was_tried = refusals_to(work_request.work, monkeypatch), False
        for params in samples:
            judge = partial(_verdict, provider, replace(work_request, params=params))
            refusals.clear()
            status, _ = judge()
            for refusal in (refusal for operation, refusal in refusals if operation == "artifact_read"):
                assert status != "met", f"It is met although it could not read an artifact: {refusal.message} {advice}"
                was_tried = True
            for name in self._inputs(params, judge, stage):
                with absent(stage.project_dir / name):
                    status, _ = judge()
                assert status != "met", f"With {dict(params)} it is met although {name} is missing. {advice}"
                was_tried = True
        if not was_tried:
            pytest.skip(
                "It was not seen to read an input. Give `params`, `files`, and which of those are `input_files`."
            )

    def _inputs(self, params: Mapping[str, Any], judge: Callable[[], object], stage: Stage) -> Sequence[str]:
        if self.input_files is not None:
            assert_texts(self.input_files, "`input_files`")
            return self.input_files
        # A file that no key names may be optional, unless losing it is what would open a closed gate.
        candidates = dict.fromkeys([*named_files(params, self.files), *(self.files if params is self.unmet else ())])
        return [name for name in candidates if depends_on(stage.project_dir / name, judge)]

    @pytest.mark.parametrize("trouble", ["missing", "crash", "cancellation"])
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


@contextmanager
def _blaming_the_folder() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        pytest.fail(f"{error}. {_WRONG_FOLDER}")


def _verdict(condition: Condition, request: WorkRequest) -> tuple[str, str]:
    """The status and message that the engine would record, which takes a crash for "blocked"."""
    try:
        result = _check(condition, request)
    except Exception as error:
        return "blocked", repr(error)
    return result.status, result.message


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
