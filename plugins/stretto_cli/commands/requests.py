"""answer and confirm."""

import json
import re
from collections.abc import Callable

from stretto_hookspecs import StrettoError

from ..documents import show_source
from ..session import Json, Session, UsageError
from ..steps import show_next
from ..terminal import Styled, one_line
from ..trials import try_commands

_QUESTIONS = {
    "changes": "Accept them?",
    "overwrite": "Replace the file?",
    "unstable": "Leave them out of the source?",
    "repository": "Use it?",
    "moved": "Go on with the code as it is now?",
}


def answer(session: Session) -> None:
    session.require_person()
    id, text = session.take_project("[QUESTION-ID]", "ANSWER")
    if id is None and re.fullmatch(r"question-\d+", text):
        raise UsageError("ANSWER is missing")
    id = id or _the_only(_waiting(session, questions=True), "question")["id"]
    _send_answer(session, id, text)
    show_next(session)


def confirm(session: Session) -> None:
    session.require_person()
    named = sum(bool(re.fullmatch(r"request-\d+", word)) for word in session.args.words)
    ids = list(dict.fromkeys(filter(None, session.take_project(*["[REQUEST-ID]"] * max(named, 1)))))
    waiting, declines = _waiting(session, questions=False), session.args.decline
    changes = None if session.args.edit is None else _parse_changes(session.args.edit, UsageError)
    if declines and changes is not None:
        raise UsageError("--edit approves the call, so it cannot go with --decline")
    asks_each = session.can_ask and not declines and changes is None
    if ids:
        by_id = {request["id"]: request for request in waiting}
        if unknown := next((id for id in ids if id not in by_id), None):
            raise StrettoError("unknown_request", f'"{unknown}" is not waiting for confirmation.{_listing(waiting)}')
        chosen = [by_id[id] for id in ids]
    elif waiting and (asks_each or all(request["kind"] == "command" for request in waiting)):
        chosen = waiting
    else:
        chosen = [_the_only(waiting, "request")]
    settled = False
    if asks_each:
        settled = offer_commands(session, [request for request in chosen if request["kind"] == "command"])
        chosen = [request for request in chosen if request["kind"] != "command"]
    for request in chosen:
        if changes is not None:
            _approve_changed(session, request, changes)
            settled = True
        elif declines:
            settle(session, request, confirmed=False)
            settled = True
        elif not session.can_ask:
            confirm_unasked(session, request)
            settled = True
        elif _is_open(session, request):
            settled = offer_request(session, request) or settled
    if not settled:
        raise StrettoError("not_confirmed", "No answer was given, so nothing was changed.")
    if _is_registered(session):
        try_commands(session, session.confirmed_commands)
        show_next(session)


def _waiting(session: Session, questions: bool) -> list[Json]:
    requests = session.call("request_list")["requests"]
    return [request for request in requests if (request["kind"] == "question") == questions]


def _is_registered(session: Session) -> bool:
    """What was confirmed may have been an agent's request to unregister the project."""
    return session.project in session.folders()


def _is_open(session: Session, request: Json) -> bool:
    return _is_registered(session) and request in _waiting(session, questions=False)


def _the_only(waiting: list[Json], noun: str) -> Json:
    if len(waiting) != 1:
        cause = (
            f"Several {noun}s are waiting, so name one." if waiting else f"No {noun} is waiting. See `stretto status`."
        )
        raise StrettoError("unknown_request", cause + _listing(waiting))
    return waiting[0]


def _listing(waiting: list[Json]) -> str:
    return "".join(f"\n  {request['id']}: {one_line(request['summary'])}" for request in waiting)


def offer_commands(session: Session, proposals: list[Json]) -> bool:
    """Several take one answer. False if the person leaves them all for later."""
    choice = "each"
    if len(proposals) > 1:
        session.terminal.say()
        for request in proposals:
            session.terminal.quote(request["summary"])
        choice = session.terminal.choose(f"Confirm all {len(proposals)}?", ("yes", "each", "no"), lambda: True)
    if choice == "each":
        return sum(offer_request(session, request) for request in proposals) > 0
    for request in proposals if choice else ():
        settle(session, request, choice == "yes")
    return bool(choice)


def confirm_unasked(session: Session, request: Json) -> None:
    """A script's log still shows what the repository has been allowed to do."""
    if request["kind"] == "repository":
        _show_request(session, request)
    settle(session, request, confirmed=True)


def _show_request(session: Session, request: Json) -> None:
    """The summary of a repository's files comes last, where a long diff does not push it off the screen."""
    terminal, is_summary_last = session.terminal, request["kind"] == "repository"
    if not is_summary_last and (summary := _beyond_detail(request)):
        terminal.quote(summary)
    if "detail" in request:
        terminal.say()
        show_source(terminal, request["detail"], "diff")
    if is_summary_last:
        terminal.say()
        terminal.quote(request["summary"])


def _beyond_detail(request: Json) -> str:
    """A check's summary repeats the headings of its detail, with the first of the names that stand below them."""
    if request["kind"] != "check":
        return str(request["summary"])
    headings = set(request.get("detail", "").splitlines())
    lines = request["summary"].splitlines()
    heads = ({line, *(line[: colon.start()] for colon in re.finditer(": ", line))} for line in lines)
    return "\n".join(line for line, own in zip(lines, heads, strict=True) if not own & headings)


def offer_request(session: Session, request: Json, is_wanted: Callable[[], bool] = lambda: True) -> bool:
    """Show a request and settle it as the person says. False if they leave it for later."""
    terminal = session.terminal
    origin = f" (from {request['nodeId']})" if request["nodeId"] else ""
    terminal.say("\n", Styled(request["id"], "bold"), origin)
    if _is_tool_call(request):
        if warning := request["subject"].get("warning"):
            terminal.quote(str(warning))
        return _offer_call(session, request, is_wanted)
    _show_request(session, request)
    if request["kind"] == "question":
        text = terminal.ask("Your answer (Enter for later):", is_wanted)
        if text:
            _send_answer(session, request["id"], text)
        return bool(text)
    if request["kind"] == "changes":
        terminal.say("Accept them if they are yours or came with a pull. If you say no, the agent must undo its own.")
    if request["kind"] == "unstable":
        terminal.say(
            "Yes: no check or receipt covers them from now on. No: make the check leave them alone, then retry."
        )
    if request["kind"] == "moved":
        terminal.say("If you undo that instead, the run goes on by itself.")
    choice = terminal.choose(_QUESTIONS.get(request["kind"], "Confirm it?"), ("yes", "no"), is_wanted)
    # Declining these sends the work back, so its author should hear why.
    sends_back = choice == "no" and request["kind"] in ("check", "changes")
    asks_why = sends_back and not getattr(session.args, "comment", None)
    comment = terminal.ask("What should change?", is_wanted) if asks_why else None
    if choice:
        settle(session, request, choice == "yes", comment)
    return bool(choice)


def _is_tool_call(request: Json) -> bool:
    subject = request.get("subject", {})
    return isinstance(subject.get("tool"), str) and isinstance(subject.get("arguments"), dict)


def _show_call(session: Session, tool: str, arguments: Json) -> None:
    """In full, since that is what is approved. A text of several lines, such as a file, is shown as it will be."""
    session.terminal.say("Call ", Styled(one_line(tool, 300), "bold"), " with:" if arguments else "")
    for name, value in arguments.items():
        is_block = isinstance(value, str) and "\n" in value
        shown = "\n    ".join(["", *value.split("\n")]) if is_block else f" {json.dumps(value, ensure_ascii=False)}"
        session.terminal.quote(f"{name}:{shown}")


def _offer_call(session: Session, request: Json, is_wanted: Callable[[], bool]) -> bool:
    terminal, edited = session.terminal, None
    while True:
        _show_call(session, request["subject"]["tool"], request["subject"]["arguments"] if edited is None else edited)
        choice = terminal.choose("Run it?", ("yes", "edit", "no"), is_wanted)
        if choice != "edit":
            break
        try:
            changes = _parse_changes(terminal.ask("The arguments to change, as JSON:", is_wanted), ValueError)
            edited = _with_changes(request["subject"]["arguments"] if edited is None else edited, changes)
        except ValueError as error:
            terminal.complain(f"{error}.")
    asks_why = choice == "no" and not getattr(session.args, "comment", None)
    comment = terminal.ask("Why not? (Enter for no reason)", is_wanted) if asks_why else None
    if choice:
        settle(session, request, choice == "yes", comment, edited if choice == "yes" else None)
    return bool(choice)


def _approve_changed(session: Session, request: Json, changes: Json) -> None:
    if not _is_tool_call(request):
        raise StrettoError("invalid_arguments", f"{request['id']} is no tool call, so it cannot be edited.")
    edited = _with_changes(request["subject"]["arguments"], changes)
    _show_call(session, request["subject"]["tool"], edited)
    session.make_sure("Run it?")
    settle(session, request, confirmed=True, edited=edited)


def _parse_changes(text: str, refusal: type[Exception]) -> Json:
    try:
        changes = json.loads(text)
    except (ValueError, RecursionError):
        changes = None
    if not isinstance(changes, dict):
        raise refusal('an edit is a JSON object of arguments, such as {"path": "notes.md"}')
    return changes


def _with_changes(arguments: Json, changes: Json) -> Json:
    return {name: value for name, value in {**arguments, **changes}.items() if changes.get(name, "") is not None}


def settle(
    session: Session, request: Json, confirmed: bool, comment: str | None = None, edited: Json | None = None
) -> None:
    comment = comment or getattr(session.args, "comment", None)
    settled = session.call(
        "request_confirm", request_id=request["id"], confirmed=confirmed, comment=comment, edited=edited
    )
    if confirmed and "command" in request:
        session.confirmed_commands.append(request["command"])
    word = Styled("Confirmed", "green") if confirmed else Styled("Declined", "red")
    what = one_line(request["summary"]) if edited is None else "the call, as you edited it"
    what = "the repository's .stretto" if request["kind"] == "repository" else what
    session.terminal.say(word, f" {request['id']}: {what}")
    show_rescued(session, settled.get("result", {}))


def show_rescued(session: Session, result: Json) -> None:
    if "rescuedTo" in result:
        session.terminal.say(
            f"Unmerged work and set-aside files are kept in {result['rescuedTo']} until you delete it:"
        )
        for path in result["rescued"]:
            session.terminal.say(f"  {path}")


def _send_answer(session: Session, id: str, text: str) -> None:
    session.call("question_answer", question_id=id, answer=text)
    session.terminal.say(f"Answered {id}.")
