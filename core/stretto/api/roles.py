"""Roles played by Python functions, and reviews given by them."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import CancelledError, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from stretto_hookspecs import Adapter, AgentRequest, AgentResult

from ..common.documents import as_content

T = TypeVar("T")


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

    def read(self, artifact: str) -> str:
        return str(self._work.call("artifact_read", {"artifact_id": artifact})["content"])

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


#: What it returns, unless that is None, is the content of the task's one output. An exception fails the task.
RoleFunction = Callable[[Task], Any]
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
        content = finish(self._function(task), self._loop, task.cancelled)
        if content is not None:
            if len(task.outputs) != 1:
                message = (
                    f"The function returned a value, but its task has {len(task.outputs)} outputs. Use task.write."
                )
                return AgentResult(status="failed", message=message)
            task.write(task.outputs[0], content)
        return AgentResult()
