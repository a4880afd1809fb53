"""Live progress of a driven run."""

import time

from .narration import EventReader, local_time, milestone
from .session import Json, Session

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Progress:
    """Prints what happens from now on and, on a terminal, keeps a line below it that says what is running."""

    def __init__(self, session: Session) -> None:
        self._terminal = session.terminal
        self._events = EventReader(session, after=session.call("event_list", limit=0)["head"])
        status = session.call("project_status")
        #: Dispatch or effect id → its node, and when it was first seen.
        self._running = {
            node["dispatchId"]: (node["id"], time.monotonic()) for node in status["nodes"] if "dispatchId" in node
        }
        #: A container's start and end only repeat those of the nodes inside it.
        self._containers = {node["id"] for node in status["nodes"] if node["type"] != "task"}

    def catch_up(self) -> bool:
        """Print what has happened since the last call. False if nothing has."""
        moved = False
        for event in self._events:
            moved = True
            self._track(event)
            is_echo = event["type"] == "node.completed" and event["data"]["node"] in self._containers
            if not is_echo and (line := milestone(event)):
                self._terminal.say(local_time(event, "%H:%M:%S"), "  ", line)
        return moved

    def spin(self) -> None:
        now = time.monotonic()
        work = ", ".join(f"{node} {now - since:.0f}s" for node, since in self._running.values())
        self._terminal.live(f"{_SPINNER[int(now * 5) % len(_SPINNER)]} {work or 'waiting'}")

    def _track(self, event: Json) -> None:
        data = event["data"]
        id = data.get("dispatch") or data.get("effect")
        if event["type"] in ("dispatch.opened", "effect.requested"):
            self._running[id] = (data["node"], time.monotonic())
        elif event["type"] in ("dispatch.ended", "effect.finished", "effect.withdrawn"):
            self._running.pop(id, None)
