"""The calls that got no answer, and so may have run. Their tool is not called again until a person allows it."""

import os
import socket
import threading
import time
from collections.abc import Callable, Collection
from typing import Any

from stretto_hookspecs import StrettoError, ToolScope

Entry = dict[str, Any]

_LONGEST_CALL_SECONDS = 86_400
#: The calls that this process is making now.
_running: set[str] = set()
_writing = threading.Lock()


class Unanswered:
    """One tool's. A call is written down before it starts, so that a kill leaves it behind too.

    Each entry of the journal lists all the open calls, so only the last is read.
    """

    def __init__(self, scope: ToolScope, tool: str) -> None:
        self._scope, self._tool = scope, tool
        self._journal = scope.host.journal("tools/unanswered", scope.project)
        #: Outside a project, only a session such as a chat ties one call to the next.
        self._session = None if scope.project else scope.caller.session
        self._id = os.urandom(8).hex()

    def earlier(self) -> list[Entry]:
        """Those that no person has dealt with."""
        # Before the journal is read, or a call that ends meanwhile would look broken off.
        with _writing:
            running, calls = set(_running), self._read()[1]
        own = (call for call in calls if (call["tool"], call["session"]) == (self._tool, self._session))
        found = [call for call in own if call["id"] not in running and self._is_broken_off(call)]
        if held := [call for call in found if self._held_its_task(call)]:
            self.forget(held)
        return [call for call in found if call not in held]

    def begin(self, arguments: Any) -> None:
        scope = self._scope
        call = {
            "id": self._id,
            "tool": self._tool,
            "arguments": arguments,
            "at": time.time(),
            "session": self._session,
            "dispatch": scope.dispatch_id,
            "seq": self._events(0, 0)["head"] if scope.project and not scope.dispatch_id else None,
            "machine": socket.gethostname(),
            "pid": os.getpid(),
        }
        self._change(lambda calls: [*calls, call], is_running=True)

    def end(self, is_answered: bool) -> None:
        def close(calls: list[Entry]) -> list[Entry]:
            kept = (call for call in calls if not (is_answered and call["id"] == self._id))
            return [{**call, "pid": None} if call["id"] == self._id else call for call in kept]

        self._change(close)

    def forget(self, settled: Collection[Entry]) -> None:
        ids = {call["id"] for call in settled}
        self._change(lambda calls: [call for call in calls if call["id"] not in ids])

    def _is_broken_off(self, call: Entry) -> bool:
        if call["pid"] is None or time.time() - call["at"] > _LONGEST_CALL_SECONDS:
            return True
        if call["machine"] != socket.gethostname():
            # Its process cannot be seen from here, but a dispatch has one launch at a time.
            return call["dispatch"] is not None and call["dispatch"] == self._scope.dispatch_id
        return call["pid"] == os.getpid() or not _is_alive(call["pid"], call["at"])

    def _held_its_task(self, call: Entry) -> bool:
        """Whether its action has put it before the person, whose retry then needs no second question."""
        page = {"after": call["seq"], "head": float("inf")}
        while call["seq"] is not None and page["after"] < page["head"]:
            page = self._events(page["after"], 10_000)
            ended = (event["data"] for event in page["events"] if event["type"] == "effect.finished")
            if any(end["status"] == "blocked" and end["evidence"].get("mayHaveRun") == self._tool for end in ended):
                return True
        return False

    def _events(self, after: int, limit: int) -> dict[str, Any]:
        query = {"project_name": self._scope.project, "after": after, "limit": limit}
        return self._scope.host.call("event_list", query, paged=False)

    def _read(self) -> tuple[int, list[Entry]]:
        last = self._journal.last()
        return last, self._journal.read(last - 1, 1)[0].data["calls"] if last else []

    def _change(self, change: Callable[[list[Entry]], list[Entry]], is_running: bool = False) -> None:
        with _writing:
            _running.discard(self._id)
            while True:
                last, calls = self._read()
                try:
                    self._journal.append(("open", {"calls": change(calls)}), after=last)
                    break
                except StrettoError as error:
                    if error.code != "journal_conflict":
                        raise
            if is_running:
                _running.add(self._id)


def _is_alive(pid: int, at: float) -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        # A later process may have been given the same number. Start times are exact only to the second.
        return process.create_time() <= at + 1 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
