"""The jobs that gates rest on: a condition's check, its baseline, and the hash of the source tree."""

import json
from copy import deepcopy
from dataclasses import replace

from stretto_hookspecs import Condition, ConditionRequest, ConditionResult, StrettoError, WorkRequest
from stretto_hookspecs import event_types as events

from ..machine.records import Effect
from ..runs import baselines
from ..store.scope import RunScope
from .context import Services
from .effects import EffectJob, Result
from .jobs import SavedLog, ask_provider


class CheckJob(EffectJob):
    def __init__(self, services: Services, scope: RunScope, effect: Effect) -> None:
        super().__init__(services, scope, effect)
        run, subject = scope.run, scope.run.nodes[effect.subject or effect.node.id]
        self._condition = self._providers.conditions.get(self._name)
        self._failed_baseline = run.failed_baselines.get(self._name)
        self._has_baseline = self._name in run.baselines
        self._request = ConditionRequest(
            **self._work.request_fields(run.id, subject.id, deepcopy(effect.params), run.settings),
            baseline=json.loads(scope.tx.blob(run.baselines[self._name])) if self._has_baseline else None,
            negated=any(clause.negated for clause in subject.blueprint.leaves() if clause.path == effect.clause),
        )

    def _in_shared_folder(self) -> None:
        with self._noting_changes():
            self._check()
        self._hash_tree()

    def _in_borrowed_place(self) -> None:
        condition = self._condition
        if (
            condition
            and type(condition).baseline is not Condition.baseline
            and not (self._has_baseline or condition.slow_baseline)
        ):
            with self._borrow(at_start=True):
                baseline = baselines.take(condition, self._work.localise(self._request, self._paths))
            self._request = replace(self._request, baseline=json.loads(baseline))
        with self._borrow() as place:
            # Files that a check writes are discarded, so its result applies to the code as it was before.
            self._hash_tree()
            self._prepare(place)
            self._check()

    def _check(self) -> None:
        if (condition := self._condition) is None:
            self._block_for_plugin()
        elif self._failed_baseline is not None:
            self._block(f"It has no baseline to compare with. {self._failed_baseline}")
        else:
            request = self._work.localise(self._request, self._paths)
            self._result = ask_provider(self._name, lambda: condition.check(request), ConditionResult(status="blocked"))


class BaselineJob(EffectJob):
    def __init__(self, services: Services, scope: RunScope, effect: Effect) -> None:
        super().__init__(services, scope, effect)
        self._request = WorkRequest(
            **self._work.request_fields(scope.run.id, "", deepcopy(effect.params), scope.run.settings)
        )

    def _in_shared_folder(self) -> None:
        with self._noting_changes():
            self._take()

    def _in_borrowed_place(self) -> None:
        with self._borrow(at_start=True) as place:
            self._prepare(place)
            self._take()

    def _take(self) -> None:
        if (condition := self._providers.conditions.get(self._name)) is None:
            self._block_for_plugin()
            return
        try:
            self._baseline_json = baselines.take(condition, self._work.localise(self._request, self._paths))
        except StrettoError as error:
            self._block(error.message)


class TreeHashJob(EffectJob):
    def _in_shared_folder(self) -> None:
        self._hash_tree()

    def _in_borrowed_place(self) -> None:
        with self._borrow():
            self._hash_tree()

    def _finish(self, scope: RunScope, result: Result) -> SavedLog:
        root, log = scope.run.root, super()._finish(scope, result)
        if result.status == "blocked":
            scope.emit_as_engine(events.NodeHeld, node=root.id, reason=result.message, stuck=True)
            scope.run.due.pop(root.id, None)
        return log
