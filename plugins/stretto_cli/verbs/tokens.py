"""token: who may use a team's server."""

import time
from datetime import datetime

from ..session import Json, Session, UsageError
from ..terminal import Part, Styled


def token(session: Session) -> None:
    action, args = session.take_action("create", "list", "revoke"), session.args
    if action != "create" and (args.projects is not None or args.all_projects or args.days is not None):
        raise UsageError("--projects, --all-projects and --days go with create")
    session.require_person()
    result = {"create": _create, "list": _list, "revoke": _revoke}[action](session)
    if args.json:
        session.terminal.json(result)
    elif action == "create":
        # Alone on stdout, so that a script can take it.
        session.terminal.say(result["token"])
        what = f"The token {result['id']} is {_holder(result)}, until {result['expiresAt'][:10]}"
        session.terminal.remark(f"{what}. Keep it now: it is not shown again.")
    elif action == "revoke":
        session.terminal.say(f"Revoked {result['id']}, which was {_holder(result)}.")
    else:
        session.terminal.table(list(map(_row, result["tokens"])) or [["There are none. See `stretto token --help`."]])


def _create(session: Session) -> Json:
    kind, name = session.take_words("person|agent", "NAME")
    if kind not in ("person", "agent"):
        raise UsageError(f'a token is for a person or an agent, not "{kind}"')
    projects = [project for project in (session.args.projects or "").split(",") if project.strip()]
    if bool(projects) == session.args.all_projects:
        raise UsageError("give either --projects A,B or --all-projects")
    return session.call("token_create", name=name, kind=kind, projects=projects or ["*"], days=session.args.days)


def _list(session: Session) -> Json:
    session.take_words()
    return session.call("token_list")


def _revoke(session: Session) -> Json:
    (id,) = session.take_words("ID")
    # A whole token will do, and is not sent on.
    return session.call("token_revoke", id=id.removeprefix("stretto_").partition("_")[0])


def reach_of(projects: list[str]) -> str:
    return "all projects" if projects == ["*"] else ", ".join(projects)


def _holder(entry: Json) -> str:
    return f"for the {entry['kind']} {entry['name']}, on {reach_of(entry['projects'])}"


def _row(entry: Json) -> list[Part]:
    made = Styled(f"made {entry['createdAt'][:10]} by {entry['createdBy']}", "dim")
    return [Styled(entry["id"], "bold"), entry["kind"], entry["name"], reach_of(entry["projects"]), made, _end(entry)]


def _end(entry: Json) -> Part:
    if entry["revokedAt"]:
        return Styled(f"revoked {entry['revokedAt'][:10]}", "red")
    if not (end := entry.get("expiresAt")):
        return ""
    has_expired = datetime.fromisoformat(end).timestamp() <= time.time()
    return Styled(f"expired {end[:10]}", "red") if has_expired else f"expires {end[:10]}"
