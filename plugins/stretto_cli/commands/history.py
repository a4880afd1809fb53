"""rewind, erase, and artifact show, log and diff."""

from ..documents import difference, show_document, show_source
from ..narration import local_time
from ..session import Json, Session, UsageError
from ..steps import show_next
from ..terminal import Advice, Part, Styled, one_line
from .status import artifact_row


def rewind(session: Session) -> None:
    session.require_person()
    if session.args.bring_back is not None:
        _bring_back(session, session.args.bring_back)
        return
    (node,) = session.take_project("NODE")
    # Another run may become the active one while the person thinks.
    session.context = session.call("project_status")["context"]
    session.call("node_read", node_id=node)
    args = session.args
    code = "goes back to before it, and a copy is kept" if args.code else "stays as it is"
    session.make_sure(f"Do {node} of {session.context} again, and all that follows it? The code {code}.")
    rewound = session.call(
        "run_rewind", node_id=node, comment=args.comment, reload_pack=args.reload_pack, code=args.code or None
    )
    session.terminal.say(f"Sent {rewound['context']} back to {rewound['nodeId']}.")
    if args.code:
        _show_replaced(session, rewound["code"], "Put back")
    for warning in rewound.get("warnings", ()):
        session.terminal.complain(f"{warning} To take the edit, rewind again with --reload-pack.")
    show_next(session)


def _bring_back(session: Session, number: int) -> None:
    if session.args.code or session.args.comment or session.args.reload_pack:
        raise UsageError("--bring-back only writes files, so it goes with no option of a rewind")
    session.take_project()
    session.context = session.call("project_status")["context"]
    session.make_sure(f"Write the files of copy {number} into the folder of {session.context}?")
    _show_replaced(session, session.call("code_bring_back", number=number), "Brought back")


def _show_replaced(session: Session, replaced: Json, done: str) -> None:
    say, total, files = session.terminal.say, replaced["total"], replaced["files"]
    more = f" and {total - len(files)} more" if total > len(files) else ""
    say(f"{done} {', '.join(files)}{more}." if files else "No file had to change.")
    if replaced["spared"]:
        say(f"Left as they are, since they were ignored or are too large to keep: {', '.join(replaced['spared'])}.")
    if "bringBack" in replaced:
        say("What was replaced is kept. To have it again: ", Advice(replaced["bringBack"], "bold"))


def erase(session: Session) -> None:
    session.require_person()
    if (seq := session.args.event) is not None:
        session.take_project()
        what, arguments = f"the texts and the log of event {seq}", {"event": seq}
    else:
        name, revision = session.take_project("ARTIFACT", "REVISION")
        if not (revision and revision.isdecimal()):
            raise UsageError("a revision is a number, as `stretto artifact log` shows it")
        what, arguments = f"revision {revision} of {name}", {"artifact_id": name, "revision": int(revision)}
    session.make_sure(f"Erase {what}? This cannot be undone.")
    erased = session.call("content_erase", **arguments)
    session.terminal.say(f"Erased {what}. Backups and receipts that were made earlier still hold it.")
    if quoting := [str(other) for other in erased["events"] if other != seq]:
        session.terminal.say(f"It was also erased from the events that quoted it: {', '.join(quoting)}.")
    for path in erased["filesLeft"]:
        session.terminal.complain(f"{path} holds the same content. Edit or delete that file.")


def artifact(session: Session) -> None:
    action = session.take_action("show", "log", "diff")
    if action == "show":
        _show(session)
        return
    if session.args.revision is not None:
        raise UsageError("--revision goes with show")
    name, *revisions = session.take_project("ARTIFACT", *(("[OLD]", "[NEW]") if action == "diff" else ()))
    if not all(word is None or word.isdecimal() for word in revisions):
        raise UsageError("a revision is a number, as `stretto artifact log` shows it")
    history = session.call("artifact_history", artifact_id=name)
    if action == "diff":
        _diff(session, history, *revisions)
    elif session.args.json:
        session.terminal.json(history)
    else:
        session.terminal.table(_row(entry, history["current"]) for entry in history["revisions"])


def _show(session: Session) -> None:
    (name,), revision = session.take_project("[ARTIFACT]"), session.args.revision
    if name is None and revision is not None:
        raise UsageError("ARTIFACT is missing")
    result = (
        session.call("artifact_read", artifact_id=name, revision=revision) if name else session.call("artifact_list")
    )
    if session.args.json:
        session.terminal.json(result)
    elif name:
        show_document(session.terminal, result)
    elif result["artifacts"]:
        session.terminal.table(map(artifact_row, result["artifacts"]))
    else:
        session.terminal.say(f"Nothing has been written in {result['context']}.")


def _row(entry: Json, current: int) -> tuple[Part, ...]:
    verdict = entry["verdict"] or ""
    if entry["channel"]:
        verdict += f" by {entry['by']} ({entry['channel']})" if entry["by"] else f" ({entry['channel']})"
    return (
        Styled(f"revision {entry['revision']}", "bold" if entry["revision"] == current else ""),
        local_time(entry, "%Y-%m-%d %H:%M:%S"),
        Styled(entry["sha256"][:12], "dim"),
        "amendment" if entry["amendment"] else "",
        Styled(verdict, {"approved": "green", "rejected": "red"}.get(entry["verdict"], "")),
        one_line(entry["comment"] or ""),
    )


def _diff(session: Session, history: Json, old: str | None, new: str | None) -> None:
    """By default the current revision, against the one before it."""
    last = int(new or history["current"])
    first = int(old or last - 1)
    before, after = (
        session.call("artifact_read", artifact_id=history["artifactId"], revision=number)
        if number
        else {"revision": 0, "content": ""}
        for number in (first, last)
    )
    changes = difference(before, after)
    if session.args.json:
        session.terminal.json({"artifactId": history["artifactId"], "old": first, "new": last, "diff": changes})
    elif changes:
        show_source(session.terminal, changes, "diff")
    else:
        session.terminal.say(f"Revisions {first} and {last} are the same.")
