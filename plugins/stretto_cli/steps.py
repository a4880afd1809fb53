"""The next step in a run, in words for a person."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from stretto_hookspecs import StrettoError

from .session import Json, Session
from .terminal import Advice, Styled, one_line


class Need(NamedTuple):
    """Something that only a person can settle."""

    #: review, question, confirmation, decision, pause or edit.
    kind: str
    #: The artifact, request or node.
    subject: str
    summary: str
    #: What to type.
    command: str = ""
    #: Proposed commands are confirmed together.
    is_proposal: bool = False


def command_line(*words: str) -> str:
    # shlex would also quote words of other scripts, which no shell needs.
    plain = (word if word.replace("-", "").replace("_", "").isalnum() else shlex.quote(word) for word in words)
    return " ".join(["stretto", *plain])


def on_run(session: Session, status: Json, subcommand: str, *words: str) -> str:
    """A command line for this run, which names it if another could be meant."""
    others = [state for context, state in status["contexts"].items() if context != status["context"]]
    is_named = getattr(session.args, "context", None) or "active" in others or "openRuns" in status
    context = ("--context", status["context"]) if is_named else ()
    return command_line(subcommand, status["project"], *words, *context)


def open_runs(status: Json) -> list[Json]:
    """All of the project's, each with its `context`, `dir` and `request`."""
    return status.get("openRuns") or ([status] if status["status"] == "active" else [])


def is_held_gate(node: Json) -> bool:
    """Its note is the engine's, where any other may be an agent's or a program's."""
    return node["type"] == "gate" and node["status"] == "active" and not node.get("blocked")


def request_need(project: str, request: Json) -> Need:
    id, summary = request["id"], one_line(request["summary"], 300)
    if request["kind"] == "question":
        return Need("question", id, f"Answer {id}: {summary}", command_line("answer", project, id, "ANSWER"))
    if request["kind"] in ("changes", "overwrite", "unstable", "moved", "repository"):
        # It reads as an order already, and the files come last.
        return Need("confirmation", id, one_line(request["summary"], 2000), command_line("confirm", project, id))
    line = command_line("confirm", project, id)
    return Need("confirmation", id, f"Confirm {id}: {summary}", line, request["kind"] == "command")


def needs(session: Session, status: Json) -> Iterator[Need]:
    """Requests come first, since settling one can free a node that would otherwise need a decision."""
    # A worker may not list the requests, and is told of the first few in the status.
    requests = status.get("nextAction", {}) if session.caller.dispatch else session.call("request_list")
    for request in requests.get("requests", ()):
        if request.get("context") in (None, status["context"]):
            yield request_need(status["project"], request)
    if status["status"] != "active":
        return
    for artifact in status["artifacts"]:
        name = artifact["id"]
        if "invalidEdit" in artifact:
            yield Need("edit", name, f"Mend the file of {name}: {one_line(artifact['invalidEdit'], 300)}")
        elif artifact.get("review") == "pending":
            summary = f"Review {name}, revision {artifact['revision']}."
            yield Need("review", name, summary, on_run(session, status, "approve", name))
    for node in status["nodes"]:
        if node.get("needsDecision"):
            note = one_line(node.get("note", ""), 300)
            note = session.terminal.advice(note) if is_held_gate(node) else note
            summary = f"Decide on {node['id']} (retry, skip or abort): {note}"
            yield Need(
                "decision", node["id"], summary, on_run(session, status, "decide", "retry", "--node", node["id"])
            )
    if status["paused"]:
        yield Need("pause", status["context"], "The run is paused.", on_run(session, status, "resume"))


def show_step(session: Session, summary: str, command: str = "", style: str = "") -> None:
    session.terminal.say(Styled(summary, style))
    if command:
        session.terminal.say("  ", Advice(command, "cyan"))


def show_next(session: Session, status: Json | None = None) -> None:
    status = status or session.call("project_status")
    waiting = list(needs(session, status))
    proposals = [need for need in waiting if need.is_proposal]
    for need in proposals:
        together = command_line("confirm", status["project"], *(one.subject for one in proposals))
        show_step(session, need.summary, together if need is proposals[-1] else "", "yellow")
    for need in waiting:
        if not need.is_proposal:
            show_step(session, need.summary, need.command, "yellow")
    show_ship(session, status)
    if step := _onward(session, status):
        show_step(session, *step)


def show_ship(session: Session, status: Json) -> None:
    if status["status"] == "completed" and status.get("changes", {}).get("total") and "baseCommit" in status:
        if shipped := _shipment(session, status):
            where = one_line(f"{shipped['commit'][:10]} on {shipped['branch']}", 200)
            session.terminal.say(f"{status['context']} was shipped as {where}.")
            return
        line = command_line("ship", status["project"], "--context", status["context"])
        if status.get("freshness") != "stale":
            show_step(session, f"To commit the change of {status['context']}:", line)
            return
        summary = f"To commit the change of {status['context']} as it was checked, and leave later edits uncommitted:"
        show_step(session, summary, f"{line} --without-edits")
        show_step(session, "To commit an edited file as it is now, if the checks pass again:", f"{line} --include PATH")


def _shipment(session: Session, status: Json) -> Json | None:
    """The last one since the run last ended."""
    found, after, head = None, 0, 1
    while after < head:
        page = session.call("event_list", context=status["context"], after=after, limit=10_000)
        for event in page["events"]:
            found = {"git/shipped": event["data"], "run.ended": None}.get(event["type"], found)
        after, head = page["after"], page["head"]
    return found


def _onward(session: Session, status: Json) -> tuple[str, str] | None:
    context, start = status["context"], command_line("start", status["project"], "REQUEST")
    if context is None and "openRuns" in status:
        return "Nothing has been started in this worktree. Ask your assistant for something, or:", start
    if context is None:
        return "Nothing has been started. Ask your assistant for something, or:", start
    if status["status"] == "completed":
        return f"{context} is complete. For more work:", start
    if status["status"] == "cancelled":
        return f"{context} was aborted. To start afresh:", start
    if status["status"] == "failed":
        return f"{context} failed. To try its failed tasks again:", on_run(session, status, "decide", "retry")
    action, run = status["nextAction"], on_run(session, status, "run")
    if action["tasks"]:
        return f"Ready: {_names(action['tasks'])}. Have your assistant carry on, or:", run + _agent_option(
            session, status
        )
    if action["type"] != "wait":
        return None
    if action["running"]:
        return f"Under way: {_names(action['running'])}. If nobody is working on that any more:", run
    return "The engine has work to do. An assistant's server that is on this project does it, or:", run


def _agent_option(session: Session, status: Json) -> str:
    """Without it, `run` works only if the pack or the settings give the roles their agents."""
    try:
        roles = session.call("role_list", project_name=status["project"], workflow=status["workflow"])["roles"]
    except StrettoError:  # The run has its own copy of a pack that is gone.
        return ""
    return "" if any(role.get("agent") for role in roles) else " --agent NAME"


def _names(tasks: list[Json]) -> str:
    return ", ".join(task["nodeId"] for task in tasks)
