"""Roles played by Python functions, and reviews given by them."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, overload

from pydantic import BaseModel

from stretto_hookspecs import Adapter, AgentRequest, AgentResult, Usage, describe_error, listing, mask_secrets

from ..common.documents import as_content
from ..work.jobs import is_passing_fault

logger = logging.getLogger("stretto")
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


class Task:
    """A dispatch, as the function that plays its role sees it. It can reach only what the task needs."""

    def __init__(self, request: AgentRequest) -> None:
        self._work, self._dispatch_id = request.work, request.dispatch_id
        self.role: str = request.role
        self.node_id: str = request.node_id
        #: All of the task in words, for a model.
        self.prompt: str = request.prompt
        self.project_dir: Path = request.project_dir
        self.request: str = request.task["request"]
        self.brief: str = request.task["brief"]
        #: In the body of an `each`.
        self.item: Any = request.task["item"]
        #: Why the task came back, if it did.
        self.feedback: Sequence[str] = request.task["feedback"]
        #: Question → the person's answer.
        self.answers: Mapping[str, str] = {entry["question"]: entry["answer"] for entry in request.task["answers"]}
        self.inputs: Sequence[str] = [entry["id"] for entry in request.task["inputs"] if entry["revision"]]
        self.outputs: Sequence[str] = [output["id"] for output in request.task["outputs"]]
        #: What is left for it of the run's budget, in US dollars, and what it has reported.
        self.budget: float | None = request.budget
        self.usage = Usage()

    @overload
    def read(self, artifact: str) -> str: ...

    @overload
    def read(self, artifact: str, model: type[M]) -> M: ...

    def read(self, artifact: str, model: type[M] | None = None) -> str | M:
        text = str(self._work.call("artifact_read", {"artifact_id": artifact})["content"])
        return model.model_validate_json(text) if model else text

    def add_usage(
        self, *, input_tokens: int | None = None, output_tokens: int | None = None, cost_usd: float | None = None
    ) -> None:
        """It counts against the run's budget, even if the function then raises."""
        more = {"input_tokens": input_tokens, "output_tokens": output_tokens, "cost_usd": cost_usd}
        sums: dict[str, Any] = {
            name: (getattr(self.usage, name) or 0) + amount for name, amount in more.items() if amount is not None
        }
        self.usage = replace(self.usage, **sums)

    def write(self, artifact: str, content: object, step: str | None = None) -> None:
        """Content that is not text is written as JSON."""
        self._work.call("artifact_write", {"artifact_id": artifact, "content": as_content(content), "step": step})

    def ask(self, question: str) -> None:
        """Return after this. The function is called again once the person has answered."""
        self._work.call("dispatch_report", {"dispatch_id": self._dispatch_id, "question": question})

    def send_back(self, note: str) -> None:
        """Return after this. The work goes to the earlier task that this one's `sendBack` names."""
        self._work.call("dispatch_report", {"dispatch_id": self._dispatch_id, "status": "back", "note": note})

    def cancelled(self, wait: float = 0) -> bool:
        """Whether the result is no longer wanted, waiting up to `wait` seconds for that."""
        return self._work.cancelled(wait)


@dataclass(frozen=True, kw_only=True)
class Review:
    """One revision that is waiting for a verdict."""

    context: str
    artifact: str
    revision: int
    format: str
    content: str
    #: It changes something that the run relies on already.
    amendment: bool


@dataclass(frozen=True)
class Verdict:
    approved: bool
    #: The person whose verdict it is.
    by: str
    comment: str | None = None
    #: Approve an amendment without redoing what relied on the old revision.
    keep: bool = False


#: It takes a Task, or inputs as pydantic models, or both.
#: What it returns, unless that is None, is the content of the task's one output. An exception fails the task.
RoleFunction = Callable[..., Any]
#: A function, an adapter's name, or `{"agent": …, "with": …, "model": …}`.
Player = RoleFunction | str | Mapping[str, Any]
#: By role, or "*" for any.
Roles = Mapping[str, Player]
#: None leaves the review pending.
Reviewer = Callable[[Review], Verdict | Awaitable[Verdict | None] | None]


def finish(result: T | Awaitable[T], loop: asyncio.AbstractEventLoop | None, is_cancelled: Callable[[], bool]) -> T:
    """The value of what a function returned. A coroutine runs on the host's loop, or else on one of its own."""
    if not inspect.isawaitable(result):
        return result

    async def watched() -> T:
        work = asyncio.ensure_future(result)
        while not (await asyncio.wait([work], timeout=0.05))[0]:
            if is_cancelled():
                work.cancel()
        if work.cancelled():
            raise CancelledError
        value: T = work.result()
        return value

    if loop is None:
        return asyncio.run(watched())
    future = asyncio.run_coroutine_threadsafe(watched(), loop)
    while not wait([future], timeout=1).done:
        if loop.is_closed():
            raise CancelledError
    return future.result()


class FunctionAdapter(Adapter):
    name = "function"

    def __init__(self, function: RoleFunction, loop: asyncio.AbstractEventLoop | None) -> None:
        self._function = function
        self._loop = loop

    def launch(self, request: AgentRequest) -> AgentResult:
        task = Task(request)
        try:
            content = finish(self._function(*self._arguments(task)), self._loop, task.cancelled)
            if content is not None and len(task.outputs) != 1:
                message = (
                    f"The function returned a value, but its task has {len(task.outputs)} outputs. Use task.write."
                )
                return AgentResult(status="failed", message=message, usage=task.usage)
            if content is not None:
                task.write(task.outputs[0], content)
        except CancelledError:
            return AgentResult(status="failed", message="It was cancelled.", usage=task.usage)
        except Exception as error:
            if is_passing_fault(error):
                raise
            trace = mask_secrets("".join(traceback.format_exception(error)))
            logger.warning("The role %s failed in %s:\n%s", task.role, task.node_id, trace.rstrip())
            return AgentResult(
                status="failed", message=f'"{self.name}" failed: {describe_error(error)}', log=trace, usage=task.usage
            )
        return AgentResult(usage=task.usage)

    def _arguments(self, task: Task) -> Iterator[object]:
        """A parameter that is annotated with a pydantic model gets the input of its name, or else the only input."""
        for name, model in _parameters(self._function):
            named = [id for id in task.inputs if id.partition("[")[0].replace("-", "_") == name] or task.inputs
            if model and len(named) != 1:
                raise TypeError(f'its parameter "{name}" must be named for one of the inputs: {listing(task.inputs)}')
            yield task.read(named[0], model) if model else task


def _parameters(function: RoleFunction) -> list[tuple[str, type[BaseModel] | None]]:
    """Those that are to be given: the task, and any models."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except (NameError, ValueError):  # Its annotations cannot be read, as with a name that only type checkers see.
        return [("task", None)]
    found: list[tuple[str, type[BaseModel] | None]] = []
    for name, parameter in signature.parameters.items():
        is_model = inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, BaseModel)
        if found and (parameter.default is not parameter.empty or parameter.kind > parameter.POSITIONAL_OR_KEYWORD):
            break
        found.append((name, parameter.annotation if is_model else None))
    return found or [("task", None)]
