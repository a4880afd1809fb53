"""A gate condition that is met when a program exits with 0."""

from collections.abc import Mapping
from pathlib import Path

from stretto_hookspecs import Condition, ConditionRequest, ConditionResult, ProjectCommand

from .programs import CannotStart, CommandProvider


class CommandCondition(CommandProvider, Condition):
    def propose_commands(self, project_dir: Path) -> Mapping[str, ProjectCommand]:
        from .guessing import guess_commands

        return guess_commands(project_dir)

    def check(self, request: ConditionRequest) -> ConditionResult:
        try:
            ending = self.execute(request)
        except CannotStart as error:
            return ConditionResult(status="blocked", message=str(error))
        if ending.was_stopped and request.negated:
            # Under `not`, "unmet" would open the gate.
            message = f"{ending.summary} It never finished, so it was not seen to fail."
            return ConditionResult(status="blocked", message=message, log=ending.log, evidence=ending.evidence)
        is_of_tests = (ending.label or "").partition("-")[0] == "test"
        return ConditionResult(
            status="met" if ending.succeeded else "unmet",
            message=ending.summary,
            log=ending.log,
            evidence=ending.evidence | ({"summary": "exit code only", "perTest": False} if is_of_tests else {}),
        )
