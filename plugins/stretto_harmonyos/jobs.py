"""Calls that go on after their reply, and results that are read a page at a time."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, cast

from stretto_hookspecs import StrettoError, fit, page_of_text, wire_size

from .shapes import Outcome

#: Over MCP a call has 44 seconds, of which asking the client for its root can take 5.
WAIT_SECONDS = 35.0
_PAGE_BYTES = 8_500
_KEPT_JOBS = 100
_CLOSING_SECONDS = 5.0
#: The keys that can be long. A result has at most one of them.
_BULK = ("errors", "diagnostics", "widgets", "content", "log", "files", "images", "emulators")


class Job:
    def __init__(self, tool: str) -> None:
        self.id = f"job-{secrets.token_hex(4)}"
        self.tool = tool
        self.progress = "Starting"
        self.stop = threading.Event()
        self.future: Future[Outcome] = Future()
        self._started = time.monotonic()

    def reply(self, seconds: float, offset: int, paged: bool) -> Outcome:
        """Its result, its refusal or, after `seconds`, how far it has come."""
        if wait([self.future], seconds).done:
            outcome = self.future.result()
            return page(outcome, offset, self.id if paged else None)
        return {
            "status": "running",
            "jobId": self.id,
            "progress": self.progress,
            "seconds": round(time.monotonic() - self._started, 1),
            "message": f"{self.tool} is still running. Call harmonyos_job with this jobId to wait for its result.",
        }


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start(self, job: Job, perform: Callable[[], Outcome]) -> None:
        def run() -> None:
            try:
                job.future.set_result(perform())
            except Exception as error:
                job.future.set_exception(error)

        with self._lock:
            for old in [id for id, other in self._jobs.items() if other.future.done()][:-_KEPT_JOBS]:
                del self._jobs[old]
            self._jobs[job.id] = job
        threading.Thread(target=run, name=f"stretto-{job.tool}", daemon=True).start()

    def find(self, id: str) -> Job:
        if job := self._jobs.get(id):
            return job
        message = f'There is no job "{id}". Jobs end with the server that started them, so call the tool again.'
        raise StrettoError("unknown_job", message)

    def close(self) -> None:
        with self._lock:
            jobs = list(self._jobs.values())
        for job in jobs:
            job.stop.set()
        wait([job.future for job in jobs], _CLOSING_SECONDS)


def page(outcome: Outcome, offset: int, job_id: str | None = None) -> Outcome:
    """The result from `offset` in its long part: all the rest or, for a job to read on in, what fits in a reply."""
    reply: dict[str, Any] = dict(outcome)
    if key := next((key for key in _BULK if key in reply), None):
        rest = reply[key] = reply[key][offset:]
        if job_id:
            reply[key] = fitting(rest, _PAGE_BYTES - wire_size({**reply, key: ""}))
        if len(reply[key]) < len(rest):
            more = f'Call harmonyos_job with this jobId, and nextOffset as offset, for the rest of "{key}".'
            reply |= {"jobId": job_id, "nextOffset": offset + len(reply[key]), "more": more}
    return cast(Outcome, reply)


def fitting(items: Any, room: int) -> Any:
    """As much of the start of a text or list as fits in `room` bytes of ASCII JSON, and never nothing."""
    if isinstance(items, str):
        return page_of_text(items, 0, max(room, 2))[0] or items[:1]
    return fit(items, room)
