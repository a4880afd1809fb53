"""Live progress of a driven run."""

import time

from . import spending
from .narration import EventReader, local_time, milestone
from .session import Json, Session
from .terminal import Styled

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Progress:
    """Prints what happens from now on and, on a terminal, keeps a line below it that says what is running."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._terminal = session.terminal
        self._events = EventReader(session, after=session.call("event_list", limit=0)["head"])
        status = session.call("project_status")
        #: Dispatch or effect id → its node, and when it was first seen.
        self._running = {
            node["dispatchId"]: (node["id"], time.monotonic()) for node in status["nodes"] if "dispatchId" in node
        }
        #: A container's start and end only repeat those of the nodes inside it.
        self._containers = {node["id"] for node in status["nodes"] if node["type"] != "task"}
        #: Whether an agent has met something that no retry would mend, such as a quota or a login.
        self.has_blocked_agent = False
        self._has_warned = False

    def catch_up(self) -> bool:
        """Print what has happened since the last call. False if nothing has."""
        moved = False
        for event in self._events:
            moved = True
            self._track(event)
            is_echo = event["type"] == "node.completed" and event["data"]["node"] in self._containers
            if not is_echo and (line := milestone(event)):
                self._terminal.say(local_time(event, "%H:%M:%S"), "  ", line)
            if event["type"] == "agent.ended":
                self._note_ending(event["data"])
        return moved

    def spin(self) -> None:
        now = time.monotonic()
        work = ", ".join(f"{node} {now - since:.0f}s" for node, since in self._running.values())
        self._terminal.live(f"{_SPINNER[int(now * 5) % len(_SPINNER)]} {work or 'waiting'}")

    def _note_ending(self, ending: Json) -> None:
        if ending["status"] == "blocked":
            self.has_blocked_agent = True
        elif "cost_usd" not in ending["usage"] and not self._has_warned:
            # At once, while the person can still stop the run. One that has no budget needs no second look.
            self._has_warned = True
            if warning := spending.blind_spot(self._session.call("project_status")):
                self._terminal.say(Styled(warning, "yellow"))

    def _track(self, event: Json) -> None:
        data = event["data"]
        id = data.get("dispatch") or data.get("effect")
        if event["type"] in ("dispatch.opened", "effect.requested"):
            self._running[id] = (data["node"], time.monotonic())
        elif event["type"] in ("dispatch.ended", "effect.finished", "effect.withdrawn"):
            self._running.pop(id, None)
