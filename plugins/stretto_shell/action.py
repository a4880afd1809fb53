"""A task that the engine does by running a program."""

import json
from typing import Any

from stretto_hookspecs import Action, ActionRequest, ActionResult, ProcessResult

from .programs import CannotStart, CommandProvider


class CommandAction(CommandProvider, Action):
    def run(self, request: ActionRequest) -> ActionResult:
        try:
            ending = self.execute(request, split_output=request.output_format is not None)
        except CannotStart as error:
            return ActionResult(status="blocked", message=str(error))
        return ActionResult(
            status="completed" if ending.succeeded else "failed",
            output=_output(ending.process, request.output_format) if ending.succeeded else None,
            message=ending.summary,
            log=ending.log,
            evidence=ending.evidence,
        )


def _output(process: ProcessResult, format: str | None) -> Any:
    if format is None:
        return None
    if format != "json" or _is_json_document(process.stdout):
        return process.stdout
    return {"exitCode": process.exit_code, "stdout": process.stdout, "stderr": process.stderr}


def _is_json_document(text: str) -> bool:
    """Only an object or an array counts, so that printing `42` one day does not change the output's shape."""
    try:
        return isinstance(json.loads(text.removeprefix("\ufeff")), dict | list)
    except ValueError:
        return False
