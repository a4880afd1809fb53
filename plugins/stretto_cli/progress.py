"""Live progress of a driven run."""

import time
from itertools import takewhile

from . import spending
from .narration import EventReader, local_time, milestone
from .session import Json, Session
from .team import server_url
from .terminal import Styled

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
POLL_SECONDS = 0.2


class Progress:
    """Prints what happens from now on and, on a terminal, keeps a line below it that says what is running."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._terminal = session.terminal
        head = session.call("event_list", limit=0)["head"]
        self._events = EventReader(session, after=head)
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
        #: By node, what its last check said.
        self._said: dict[str, str] = {}
        #: The nodes whose checks have left something to the review of the code.
        self._deferred: set[str] = set()
        if "working" in status["nextAction"]:
            self._tell_of_pending_work(head)

    def _tell_of_pending_work(self, head: int) -> None:
        """It was asked for before we began to watch, as a worktree's setup is."""
        asked = {}
        for event in takewhile(lambda event: event["seq"] <= head, EventReader(self._session)):
            if event["type"] == "effect.requested":
                asked[event["data"]["effect"]] = event
            elif event["type"] in ("effect.finished", "effect.withdrawn"):
                asked.pop(event["data"]["effect"], None)
        for event in asked.values():
            self._tell(event)

    def catch_up(self) -> bool:
        """Print what has happened since the last call. False if nothing has."""
        moved = False
        for event in self._events:
            moved = True
            self._tell(event)
            if event["type"] == "agent.ended":
                self._note_ending(event["data"])
        return moved

    def _tell(self, event: Json) -> None:
        self._track(event)
        if line := self._news(event):
            self._terminal.say(local_time(event, "%H:%M:%S"), "  ", line)

    def _news(self, event: Json) -> Styled | None:
        """Its milestone, without what the lines around it say already."""
        data = event["data"]
        match event["type"]:
            case "node.completed" if data["node"] in self._containers:
                return None
            case "agent.ended" if data["agent"] == "command" and data["status"] == "completed":
                return milestone(event) if data["usage"] or data.get("unguarded") else None
            case "effect.finished":
                self._said[data["node"]] = data.get("message") or ""
                if "reviewQuestion" in (data.get("evidence") or {}):
                    self._deferred.add(data["node"])
            case "gate.judged" if data["passed"] and data["node"] in self._deferred:
                self._deferred.remove(data["node"])
                return Styled(f"{data['node']} passed, if you accept the changed tests in the code review", "yellow")
            case "request.opened" if data["summary"] in self._said.values():
                return None
            case "gate.judged" if (said := self._said.pop(data["node"], "")) and not data["passed"]:
                if data["why"].partition("\n")[2] == f"- {said}":
                    return milestone({**event, "data": {**data, "why": None}})
        return milestone(event)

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
            self._running[id] = ("setup" if data.get("kind") == "setup" else data["node"], time.monotonic())
        elif event["type"] in ("dispatch.ended", "effect.finished", "effect.withdrawn"):
            self._running.pop(id, None)


def finish_engine_work(session: Session) -> None:
    """Do this run's checks and actions, and launch no agent. A team's server and workers do their own."""
    if server_url() or session.host.executor:
        return
    progress = Progress(session)
    with session.host.drive(session.project, context=session.context, jobs=0) as driver:
        while not driver.wait(POLL_SECONDS):
            progress.catch_up()
            progress.spin()
    progress.catch_up()
