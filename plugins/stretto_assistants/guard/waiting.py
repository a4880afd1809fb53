"""What waits for the person in a session's runs, and which of it the session has been shown."""

from __future__ import annotations

from . import files
from .session import name_of, place_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json
    from .session import Session

_PROPOSING = ("project_init", "command_propose")


class Item:
    def __init__(self, project: str, context: str | None, kind: str, subject: str, version: object = None) -> None:
        self.project, self.context = project, context
        #: review, question, confirmation or decision.
        self.kind = kind
        #: The artifact, the request or the node; for a run that has failed, the run.
        self.subject = subject
        #: A review's revision, or the time since which a decision has waited.
        self.version = version
        self.summary = ""
        self.is_amendment = False

    @property
    def key(self) -> tuple[object, ...]:
        # A request's id is unique in its project.
        return self.project, self.version and self.context, self.subject, self.version

    @property
    def verbs(self) -> tuple[str, ...]:
        if self.kind == "review":
            return ("approve", "keep", "reject") if self.is_amendment else ("approve", "reject")
        if self.kind == "decision":
            return ("retry",) if self.subject == self.context else ("retry", "skip")
        return ("answer",) if self.kind == "question" else ("confirm", "decline")

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.subject, self.context, self.project))))

    def name_among(self, items: list[Item]) -> str:
        """The fewest words that tell it from the others."""
        others = [item.labels for item in items if item is not self and item.kind == self.kind]
        count = next((n for n in (1, 2) if all(labels[:n] != self.labels[:n] for labels in others)), 3)
        return " ".join(self.labels[:count])

    def __str__(self) -> str:
        if self.kind == "review":
            return f'revision {self.version} of "{self.subject}" in {self.context}'
        is_node = self.kind == "decision" and self.subject != self.context
        return f'"{self.subject}" in {self.context}' if is_node else self.subject


def items_of(session: Session, *more: list[str | None]) -> list[Item]:
    """Those of its runs, and of their projects. A failed run or a project with no run counts once it was shown."""
    notes = {path: files.read(path) for path in session.files_of("shown")}
    places = [*map(name_of, session.runs), *(note["run"] for note in notes.values() if note), *more]
    items = []
    for run in session.runs:
        # This takes in an edit of a document's file, which is a new revision.
        for review in session.look_up("review_list", place_of(run)).get("reviews", ()):
            items.append(Item(run["project"], run["context"], "review", review["artifactId"], review["revision"]))
            items[-1].is_amendment = review["amendment"]
    for project in dict.fromkeys(place[0] for place in places):
        for entry in session.look_up("inbox_list", {"project_name": project}).get("items", ()):
            context, kind = entry["context"], entry["kind"]
            if kind not in ("review", "parked") and (context is None or [project, context] in places):
                subject = context if entry["id"] == f"{context}/failed" else entry["subject"]
                items.append(
                    Item(entry["project"], context, kind, subject, entry["since"] if kind == "decision" else None)
                )
                items[-1].summary = entry["summary"]
    for path in notes.keys() - {session.file("shown", *item.key) for item in items}:
        files.remove(path)
    return items


def was_shown(session: Session, item: Item) -> bool:
    return session.has("shown", *item.key)


def show(session: Session, items: list[Item], among: list[Item]) -> list[str]:
    """The lines that tell the main thread of these, which then count as shown."""
    for item in items:
        files.write(session.file("shown", *item.key), {"run": [item.project, item.context]})
    return [line(item, among) for item in items]


def line(item: Item, among: list[Item]) -> str:
    name = item.name_among(among)
    if item.kind == "review":
        keep = f", `keep {name}` (approves, and leaves finished work as it is)" if item.is_amendment else ""
        lines = " Comments may follow, one to a line, as `PATH:LINE: text`." if item.subject == "code" else ""
        return (
            f"R{str(item)[1:]} waits for the person. Show it to them if you have not (artifact_read); they can answer "
            f"here with `approve {name}`{keep} or `reject {name}: why`.{lines}"
        )
    endings = {"answer": ": text", "decline": ": why", "retry": ": any advice"}
    how = " or ".join(f"`{verb} {name}{endings.get(verb, '')}`" for verb in item.verbs)
    return f"{item} waits for the person: {item.summary} They can answer here with {how}."


def note_reply(session: Session, operation: str, project: str, context: str | None, result: Json) -> str | None:
    action = result.get("nextAction") or {}
    listed = [Item(project, context, "review", r["artifactId"], r["revision"]) for r in action.get("reviews", ())]
    asked = [Item(project, context, "", request["id"]) for request in action.get("requests", ())]
    may_be_news = (
        operation in _PROPOSING
        or action.get("type") in ("decide", "failed")
        or result.get("error", {}).get("code") == "needs_person"
        or not all(was_shown(session, item) for item in (*listed, *asked))
    )
    if not may_be_news:
        return None
    items = items_of(session, [project, context])
    # A document may have been edited since the reply.
    revisions = [item.key[1:] for item in listed]
    own = (item for item in items if item.context in (None, context))
    news = [
        item for item in own if (item.kind != "review" or item.key[1:] in revisions) and not was_shown(session, item)
    ]
    return "\n".join(show(session, news, items)) or None
