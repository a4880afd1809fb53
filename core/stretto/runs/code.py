"""The run's change as something to review: an artifact that the engine writes, whose revisions are snapshots."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from textwrap import indent
from typing import Any

from stretto_hookspecs import ChangedFile, Workspace, clip, decode_text, mask_secrets
from stretto_hookspecs import event_types as events

from .. import artifacts
from ..machine.nodes import Node
from ..machine.records import CheckResult, Revision
from ..machine.run import Run
from ..packs.format import CODE_APPROVED
from ..registry.workspaces import workspace_of
from ..store.scope import RunScope
from . import attempts

_LISTED_FILES = 200
_DOUBTS = 10
_UNCHECKED = "The code has changed since its last passing check. The checks run again before the run completes."
#: A comment on lines begins with PATH:LINE or PATH:FIRST-LAST.
_ON_LINES = re.compile(r"^[-*\s]*`?(?:\./)?([^\s`:][^\n`:]*):(\d{1,9})(?:-(\d{1,9}))?\b", re.MULTILINE)
_QUOTED_PLACES, _QUOTED_LINES, _AROUND = 20, 30, 2


def printable(path: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def as_event(changes: Sequence[ChangedFile]) -> events.SourceChanged:
    files = []
    for file in changes[:_LISTED_FILES]:
        path = printable(file.path)
        files.append(events.FileEntry(path=path, status=file.status, added=file.added, removed=file.removed))
        if file.was:
            files[-1]["was"] = printable(file.was)
    added, removed = sum(file.added for file in changes), sum(file.removed for file in changes)
    return {"files": files, "total": len(changes), "added": added, "removed": removed}


def record_change(scope: RunScope, changes: Sequence[ChangedFile] | None) -> None:
    """None: its snapshots are not there. A remote run's are commits, which this machine may only lack for now."""
    run = scope.run
    if changes is None:
        if run.change and run.folder:
            scope.emit_as_engine(events.SourceChangeLost)
    elif (changes or run.change) and (change := as_event(changes)) != run.change:
        scope.emit_as_engine(events.SourceChanged, **change)


def current(run: Run) -> Revision | None:
    artifact = run.artifacts.get(run.definition.code)
    return artifact.current if artifact else None


def _is_due(run: Run, above: Any, files: int | None, lines: int) -> bool:
    """`files` is None if the change is not known. Once the code has been shown, every later version of it is."""
    setting = run.settings["review"]
    is_asked_for = setting is True or (isinstance(setting, dict) and setting.get(run.definition.code) is True)
    if not run.reviews_code:
        return False
    if current(run) or files is None:
        return True
    return files > 0 and (is_asked_for or above is None or lines > above)


def review_test(run: Run) -> Callable[[Workspace], bool]:
    """Tells, after the transaction, whether the run cannot complete, as its code stands, without a verdict on that."""
    limits = [
        getattr(clause.spec, "above", None)
        for gate in (run.tree.blueprints if run.reviews_code else ())
        for clause in gate.clauses
        if clause.spec.type == CODE_APPROVED
        and all(outer.edge in ("child", "root", "patchRoot") for outer in gate.lineage())
        and not run.nodes[gate.spec.id].granted
    ]
    always, if_changed = (any(_is_due(run, above, files, 0) for above in limits) for files in (0, 1))
    version = run.version or ""

    def test(workspace: Workspace) -> bool:
        # `run.change` would not do: for landed work it is recorded after the report, by when a check may have begun.
        changes = workspace.changes("start", version) if limits and not always else None
        lines = sum(file.added + file.removed for file in changes or ())
        return always or (bool(changes) and (if_changed or any(lines > (above or 0) for above in limits)))

    return test


def _left_by_checks(run: Run, key: str) -> Iterator[Any]:
    for node in {**run.provers, **run.judging}.values():
        yield from (check.evidence[key] for check in node.checks.values() if check.evidence.get(key))


def doubts(run: Run) -> list[str]:
    """What a reviewer of the code should know that its checks do not show."""
    found = (str(text) for texts in _left_by_checks(run, "weaker") if isinstance(texts, list) for text in texts)
    return [f"The evidence is weaker: {clip(text, 300)}" for text in dict.fromkeys(found)][:_DOUBTS]


def submit(scope: RunScope, check: CheckResult) -> Revision | None:
    """The revision that stands for what `code_approved` found, or None if that needs no verdict."""
    run, key, found = scope.run, scope.run.definition.code, check.evidence
    questions = list(dict.fromkeys(map(str, _left_by_checks(run, "reviewQuestion"))))
    above = None if found.get("unseen") else check.params.get("above")
    if not ((questions and run.reviews_code) or _is_due(run, above, found["files"], found["lines"])):
        return None
    label, last = found["snapshot"] or check.version, current(run)
    same = last if last and last.snapshot == label else None
    # The person sees it again, or an agent that sees nothing to change would be sent round until its retries ran out.
    has_come_back = same and same.verdict == "rejected" and check.requested > same.judged
    if same is None or same.verdict == "withdrawn" or has_come_back:
        head = [_unchanged(scope)] if has_come_back else []
        head += [_UNCHECKED] if check.tree and run.verified_tree not in (None, check.tree) else []
        text = "\n\n".join([*head, *questions, *doubts(run), scope.tx.blob(check.log or ""), f"Snapshot: {label}\n"])
        artifacts.submit(scope, key, text, label)
    return current(run)


def _unchanged(scope: RunScope) -> str:
    """With what the last role that could have changed the code had to say."""
    run, text = scope.run, "The code is just as it was when you rejected it."
    last = next((one for one in reversed(run.dispatches) if run.definition.roles[one.role].writes != []), None)
    if last is None:
        return text
    outputs = (run.artifacts[key].current for key in run.outputs_of(last.node) if key in run.artifacts)
    said = "\n".join(filter(None, (last.note, *(scope.tx.blob(output.sha256) for output in outputs if output))))
    return f"{text} The {last.role} says:\n{indent(clip(said, 2000), '> ')}" if said else text


def withdraw_if_moot(scope: RunScope) -> None:
    """A verdict is wanted only while a gate, or the run's end, waits for it."""
    run = scope.run
    if run.definition.code in run.reviews and not any(map(_waits_for_code, run.judging.values())):
        scope.emit_as_engine(events.ReviewWithdrawn, artifact=run.definition.code)


def _waits_for_code(node: Node) -> bool:
    return node.phase == "closing" or any(clause.spec.type == CODE_APPROVED for clause in node.blueprint.leaves())


def rejection(revision: Revision) -> str:
    return f"The person rejected the code (revision {revision.number})" + (
        f": {revision.comment}" if revision.comment else "."
    )


def commented_lines(workspace: Workspace, revision: Revision) -> str:
    """The lines that a comment names, as the person saw them."""
    quotes = []
    for path, first, last in list(dict.fromkeys(_ON_LINES.findall(revision.comment or "")))[:_QUOTED_PLACES]:
        lines = decode_text(workspace.read(revision.snapshot or "", path) or b"", errors="replace").split("\n")
        named = range(int(first), int(last or first) + 1)
        shown = range(max(1, named.start - _AROUND), min(len(lines) + 1, named.stop + _AROUND))[:_QUOTED_LINES]
        if shown and any(lines):
            rows = (f"{'>' if n in named else ' '} {n} | {clip(lines[n - 1].rstrip(), 200)}" for n in shown)
            quotes.append("\n".join([f"\n{path}:{first}{f'-{last}' if last else ''}", *rows]))
    return mask_secrets("".join(quotes))


def reader(scope: RunScope, revision: Revision | None, whole: bool = False) -> Callable[[], str]:
    """Gives what a revision shows a person, or with None the change as it is now. Call it after the transaction."""
    run, workspace = scope.run, workspace_of(scope.tx, scope.run)
    first = [path for paths in _left_by_checks(run, "reviewFirst") for path in paths]
    head, old, ends = "", "start", attempts.last_snapshots(run)
    if revision:
        head, ends = f"{scope.tx.blob(revision.sha256)}\n", [revision.snapshot or ""]
        earlier = () if whole else run.artifacts[run.definition.code].revisions[: revision.number - 1]
        judged = next((one for one in reversed(earlier) if one.verdict in ("approved", "rejected")), None)
        if judged and judged.snapshot and judged.snapshot != revision.snapshot:
            said = f" ({clip(judged.comment, 2000)})" if judged.comment else ""
            head += f"Since revision {judged.number}, which was {judged.verdict}{said}:\n\n"
            old = judged.snapshot

    def read() -> str:
        patch = next((found for new in ends if (found := workspace.diff(old, new, first)) is not None), None)
        if patch is None:
            return f"{head}There is no snapshot to compare with. The code is in {workspace.description}.\n"
        return head + (patch.decode(errors="backslashreplace") or "No file has changed.\n")

    return read
