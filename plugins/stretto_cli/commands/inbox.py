"""inbox: what waits for a person, in every project."""

from ..session import Session
from ..terminal import Advice, Styled, one_line


def inbox(session: Session) -> None:
    (project,) = session.take_words("[NAME]")
    result, terminal = session.call("inbox_list", project_name=project), session.terminal
    if session.args.json:
        terminal.json(result)
        return
    for item in result["items"]:
        place = " ".join(filter(None, (item["project"], item["context"])))
        terminal.say(Styled(place, "bold"), "  ", Styled(item["kind"], "yellow"), "  ", one_line(item["summary"], 400))
        terminal.say("  ", Advice(item["command"], "cyan"))
    for warning in result.get("warnings", ()):
        terminal.complain(warning)
    if not (result["items"] or "warnings" in result):
        terminal.say("Nothing is waiting for you.")
