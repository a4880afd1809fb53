"""log: what happened, and who did it."""

from ..narration import EventReader, bookkeeping, local_time, milestone
from ..session import Json, Session
from ..terminal import Styled


def log(session: Session) -> None:
    session.take_project()
    if session.context:
        # The log is only filtered, and would be empty for a misspelt run. This refuses one.
        session.call("project_status")
    events = EventReader(session)
    if session.args.json:
        session.terminal.json({"events": list(events)})
        return
    for event in events:
        when, what = local_time(event, "%Y-%m-%d %H:%M:%S"), milestone(event) or bookkeeping(event)
        session.terminal.say(
            Styled(f"{event['seq']:>4}  ", "dim"), when, f"  {event['context'] or '':<8} ", what, _who(event)
        )


def _who(event: Json) -> Styled:
    caller = event["caller"]
    if caller.get("kind") == "person":
        return Styled(f"  [{caller.get('name')}, {caller.get('channel')}]", "bold")
    agent = ", ".join(filter(None, (caller.get("name"), caller.get("dispatch", "agent"))))
    return Styled("" if caller.get("kind") == "engine" else f"  [{agent}]", "dim")
