"""Plays every agent, person, action and condition of one run from a script."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pytest

from ... import Action, ActionRequest, ActionResult, Condition, ConditionRequest, ConditionResult, StrettoError
from ..sandbox import PERSON, PROJECT, open_engine, plugin_of
from .script import Outcomes, ScriptError, check_name, unindexed
from .stand_in_pack import STAND_IN, StandInPack


@dataclass(frozen=True)
class Rehearsal:
    #: The tasks that were attempted, in order.
    path: list[str]
    #: "completed", "failed", "cancelled", or "waiting" for a person's decision.
    status: str


def play(
    folder: Path,
    pack: str | PathLike[str],
    *,
    tasks: Mapping[str, Any] | None = None,
    verdicts: Mapping[str, Any] | None = None,
    conditions: Mapping[str, Any] | None = None,
    decisions: Sequence[str] | None = None,
    patch: bool = False,
    plugins: Iterable[object] = (),
) -> Rehearsal:
    __tracebackhide__ = True
    cast = _Cast(tasks, verdicts, conditions, decisions)
    stand_ins = plugin_of(stretto_actions=[cast], stretto_conditions=[cast])
    with open_engine(folder / "data", plugins=[*plugins, stand_ins], effects=False) as engine:
        try:
            stand_in = StandInPack(engine.call("pack_read", {"pack": fspath(pack)}, caller=PERSON, paged=False))
            cast.learn(stand_in)
            project = engine.project(PROJECT, folder / "project", workflow=engine.add_pack(stand_in.write(folder)))
            context = project.start("A rehearsal.")["context"]
            if patch:
                context = project.patch("A rehearsal.")["context"]
                engine.call("run_abort", {"project_name": PROJECT, "context": "iter-1"}, caller=PERSON)
            engine.start_effects()
            return Rehearsal(cast.path, cast.perform(engine, project, context))
        except (ScriptError, StrettoError) as error:
            details = "".join(f"\n- {fault['message']}" for fault in getattr(error, "details", {}).get("errors", ()))
            failure = f"{error}{details}\nThe path so far: {cast.path}"
    pytest.fail(failure)


class _Cast(Action, Condition):
    name = STAND_IN
    _pack: StandInPack

    def __init__(self, tasks: Any, verdicts: Any, conditions: Any, decisions: Sequence[str] | None) -> None:
        self.path: list[str] = []
        self._tasks = Outcomes("task", tasks, {})
        self._verdicts = Outcomes("artifact", verdicts, True)
        self._conditions = Outcomes("command or plugin condition", conditions, "met")
        self._decisions = None if decisions is None else list(decisions)
        #: What went wrong on one of the engine's threads.
        self._error: ScriptError | None = None

    def learn(self, pack: StandInPack) -> None:
        def is_attempt(outcome: Any) -> bool:
            for name in outcome if isinstance(outcome, Mapping) else ():
                check_name("artifact", name.partition(".")[0], pack.artifacts)
            return isinstance(outcome, Mapping) or outcome == "failed"

        self._pack = pack
        self._tasks.check(pack.tasks, is_attempt, '{artifact: content} or "failed"')
        self._verdicts.check(pack.artifacts, lambda outcome: isinstance(outcome, bool), "True or False")
        statuses = ("met", "unmet", "blocked")
        self._conditions.check(pack.conditions, statuses.__contains__, '"met", "unmet" or "blocked"')

    def perform(self, engine: Any, project: Any, context: str) -> str:
        """Do whatever the run asks for next, until it rests. Returns its status."""
        while True:
            status = project.status(context=context)
            step = status["nextAction"]
            if self._error:
                raise self._error
            if step["type"] == "dispatch":
                self._attempt(project, step["tasks"][0])
            elif step["type"] == "review":
                self._judge(engine, step["reviews"][0])
            elif step["type"] == "wait":
                project.status(context=context, wait=0.01)
            elif self._decisions and status["status"] in ("active", "failed"):
                project.decide(self._decisions.pop(0), by=PERSON.name)
            elif step["type"] != "decide":
                return str(status["status"])
            elif self._decisions is None:
                return "waiting"
            else:
                raise ScriptError(f"The script's decisions have run out. {step['instructions']}")

    def _attempt(self, project: Any, task: Mapping[str, str]) -> None:
        dispatch = project.dispatch(task["role"], task["nodeId"])["dispatchId"]
        outcome = self._next_attempt(task["nodeId"])
        if outcome == "failed":
            project.report(dispatch, "failed", "As scripted.")
            return
        for name, content in outcome.items():
            artifact, _, step = name.partition(".")
            project.write(artifact, content, step=step or None)
        try:
            project.report(dispatch)
        except StrettoError as error:
            if error.code != "outputs_missing":
                raise
            self._make_up(project, task["nodeId"], error.details["missing"])
            project.report(dispatch)

    def _make_up(self, project: Any, task: str, artifacts: Sequence[str]) -> None:
        for artifact in artifacts:
            try:
                project.write(artifact, self._placeholder(artifact))
            except StrettoError as error:
                message = f'Script what the task "{task}" writes: a placeholder will not do for "{artifact}". {error}'
                raise ScriptError(message) from None

    def _placeholder(self, artifact: str) -> str:
        # The text differs each time, because writing the same content makes no new revision.
        text = f"Written at step {len(self.path)} of a rehearsal."
        is_json = self._pack.artifacts.get(unindexed(artifact), {}).get("format") == "json"
        return json.dumps({"placeholder": text}) if is_json else text

    def _next_attempt(self, task: str) -> Any:
        self.path.append(task)
        return self._tasks.next([task])

    def _judge(self, engine: Any, review: Mapping[str, Any]) -> None:
        artifact = review["artifactId"]
        verdict = {"artifact_id": artifact, "approved": self._verdicts.next([artifact]), "comment": "As scripted."}
        engine.call("artifact_approve", {"project_name": PROJECT, **verdict}, caller=PERSON)

    def run(self, request: ActionRequest) -> ActionResult:
        try:
            outcome = self._next_attempt(request.node_id)
        except ScriptError as error:
            self._error = error
            return ActionResult(status="blocked")
        if outcome == "failed":
            return ActionResult(status="failed", message="As scripted.")
        outputs = self._pack.tasks[unindexed(request.node_id)]
        return ActionResult(output=next((outcome.get(name, self._placeholder(name)) for name in outputs), None))

    def check(self, request: ConditionRequest) -> ConditionResult:
        try:
            status = self._conditions.next([request.node_id + suffix for suffix in request.params["suffixes"]])
        except ScriptError as error:
            self._error = error
            return ConditionResult(status="blocked")
        return ConditionResult(status=status, message="As scripted.")
