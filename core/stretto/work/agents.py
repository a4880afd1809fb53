"""The job of one launch of an agent."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Literal

from stretto_hookspecs import Adapter, AgentRequest, AgentResult, Caller, StrettoError, Usage
from stretto_hookspecs import event_types as events

from ..machine.records import Dispatch
from ..machine.run import Run
from ..packs.references import MissingValue
from ..registry.workspaces import place_of
from ..runs import dispatches, prompts
from ..runs.dispatches import task_of
from ..runs.reading import InvalidEdit, Reader
from ..store.scope import RunScope
from . import preparation, reports
from .context import Services, SetupFailed
from .jobs import TAIL_CHARACTERS, BaseJob, ask_provider, message_of
from .preparation import Preparation
from .reports import Report

# An agent that has reported for itself gets this long to exit.
_WIND_DOWN_SECONDS = 60


@dataclass(frozen=True)
class Binding:
    """The agent that plays a role in a driven run."""

    adapter: Adapter
    params: dict[str, Any]
    model: str | None


class AgentJob(BaseJob):
    def __init__(self, services: Services, scope: RunScope, dispatch: Dispatch, binding: Binding) -> None:
        super().__init__(services, scope, dispatch.id, Caller.worker(scope.tx.name, dispatch.id))
        self._binding = binding
        self._result = AgentResult()
        #: The report was refused for changes that a person may yet accept.
        self.awaits_person = False
        self._questions = len(dispatch.questions)
        self._must_launch = not dispatch.awaits_report
        self._reported_at: float | None = None
        self._place = place_of(scope.tx, scope.run, dispatch)
        self._work.folder = self._place.folder if self._place else self._work.folder
        task = task_of(dispatch.node)
        #: Nothing slow comes before or after it, so it is taken up and reported in the scheduler's own transactions.
        self._is_plain = not (
            dispatch.watch
            or scope.run.origin
            or task.before_dispatch
            or task.after_complete
            or scope.run.definition.works_on_source
        )
        self._request: AgentRequest | None = None
        if self._must_launch:
            scope.emit(events.AgentStarted, dispatch=self.id, agent=binding.adapter.name, model=binding.model)
            if dispatch.status == "dispatched":
                scope.emit(events.DispatchRunning, dispatch=self.id, agentType=binding.adapter.name)
            if self._is_plain:
                self._attempt(lambda: self._build_request(scope, dispatch))

    @property
    def parked(self) -> str | None:
        is_blocked = self._result.status == "blocked" and self.cancelled_at is None
        return f"{self.id} could not go on: {self._result.message}" if is_blocked else None

    def _perform(self) -> None:
        try:
            if not self._is_plain:
                self._attempt(self._take_up)
            if request := self._request:
                adapter = self._binding.adapter
                self._result = ask_provider(adapter.name, lambda: adapter.launch(request), AgentResult(status="failed"))
            if not self._is_plain:
                self._attempt(self._report_result)
        finally:  # A fault of the store has often passed by now, and no other machine can clear the place.
            if self._place:
                self._place.leave(self._outcome())

    def _attempt(self, step: Callable[[], None]) -> None:
        """A step that cannot be taken parks the task, at no cost in retries, unless the pack is at fault."""
        try:
            step()
        except MissingValue as error:
            self._result = AgentResult(status="failed", message=str(error))
        except (StrettoError, InvalidEdit, SetupFailed, OSError) as error:
            log = error.log if isinstance(error, SetupFailed) else self._result.log
            self._result = replace(self._result, status="blocked", message=message_of(error), log=log)

    # Before the launch

    def _take_up(self) -> None:
        if self._place:
            self._work.prepare(self._place)
        if not self._must_launch:
            return
        if (place := self._work.ready_place()) and place.doubt:
            raise StrettoError("no_workspace", place.doubt)
        with self._open_run() as scope:
            dispatch = scope.tx.project.dispatches[self.id]
            dispatches.check_open(dispatch)
            if not preparation.is_needed(scope.run, dispatch):
                self._build_request(scope, dispatch)
                return
            preparing = Preparation(self._services, scope, dispatch, place)
        preparing.run()
        with self._open_run() as scope:
            self._build_request(scope, preparing.record(scope))

    def _build_request(self, scope: RunScope, dispatch: Dispatch) -> None:
        tx, run, binding = scope.tx, scope.run, self._binding
        defaults = {"context": None, "task_brief": "", "input_artifact_ids": None, "offset": 0}
        asked = {**defaults, "role": dispatch.role, "node_id": dispatch.node.id}
        scope.ask_vetoes("role_dispatch", asked, self._work.caller)
        params = binding.params and deepcopy(
            Reader(RunScope(tx, run, only_reads=True), dispatch.node).fill(binding.params)
        )
        # Only the assistant that opened a session can resume it.
        session = (
            dispatch.session
            if dispatch.session and dispatch.session.agent_type in (None, binding.adapter.name)
            else None
        )
        left = max(0, (run.budget or 0) - run.usage.get("cost_usd", 0))
        request = AgentRequest(
            **self._work.request_fields(run.id, dispatch.node.id, params or {}, run.settings),
            dispatch_id=self.id,
            role=dispatch.role,
            prompt=prompts.build(tx, run, dispatch),
            data_dir=self._ledger.data_dir,
            task=prompts.as_data(tx, run, dispatch),
            model=binding.model,
            session=session.agent_session_id if session else None,
            session_usage=Usage(**session.usage) if session else AgentRequest.session_usage,
            budget=None if run.budget is None else left / max(1, len(run.running)),
        )
        self._request = self._work.localise(request, self._paths)

    # After the launch

    def _report_result(self) -> None:
        result = self._result
        if result.status == "blocked" or self.cancelled():
            return
        try:
            self._report(result.status, result.message)
        except StrettoError as error:
            if error.code == "outputs_missing":
                said = f" It said: {result.message}" if result.message else ""
                self._report("failed", f"The agent ended without writing {', '.join(error.details['missing'])}.{said}")
            elif error.code == "cannot_merge" or error.details.get("declined"):
                self._report("failed", error.message)
            elif error.code == "outside_writes":
                self.awaits_person = True
            elif error.code != "dispatch_ended":
                raise

    def _report(self, status: str, note: str) -> None:
        result = self._result
        if status == result.status == "failed" and not result.session:
            # A program's last output says why it failed; an assistant's transcript is no use to its next attempt.
            note = f"{note}\n{result.log.rstrip()[-TAIL_CHARACTERS:]}".strip()
        report = Report(status, note or None, agent_session_id=result.session, agent_type=self._binding.adapter.name)
        with reports.inspected(self._open_as_agent, self.id, report) as (scope, dispatch, inspection):
            reported = {"dispatch_id": self.id, **report._asdict(), "outputs": None}
            scope.ask_vetoes("dispatch_report", reported, self._work.caller)
            run_hook = reports.after_complete(self._services, scope, dispatch, status)
            reports.record(scope, dispatch, report, inspection)
        run_hook()

    @contextmanager
    def _open_as_agent(self) -> Iterator[RunScope]:
        with self._open_run() as scope, scope.tx.acting_as(self._work.caller):
            dispatches.expire(scope)
            dispatch = scope.tx.project.dispatches[self.id]
            # An agent that asked a question is launched again, with the answer.
            if not (dispatch.is_open and len(dispatch.questions) == self._questions and self._holds_lease(scope.tx)):
                dispatches.catch_up(scope)
                raise StrettoError("dispatch_ended", f"{self.id} is no longer this job's to report.")
            yield scope

    def _outcome(self) -> Literal["landed", "interrupted", "ended"]:
        with self._open_run() as scope:
            dispatch = scope.tx.project.dispatches[self.id]
            if dispatch.is_open and self._holds_lease(scope.tx):
                return "interrupted"
            return (
                "landed"
                if dispatch.status == "completed" and dispatch.place not in scope.run.places.values()
                else "ended"
            )

    def _supervise(self, scope: RunScope) -> None:
        dispatch = scope.tx.project.dispatches[self.id]
        if not dispatch.is_open:
            self._reported_at = self._reported_at or time.monotonic()
            if dispatch.withdrawn or time.monotonic() - self._reported_at > _WIND_DOWN_SECONDS:
                self.cancel()

    def _record(self, scope: RunScope) -> None:
        if self._is_plain:
            self._attempt(self._report_result)
            scope.was_open = scope.run.is_open  # If the report ended the run, it has already cleaned up.
        if not self._must_launch:
            return
        result, adapter, dispatch = self._result, self._binding.adapter.name, scope.tx.project.dispatches[self.id]
        if result.session:
            dispatches.link_session(scope, dispatch, result.session, adapter, None)
        is_sealed = result.status == "completed" and scope.run.writes_sealed(dispatch.node)
        scope.emit_as_engine(
            events.AgentEnded,
            dispatch=self.id,
            agent=adapter,
            model=self._binding.model,
            status="cancelled" if self.cancelled_at else result.status,
            message="" if is_sealed else result.message,
            usage={name: amount for name, amount in vars(result.usage).items() if amount is not None},
            awaitsReport=self.awaits_person,
            **({"unguarded": True} if self._was_unguarded(scope.run, dispatch) else {}),
            **self._save_log(scope, dispatch.node, result.log),
        )

    def _was_unguarded(self, run: Run, dispatch: Dispatch) -> bool:
        if self._result.guarded is not None:
            return not self._result.guarded
        if self._binding.adapter.has_guard or self._result.status == "blocked":
            return False
        role = run.definition.roles.get(dispatch.role)
        if role and (role.writes is not None or role.shell or role.tools is not None):
            return True
        guards = run.pack.providers.of("guards").values()
        return any(guard.roles is None or dispatch.role in guard.roles for guard in guards)
