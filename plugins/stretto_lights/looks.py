"""The states of a run, and how each one looks."""

from collections.abc import Mapping
from typing import Any

from stretto_hookspecs import LightRequest

IDLE = LightRequest(state="idle", colour="#888888", effect="solid", seconds=None, edges="bottom", brightness=30)
RUNNING = LightRequest(
    state="running", colour="#FFD600", effect="breathing", seconds=1.5, edges="bottom", brightness=60
)
WAITING = LightRequest(state="waiting", colour="#448AFF", effect="pulse", seconds=2, edges="left", brightness=50)
SUCCESS = LightRequest(state="success", colour="#00E676", effect="wave", seconds=None, edges="all", brightness=70)
ERROR = LightRequest(state="error", colour="#FF1744", effect="flashes", seconds=0.5, edges="all", brightness=80)
LOOKS = (IDLE, RUNNING, WAITING, SUCCESS, ERROR)


def look_of(status: Mapping[str, Any]) -> LightRequest:
    """The look for a result of `project_status`."""
    if status["status"] != "active":
        return {"completed": SUCCESS, "failed": ERROR}.get(status["status"], IDLE)
    action = status["nextAction"]
    # The person is wanted as soon as one branch waits for them, even while others go on.
    has_question = any(request["kind"] == "question" for request in action.get("requests", ()))
    needs_person = action["type"] == "decide" or action["reviews"] or has_question
    return WAITING if needs_person else RUNNING
