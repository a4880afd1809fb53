"""issue: list, create, close and reopen."""

from ..session import Json, Session
from ..steps import command_line, show_step
from ..terminal import Styled, one_line


def issue(session: Session) -> None:
    action = session.take_action("list", "create", "close", "reopen")
    if action == "list":
        session.take_project()
        result = session.call("issue_list")
    elif action == "create":
        title, description = session.take_project("TITLE", "[DESCRIPTION]")
        result = session.call("issue_create", title=title, description=description)
    else:
        (id,) = session.take_project("ISSUE-ID")
        result = session.call("issue_update", issue_id=id, status="closed" if action == "close" else "open")
    if session.args.json:
        session.terminal.json(result)
        return
    issues = result["issues"] if action == "list" else [result["issue"]]
    session.terminal.table(map(_row, issues) if issues else [["There are no issues."]])
    if action == "create":
        show_step(session, "To fix it now:", command_line("patch", session.project, "--issue", issues[0]["id"]))


def _row(issue: Json) -> tuple[Styled, ...]:
    fix = issue["resolvedBy"]
    state = f"closed by {fix['type']} {fix['number']}" if fix else issue["status"]
    style = "yellow" if issue["status"] == "open" else "dim"
    return Styled(issue["id"], "bold"), Styled(state, style), Styled(one_line(issue["title"], 300))
