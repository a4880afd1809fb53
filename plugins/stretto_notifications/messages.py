"""What a notification says. It is made of names alone, since a question, a note or a command may hold anything."""

import re
import shlex
from collections import deque
from typing import Literal, NamedTuple

from stretto_hookspecs import Event, clip, event_types, find_secrets


class Message(NamedTuple):
    title: str
    body: str
    tone: Literal["info", "success", "warning", "failure"] = "info"


_ITEMS = {
    "review": ("a review waits", '"{subject}" waits for your verdict.'),
    "question": ("an agent has a question", "{subject} waits for your answer."),
    "confirmation": ("a confirmation waits", "{subject} waits for you to confirm or decline it."),
    "decision": ("a decision waits", '"{subject}" cannot go on until you decide.'),
    "parked": ("the run is parked", "No agent can be launched for its tasks."),
}
#: The commits in which this process has imported a project. Their runs ended long ago.
_imports = deque[tuple[str, float]](maxlen=100)


def message_for(event: Event) -> Message | None:
    if event.of(event_types.ProjectImported):
        _imports.append((event.project, event.at))
    if (event.project, event.at) in _imports:
        return None
    project = _plain(event.project)
    where = f"{project} {event.context}" if event.context else project
    see_inbox = f"See: stretto inbox {shlex.quote(project)}"
    if end := event.of(event_types.RunEnded):
        if end["status"] == "failed":
            return Message(f"{where}: failed", f"The run has failed. {see_inbox}", "failure")
        if end["status"] == "completed":
            return Message(f"{where}: completed", "The run has completed.", "success")
        return Message(f"{where}: cancelled", "The run was cancelled.")
    item = event.of(event_types.PersonNeeded)
    # A failed run is an item too, and its end has told of that.
    if item is None or item["item"] == f"{event.context}/failed":
        return None
    title, body = _ITEMS[item["kind"]]
    return Message(f"{where}: {title}", f"{body.format(subject=_plain(item['subject']))} {see_inbox}", "warning")


def _plain(name: str) -> str:
    """An agent can choose a name, and services read markup, links and mentions in what they are sent."""
    for start, end in reversed(find_secrets(name)):
        name = f"{name[:start]}[redacted]{name[end:]}"
    return clip(re.sub(r"[\x00-\x1f!-,/:-@\\^`{-\x9f]", "?", name), 80)
