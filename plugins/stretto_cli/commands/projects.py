"""init and unregister."""

from pathlib import Path

from stretto_hookspecs import is_url

from ..session import Session
from ..steps import command_line, show_next, show_step
from ..team import server_url, team_client
from ..terminal import Styled
from ..trials import try_commands
from .requests import confirm_unasked, offer_commands, offer_request, settle, show_rescued
from .starting import workflow_given


def init(session: Session) -> None:
    if session.args.yes:
        session.require_person()
    name, given = session.take_words("[NAME]", "[DIR]")
    if name and not given and (name in (".", "..") or Path(name).name != name or is_url(name)):
        name, given = None, name
    source = given if given and is_url(given) else _source_in(session, Path(given or ".").expanduser().resolve())
    name = _name_for(session, source) if name is None else name
    result = session.call("project_init", project_name=name, project_dir=source, workflow=workflow_given(session))
    session.project = result["project"]
    state = " is registered" if result["created"] else " was registered already, and stays"
    if _confirm_repository(session):  # The team's workflow may need other commands.
        result = session.call("project_init", project_dir=source)
        session.confirmed_commands += session.call("config_get")["shared"].get("commands", {})
    session.terminal.say(
        Styled(session.project, "bold"), f"{state} at {result['dir']} (workflow {result['workflow']})."
    )
    if not result["created"] and result["dir"] != source and not is_url(source):
        move = command_line("unregister", session.project, "--keep-data")
        show_step(session, "If it has moved, give this and then `init` again. Its runs are kept.", move, "yellow")
    if result.get("madeFolder"):
        undo = command_line("unregister", session.project)
        show_step(session, "That folder did not exist, so it was made. If its name is a slip:", undo, "yellow")
    proposed = {proposal["requestId"] for proposal in result["proposals"]}
    proposals = [request for request in session.call("request_list")["requests"] if request["id"] in proposed]
    if session.args.yes:
        for request in proposals:
            settle(session, request, confirmed=True)
    elif session.can_ask:
        offer_commands(session, proposals)
    try_commands(session, session.confirmed_commands)
    for missing in result["missingCommands"]:
        line = command_line("config", session.project, f"commands.{missing}", "--", "PROGRAM", "ARGUMENTS")
        show_step(session, f"No {missing} command was found. To set one:", line, "yellow")
    show_next(session)


def _confirm_repository(session: Session) -> bool:
    """Whether the person has settled what the repository's `.stretto` offers."""
    for request in session.call("request_list")["requests"]:
        if request["kind"] == "repository" and session.args.yes:
            confirm_unasked(session, request)
            return True
        if request["kind"] == "repository" and session.can_ask:
            return offer_request(session, request)
    return False


def _source_in(session: Session, folder: Path) -> str:
    return team_client(session.host).source_of(folder) if server_url() else str(folder)


def _name_for(session: Session, source: str) -> str:
    """That of the project which has this source already, or else the source's own."""
    sources = session.folders()
    if not is_url(source):
        return next((project for project, known in sources.items() if known == source), Path(source).name)
    # A server's client gives this clone's folder in place of its project's URL.
    for project, known in sources.items():
        if server_url() and not is_url(known):
            sources[project] = session.call("project_status", project_name=project)["dir"]
    return team_client(session.host).name_for(source, sources)


def unregister(session: Session) -> None:
    session.require_person()
    session.take_project()
    name, keep = session.project, session.args.keep_data
    if name in session.folders():
        session.make_sure(f"Forget {name}?" if keep else f"Forget {name}, and delete its history and artifacts?")
    result = session.call("project_unregister", keep_data=keep)
    data = "kept, and registering the name again restores it" if keep else "deleted"
    session.terminal.say(f"Forgot {name}. Its data is {data}. Its source folder was not touched.")
    show_rescued(session, result)
