"""Takes the model's calls over the bridge, one at a time, each between two checkpoints."""

import time
from functools import cached_property
from typing import Any

from stretto_hookspecs import StrettoError

from . import results
from .conversations import Conversation
from .harness import Ended
from .history import Json
from .place import Operate, Place
from .toolbox import Toolbox

_MOST_CHARACTERS = 24_000
_ASKING = ("agent.ask_human", "agent.dispatch_report")


class Calls:
    """Its methods act on the first call that has no result."""

    def __init__(self, conversation: Conversation, place: Place, context_window: int) -> None:
        self._conversation, self._history, self._place = conversation, conversation.history, place
        # At about four characters to a token, no result takes over a quarter of the window.
        self._limit = min(_MOST_CHARACTERS, context_window)
        self._files = results.ResultFiles(
            place.host.data_dir, place.project, place.scope.get("context"), place.dispatch
        )

    @cached_property
    def toolbox(self) -> Toolbox:
        return Toolbox(self._place)

    @property
    def question(self) -> str | None:
        """What it has asked the person, or was about to when it was stopped."""
        stage, data = self._history.stage, self._history.stage_data
        if stage == "tool_start" and data["tool"] in _ASKING:
            data = data["arguments"]
        return str(data["question"]).strip() if data.get("question") else None

    def answer(self, text: str) -> None:
        self._finish(f"The person answered: {text}", answer=text)

    def decline(self, comment: str | None) -> None:
        self._finish(error=f"The person declined this call{f': {comment}' if comment else ''}. Find another way.")

    def run_next(self, operate: Operate | None = None, edited: Json | None = None) -> None:
        call = self._history.pending[0]
        if self._history.stage == "tool_start":
            return self._conversation.abandon_calls("It was not run, since you were stopped before it.")
        if call.fault:
            return self._finish(error=call.fault)
        tool, arguments = self.toolbox.full_name(call.name), call.arguments if edited is None else edited
        self._conversation.add("tool_start", callId=call.id, tool=tool, arguments=arguments)
        self._conversation.save()
        started = time.perf_counter()
        try:
            reply = self.toolbox.call(call.name, dict(arguments), self._history.skills, operate)
        except StrettoError as error:
            if error.code == "needs_approval":
                asked = {"tool": tool, "arguments": call.arguments, "requestId": error.details.get("requestId")}
                self._conversation.add("approval", callId=call.id, **asked, warning=error.details.get("warning"))
                raise Ended("waiting", f"{tool} waits for a person's approval.") from None
            if error.code == "dispatch_ended" or error.is_store_fault:
                raise
            reply = {"data": None, "error": error.message, "attempts": 0}
        return self._take(tool, {"edited": edited, **reply}, round((time.perf_counter() - started) * 1000))

    def _take(self, tool: str, reply: Json, ms: int) -> None:
        """Some of the agent's own tools also steer the loop."""
        data, add = reply["data"], self._conversation.add
        steering = tool if reply["error"] is None else None
        if steering in _ASKING and "question" in data:
            add("question", callId=self._history.pending[0].id, question=data["question"], questionId=data["id"])
            raise Ended("waiting", f"It asks: {data['question']}")
        self._finish(data, reply["error"], ms, reply["attempts"], reply["edited"])
        if steering == "agent.update_plan":
            add("plan", steps=data["steps"])
        elif steering == "agent.load_skill":
            add("skill", name=data["name"], allowedTools=data["allowedTools"])
        elif steering == "agent.dispatch_report" and data["status"] in ("completed", "failed"):
            self._conversation.abandon_calls("It was not run, since the task had ended.")
            raise Ended(data["status"], data["note"])

    def _finish(
        self,
        data: Any = None,
        error: str | None = None,
        ms: int = 0,
        attempts: int = 0,
        edited: Json | None = None,
        **more: str,
    ) -> None:
        call = self._history.pending[0]
        tool = self._history.stage_data.get("tool") or self.toolbox.full_name(call.name)
        lines = [
            edited is not None and f"The person changed the arguments to: {results.as_text(edited)}",
            error is not None and f"Error: {error}",
            data is not None and results.as_text(data),
        ]
        text = "\n".join(line for line in lines if line) or "Done."
        self._conversation.add(
            "tool_end",
            callId=call.id,
            tool=tool,
            success=error is None,
            text=text if tool == "agent.read_result" else self._files.shorten(text, self._limit),
            ms=ms,
            attempts=attempts,
            fingerprint=results.fingerprint(tool, call.arguments, data, error),
            **more,
        )
