"""The operations that show what the agent has done, and what it is given."""

import time
from collections.abc import Iterator
from typing import cast

from stretto_hookspecs import Call, StrettoError

from . import memory, shapes
from .conversations import conversation_ids, entry_of, journal_of, timestamp, unknown_conversation
from .history import Json
from .paging import fill
from .place import Place
from .prompt import SystemPrompt
from .skills import Shelf, packs_of
from .traces import Tracer

_POLL_SECONDS = 0.05
_ENTRIES_AT_ONCE = 5_000


def _place(call: Call, project: str | None, role: str | None = None) -> Place:
    if project is None and call.caller.scope is not None:
        raise StrettoError("forbidden", "On a team's server, what belongs to no project is its operator's. Name one.")
    return Place.of_chat(call.host, project, role, call.caller)


def conversation_list(call: Call, args: shapes.Listing) -> shapes.Conversations:
    project = _place(call, args.project_name).project
    listed = (_described(call, project, id) for id in conversation_ids(call.host, project))
    return cast(shapes.Conversations, fill(call, {}, "conversations", listed, args.offset))


def _described(call: Call, project: str | None, id: str) -> Json:
    journal = journal_of(call.host, project, id)
    first, last = journal.read(limit=1)[0], journal.read(after=journal.last() - 1)[-1]
    status = last.data["status"] if last.type == "done" else "running"
    if first.data["kind"] == "task" and status in ("running", "waiting") and _has_ended(call, project, id):
        status = "cancelled"
    facts = {key: first.data[key] for key in ("kind", "title", "role", "context", "nodeId")}
    times = {"startedAt": timestamp(first.at), "updatedAt": timestamp(last.at)}
    return {"id": id, **facts, "status": status, **times, "seq": last.seq}


def _has_ended(call: Call, project: str | None, dispatch: str) -> bool:
    try:
        call.call("work_scope", {"project_name": project, "dispatch_id": dispatch})
    except StrettoError as error:
        return error.code == "dispatch_ended"
    return False


def conversation_read(call: Call, args: shapes.Reading) -> shapes.Entries:
    journal = journal_of(call.host, _place(call, args.project_name).project, args.conversation_id)
    deadline = time.monotonic() + args.wait
    while (head := journal.last()) <= args.after and time.monotonic() < deadline:
        if call.work.cancelled(_POLL_SECONDS):
            break
    if not head:
        raise unknown_conversation(args.conversation_id, args.project_name)
    events = journal.read(args.after, min(head - args.after, _ENTRIES_AT_ONCE)) if head > args.after else ()
    page: Json = fill(call, {}, "entries", (entry_of(e.seq, e.at, e.type, e.data) for e in events))
    return {"entries": page["entries"], "after": args.after + len(page["entries"]), "head": head}


def skill_list(call: Call, args: shapes.RoleListing) -> shapes.Skills:
    scope, data = _place(call, args.project_name, args.role).scope, call.data_dir
    shelves = [Shelf.of(data, packs_of(scope), scope.get("policy"))]
    if scope and scope["role"] is None:
        shelves.insert(0, Shelf.of(data, packs_of(scope), {}))
    found = {shelf.source: shelf.read() for shelf in shelves}
    skills = (
        {
            "name": skill.name,
            "description": skill.description,
            "source": source,
            "path": str(skill.folder),
            "allowedTools": None if skill.allowed_tools is None else list(skill.allowed_tools),
        }
        for source, (skills, _) in found.items()
        for skill in skills
    )
    unread = [fault for _, theirs in found.values() for fault in theirs]
    return cast(shapes.Skills, fill(call, {"faults": unread}, "skills", skills, args.offset))


def agent_prompt(call: Call, args: shapes.RoleListing) -> shapes.Parts:
    place = _place(call, args.project_name, args.role)
    parts = SystemPrompt(place, place.role_sheet()["prompt"], (), is_task=place.role is not None).parts()
    return cast(
        shapes.Parts,
        fill(call, {}, "parts", ({"name": name, "text": text} for name, text in parts.items()), args.offset),
    )


def memory_list(call: Call, args: shapes.Listing) -> shapes.Notes:
    return cast(
        shapes.Notes, fill(call, {}, "notes", _notes(call, _place(call, args.project_name).project), args.offset)
    )


def memory_forget(call: Call, args: shapes.Forgetting) -> shapes.Notes:
    project = _place(call, args.project_name).scope["project"]
    memory.remember(call.host, project, args.key, "", call.caller)
    return cast(shapes.Notes, fill(call, {}, "notes", _notes(call, project)))


def _notes(call: Call, project: str | None) -> Iterator[Json]:
    for key, text in memory.notes_of(call.host, project).items() if project else ():
        yield {"key": key, "text": text}


def run_trace(call: Call, args: shapes.Tracing) -> shapes.Trace:
    tracer = Tracer(call, args.project_name, args.context)
    head = {"context": tracer.context, "totals": tracer.totals(), "retries": list(tracer.retries.values())}
    return cast(shapes.Trace, fill(call, head, "steps", tracer.steps.values(), args.offset))
