"""init and unregister."""

from pathlib import Path

from ..session import Session
from ..steps import show_next
from ..terminal import Styled
from .requests import offer_request, settle


def init(session: Session) -> None:
    if session.args.yes:
        session.require_person()
    name, given = session.take_words("[NAME]", "[DIR]")
    if name and not given and (name in (".", "..") or Path(name).name != name):
        name, given = None, name
    folder = Path(given or ".").expanduser().resolve()
    known = (project for project, path in session.folders().items() if Path(path) == folder)
    name = next(known, folder.name) if name is None else name
    result = session.call("project_init", project_name=name, project_dir=str(folder), workflow=session.args.workflow)
    session.project = result["project"]
    state = " is registered" if result["created"] else " was registered already, and stays"
    session.terminal.say(
        Styled(session.project, "bold"), f"{state} at {result['dir']} (workflow {result['workflow']})."
    )
    proposed = {proposal["requestId"] for proposal in result["proposals"]}
    for request in session.call("request_list")["requests"]:
        if request["id"] in proposed and session.args.yes:
            settle(session, request, confirmed=True)
        elif request["id"] in proposed and session.can_ask:
            offer_request(session, request)
    show_next(session)


def unregister(session: Session) -> None:
    session.require_person()
    session.take_project()
    name, keep = session.project, session.args.keep_data
    if name in session.folders():
        session.make_sure(f"Forget {name}?" if keep else f"Forget {name}, and delete its history and artifacts?")
    session.call("project_unregister", keep_data=keep)
    data = "kept, and registering the name again restores it" if keep else "deleted"
    session.terminal.say(f"Forgot {name}. Its data is {data}. Its source folder was not touched.")
