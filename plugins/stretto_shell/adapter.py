"""Lets any program play a role."""

import json
from dataclasses import replace
from pathlib import Path

from stretto_hookspecs import Adapter, AgentRequest, AgentResult, GuardWatch, StrettoError

from .handover import hand_over
from .programs import CannotStart, CommandProvider


class CommandAdapter(CommandProvider, Adapter):
    # An agent may take hours. The task's own `timeout` still applies.
    default_timeout = None
    has_guard = None

    def launch(self, request: AgentRequest) -> AgentResult:
        # The program may be an assistant that has been set up.
        watch = GuardWatch(request)
        result = self._run_agent(request)
        return replace(result, guarded=True) if watch.has_fired else result

    def _run_agent(self, request: AgentRequest) -> AgentResult:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="stretto-", ignore_cleanup_errors=True) as scratch:
            task_file, outputs = Path(scratch, "task.json"), Path(scratch, "outputs")
            task_file.write_text(json.dumps(dict(request.task)), encoding="utf-8")
            outputs.mkdir()
            env = _environment(request, task_file, outputs)
            try:
                ending = self.execute(request, env=env, stdin=request.prompt, split_output=True)
            except CannotStart as error:
                return AgentResult(status="blocked", message=str(error))
            if not ending.succeeded:
                return AgentResult(status="failed", message=ending.summary, log=ending.log)
            try:
                hand_over(request, outputs, ending.process.stdout)
            except StrettoError as error:
                # A store that is in trouble is not the program's fault, so it costs no retry.
                is_ours = error.is_store_fault
                return AgentResult(status="blocked" if is_ours else "failed", message=error.message, log=ending.log)
            return AgentResult(log=ending.log)


def _environment(request: AgentRequest, task_file: Path, outputs: Path) -> dict[str, str]:
    return {
        "STRETTO_DATA_DIR": str(request.data_dir),
        "STRETTO_PROJECT": request.project,
        "STRETTO_CONTEXT": request.context,
        "STRETTO_DISPATCH": request.dispatch_id,
        "STRETTO_NODE": request.node_id,
        "STRETTO_ROLE": request.role,
        "STRETTO_TASK": str(task_file),
        "STRETTO_OUTPUTS": str(outputs),
    }
