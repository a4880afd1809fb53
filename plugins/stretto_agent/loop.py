"""The one loop, for tasks and for chats. Each round looks only at the history, so it can start anywhere."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from stretto_hookspecs import Message, ModelReply, StrettoError, Tool, ToolCall

from . import harness, summaries
from .calls import Calls
from .conversations import Conversation
from .harness import Ended, Limits
from .history import Json, usage_as_json
from .place import Place
from .profiles import Model
from .prompt import SystemPrompt

_MOST_STALLS = 2
#: For a profile that gives none. A smaller one shows itself as `context_too_long`.
_USUAL_WINDOW = 128_000
_CUT_OFF = "Your reply was cut off at its length limit. Go on from there, in smaller pieces."
_EMPTY = "Your reply was empty. Go on with the work, or say that it is done."


@dataclass(kw_only=True)
class Loop:
    conversation: Conversation
    place: Place
    model: Model
    prompt: SystemPrompt
    cancelled: Callable[[float], bool]
    limits: Limits = field(default_factory=Limits)
    on_text: Callable[[str | None], object] | None = None
    #: Given the model's last words, it says what is still missing, if anything is.
    objection: Callable[[str], str | None] = lambda said: None

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.conversation, self.place, self._window)

    @property
    def _window(self) -> int:
        return self.model.context_window or _USUAL_WINDOW

    def run(self, first: Callable[[], object] = lambda: None) -> Ended:
        """Go on until the work ends or must wait, and record how."""
        try:
            first()
            while not self.cancelled(0):
                self._step()
            end = Ended("cancelled", "It was stopped.")
        except Ended as ended:
            end = ended
        except KeyboardInterrupt:
            end = Ended("cancelled", "It was interrupted.")
        except OSError as error:
            end = Ended("blocked", f"{error}. Mend that, and carry on.", "os_error")
        except StrettoError as error:
            if error.code == "journal_conflict":
                raise
            is_unwanted = error.code in ("cancelled", "dispatch_ended")
            end = Ended("cancelled", error.message) if is_unwanted else Ended("blocked", error.message, error.code)
        if end.code:
            self.conversation.add("error", code=end.code, message=end.message)
        self.conversation.add("done", status=end.status, message=end.message)
        self.conversation.save()
        return end

    def _step(self) -> None:
        history = self.conversation.history
        if history.pending:
            self.calls.run_next()
        elif history.has_last_word:
            self._conclude(history.messages[-1].text)
        elif advice := harness.advice(history):
            self.conversation.add("note", reason=advice[0], text=advice[1])
        else:
            self._think()

    def _conclude(self, said: str) -> None:
        history = self.conversation.history
        self.conversation.save()
        if history.was_truncated:
            reason, text = "truncated", _CUT_OFF
        elif objection := self.objection(said):
            reason, text = "outputs", objection
        elif not (said.strip() or self.place.dispatch):
            reason, text = "empty", _EMPTY
        else:
            raise Ended("completed", said if self.place.dispatch else "")
        if history.stalls >= _MOST_STALLS:
            raise Ended("failed", f"The agent stopped short, though it was told twice: {text}", "stalled")
        self.conversation.add("note", reason=reason, text=text)

    def _think(self) -> None:
        history = self.conversation.history
        if summaries.is_due(history, self._window):
            self._summarise(summaries.KEPT)
        shares = iter((summaries.KEPT, 0))
        while True:
            tools = self.calls.toolbox.offered
            messages = [Message(role="system", text=self.prompt.text()), *history.messages]
            started = time.perf_counter()
            try:
                reply = self._complete(messages, tools, self.on_text)
                break
            except StrettoError as error:
                if error.code != "context_too_long" or not any(map(self._summarise, shares)):
                    raise
        self.conversation.add(
            "assistant",
            text=reply.message.text,
            calls=[_storable(call) for call in reply.message.calls],
            carried=reply.message.carried,
            truncated=reply.truncated,
            model=self.model.name,
            usage=usage_as_json(reply.usage),
            ms=round((time.perf_counter() - started) * 1000),
            attempts=reply.attempts,
        )
        if self.limits.cost is not None and reply.usage.cost_usd is None:
            message = f'A budget cannot hold, since the cost of "{self.model.name}" is unknown. Give it its prices.'
            raise Ended("blocked", message, "model_not_set_up")

    def _summarise(self, kept_share: float) -> bool:
        started, complete = time.perf_counter(), partial(self._complete, tools=(), on_text=None)
        summary = summaries.summarise(self.conversation.history, self._window, kept_share, complete)
        if summary:
            ms = round((time.perf_counter() - started) * 1000)
            self.conversation.add("summary", **summary, model=self.model.name, ms=ms)
        return summary is not None

    def _complete(
        self, messages: Sequence[Message], tools: Sequence[Tool], on_text: Callable[[str | None], object] | None
    ) -> ModelReply:
        harness.check_limits(self.conversation.history, self.limits)
        self.conversation.save()
        return self.model.complete(messages, tools, on_text=on_text, on_wait=self._report, cancelled=self.cancelled)

    def _report(self, text: str) -> None:
        self.conversation.add("waiting", text=text)
        self.conversation.save()
        if (place := self.place).project and place.dispatch:
            facts = {"dispatch": place.dispatch, "text": text}
            place.host.record(place.project, "agent/waiting", facts, context=place.scope["context"])


def _storable(call: ToolCall) -> Json:
    arguments, fault = dict(call.arguments), call.fault
    try:
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError) as error:
        arguments, fault = {}, f"The arguments are not JSON: {error}."
    return {"id": call.id, "name": call.name, "arguments": arguments, "fault": fault}
