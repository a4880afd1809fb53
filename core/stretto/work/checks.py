"""The jobs that gates rest on: a condition's check, its baseline, and the hash of the source tree."""

import json
from copy import deepcopy
from dataclasses import replace

from stretto_hookspecs import (
    Condition,
    ConditionRequest,
    ConditionResult,
    StrettoError,
    WorkRequest,
    change_times,
    listing,
)
from stretto_hookspecs import event_types as events

from ..machine.records import Effect
from ..packs.format import CODE_APPROVED
from ..registry import requests
from ..runs import baselines, code
from ..store.scope import RunScope
from .context import Services
from .effects import EffectJob, Result
from .jobs import SavedLog, ask_provider
from .source_tree import differences, tree_hash

_ROUNDS = 3
_LISTED_PATHS = 50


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
            negated=subject.blueprint.is_negated(effect.clause),
            accepted={
                other.id: {log for log, answer in other.answers.items() if answer.status == "confirmed"}
                for other in scope.tx.project.runs.values()
                if other.answers
            },
        )
        self._is_reviewed = code.review_test(run)
        #: Another task may be writing, so a changed tree is no surprise, and the run's last checks will see to it.
        self._has_company = any(other.running for other in scope.tx.project.open_in(run.own_folder))
        self._unstable: list[str] = []

    def _in_shared_folder(self) -> None:
        with self._noting_changes():
            self._check_until_fresh()

    def _check_until_fresh(self) -> None:
        """A result speaks for a tree only if that was the same when the check began and when it ended."""
        assert self._work.folder
        after = self._work.source_ids()
        # From the second round equal content is enough, since some commands rewrite files with the same bytes.
        times = change_times(self._work.folder, after)
        for _ in range(_ROUNDS):
            before = after
            self._check()
            if self.cancelled() or self._result.status == "blocked":
                return
            after = self._work.source_ids()
            written = times.items() - change_times(self._work.folder, times).items()
            changed = {*differences(before, after), *(path for path, _ in written)}
            times = {}
            if not changed:
                self._tree = tree_hash(after)
            if not changed or self._has_company:
                return
        if self._result.status != "unmet":
            self._unstable = sorted(changed)[:_LISTED_PATHS]
            message = f"The check speaks for no one version of the code, since files changed in each of {_ROUNDS} runs"
            self._block(f"{message}: {listing(self._unstable)}.", self._result.log)

    def _finish(self, scope: RunScope, result: Result) -> SavedLog:
        node = scope.run.effects[self.id].node
        if self._unstable:
            summary = (
                f"Declare these files not to be source in this project, since each run of a check changes them: "
                f"{listing(self._unstable, _LISTED_PATHS)}. Decline if the code depends on them."
            )
            requests.open(scope.tx, "unstable", summary, {"paths": self._unstable, "node": node.id}, scope.run)
        return super()._finish(scope, result)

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
            self._work.prepare(place)
            self._check()

    def _check(self) -> None:
        if (condition := self._condition) is None:
            self._block_for_plugin()
        elif self._failed_baseline is not None:
            self._block(f"It has no baseline to compare with. {self._failed_baseline}")
        else:
            request = self._work.localise(self._request, self._paths)
            request = replace(request, is_reviewed=self._name != CODE_APPROVED and self._is_reviewed(self._workspace))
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
            self._work.prepare(place)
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
