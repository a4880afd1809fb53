"""The job of an action: a task that the engine does itself."""

import time
from copy import deepcopy
from dataclasses import replace
from typing import Any

from stretto_hookspecs import Action, ActionRequest, ActionResult, Place, StrettoError, listing
from stretto_hookspecs import event_types as events

from .. import artifacts
from ..common.documents import as_content
from ..machine.nodes import Node
from ..machine.records import Effect, label_after, label_before
from ..runs.dispatches import task_of
from ..store.scope import RunScope
from .context import Services
from .effects import EffectJob, Result
from .jobs import SavedLog, ask_provider, message_of

_IN_DOUBT = "An earlier try was broken off, and may have done the work: look before you retry."
_MAY_HAVE_RUN = "It may have done the work: look before you retry."


class ActionJob(EffectJob):
    def __init__(self, services: Services, scope: RunScope, effect: Effect) -> None:
        super().__init__(services, scope, effect)
        run, node = scope.run, effect.node
        self._action = action = self._providers.actions.get(self._name)
        self._needs_code = action is not None and action.needs_code
        self._takes_snapshots = self._needs_code and run.takes_snapshots
        self._timeout, self._started_at = task_of(node).timeout, time.monotonic()
        output_format = next((run.spec_of(key).format for key in run.outputs_of(node)), None)
        self._request = ActionRequest(
            **self._work.action_fields(run, node, deepcopy(effect.params)), output_format=output_format
        )
        #: It must not happen twice, so no fault but its own verdict of "failed" reaches a failure handler.
        self._is_unrepeatable = action is not None and type(action).recover is not Action.recover
        self._is_recovering = effect.is_started
        #: It has begun, and has not yet said what came of that.
        self._is_in_doubt = effect.is_started
        if self._is_unrepeatable and not effect.is_started:
            # The event is committed with the lease, so it is stored before the work begins.
            scope.emit(events.EffectStarted, node=node.id, effect=self.id)

    def _in_shared_folder(self) -> None:
        workspace, before, after = self._workspace, label_before(self.id), label_after(self.id)
        if self._takes_snapshots and workspace.changes(before, before) is None:  # It may have been begun before.
            workspace.snapshot(before)
        with self._noting_changes():
            self._act()
        if self._takes_snapshots:
            workspace.snapshot(after)
            self._changes = workspace.changes("start", after)

    def _in_borrowed_place(self) -> None:
        with self._borrow() as place:
            self._work.prepare(place)
            self._act()
            if self._result.status == "completed":
                self._land(place)

    def _act(self) -> None:
        if (action := self._action) is None:
            self._block_for_plugin()
            return

        def act() -> ActionResult:
            self._is_in_doubt |= self._is_unrepeatable
            request = self._work.localise(self._request, self._paths)
            result = action.recover(request) if self._is_recovering else action.run(request)
            self._is_in_doubt &= self.cancelled() or not isinstance(result, ActionResult)
            return result

        self._result = ask_provider(self._name, act, ActionResult(status="failed"))
        if "exitCode" in self._result.evidence:
            self._hash_tree()

    def _land(self, place: Place) -> None:
        version = self._version
        while place.inspect(f"{self._request.node_id} ({self._name})", version, ()):
            with self._open_run() as scope:
                if self.id not in scope.run.effects or self.cancelled_at or not self._holds_lease(scope.tx):
                    return
                if scope.run.version != version:
                    version = scope.run.version
                    continue
                landing = place.land()
                if landing.conflicts:
                    message = f"Its changes conflict with work that came back first, in {listing(landing.conflicts)}."
                    self._result = ActionResult(status="failed", message=message, log=self._result.log)
                    return
                if landing.version:
                    scope.emit_as_engine(events.SourceMoved, commit=landing.version, effect=self.id)
                # In the same transaction, or the loss of this worker would have the action make its changes twice.
                self._finish(scope, self._result)
            place.leave("landed")
            return

    def _supervise(self, scope: RunScope) -> None:
        super()._supervise(scope)
        if self._timeout and not self.cancelled() and time.monotonic() - self._started_at > self._timeout:
            self.cancel()
            self._is_in_doubt |= self._is_unrepeatable
            message = f"It timed out after {self._timeout:g} seconds."
            self._finish(scope, ActionResult(status="failed", message=message, evidence={"timedOut": True}))

    def _finish(self, scope: RunScope, result: Result) -> SavedLog:
        node = scope.run.effects[self.id].node
        if self._is_in_doubt:
            doubt = _IN_DOUBT if self._is_recovering else _MAY_HAVE_RUN
            result = ActionResult(status="blocked", message=f"{doubt} {result.message}", log=result.log)
        elif (
            isinstance(result, ActionResult)
            and result.status == "completed"
            and (fault := _save_output(scope, node, result.output))
        ):
            doubt = f" {_MAY_HAVE_RUN}" if self._is_unrepeatable else ""
            result = replace(result, status="blocked" if doubt else "failed", message=fault + doubt)
        log = super()._finish(scope, result)
        if result.status == "completed":
            scope.machine.complete(node)
        elif result.status != "blocked":
            tail = f"\nIts log ({log['logFile']}) ends:\n{log['tail']}" if log["tail"] else ""
            scope.machine.fail(node, (result.message or f'The action "{self._name}" failed.') + tail)
        return log


def _save_output(scope: RunScope, node: Node, output: Any) -> str | None:
    """Save an action's output as the task's artifacts. Returns the reason if that fails."""
    for key in (key for key in scope.run.outputs_of(node) if not scope.run.spec_of(key).unmanaged):
        if output is None:
            return f'The action gave no output for "{key}".'
        try:
            artifacts.write(scope, key, as_content(output))
        except StrettoError as error:
            faults = "; ".join(fault["message"] for fault in error.details.get("errors", ()))
            return f'The action\'s output is not a valid "{key}": {faults}.' if faults else message_of(error)
    return None
