"""From a project's log to a receipt."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import StrettoError

from . import document
from .local_paths import hide_paths, hide_paths_in
from .masking import mask_events, mask_text
from .summary import RECHECKED, Json

Ask = Callable[[str, Json], Json]
_PAGE = 10_000


class Export:
    """One run's receipt."""

    def __init__(self, ask: Ask, data_dir: Path, project: str, context: str | None) -> None:
        status = ask("project_status", {"project_name": project, "context": context})
        project, context = status.get("project", project), status.get("context")
        log = _log_until_end(ask, project, context)
        if not (context and log):
            message = f'"{project}" has no run yet, and so no receipt. Start one with `stretto start`.'
            raise StrettoError("no_run", message)
        try:
            document.verify_log(log)
        except document.Altered as fault:
            cause = f'The record of project "{project}" is damaged: {fault}.'
            raise StrettoError("store_damaged", f"{cause} Put a backup back with `stretto restore`.") from None
        # What another run's event names as a secret is one here too.
        self._secrets = mask_events(log, os.environ)
        events = list(document.evidence(context, log))
        start = next(event["data"] for event in events if event["type"] == "run.started")
        self._folders = [start.get(key) for key in ("folder", "origin")]
        hide_paths(events, data_dir)
        document.chain_anew(events)
        self._ask, self._data_dir, self._run = ask, data_dir, {"project_name": project, "context": context}
        self.receipt = document.seal(project, context, events)

    def render(self, format: str, tree: str | None) -> str:
        """`tree` is that of the code which a reader will take it to speak of, if that is known."""
        if format == "json":
            return document.to_text(self.receipt)
        from . import markdown, page

        draw = markdown.render if format == "md" else page.render
        return draw(self.receipt, tree, self._closing_note())

    def present_tree(self) -> str | None:
        # A run's worktree may be gone, and a team's server reads no folder.
        with suppress(StrettoError):
            return str(self._ask("source_hash", self._run)["tree"])
        return None

    def _closing_note(self) -> str:
        closing = self.receipt["summary"]["closing"] or {"artifact": None, "note": None}
        if closing["artifact"]:
            with suppress(StrettoError):
                query = {**self._run, "artifact_id": closing["artifact"], "revision": closing["revision"]}
                text = mask_text(self._ask("artifact_read", query)["content"], self._secrets)
                return hide_paths_in(text, self._folders, self._data_dir)
        return str(closing["note"] or "")


def _log_until_end(ask: Ask, project: str, context: str | None) -> list[Json]:
    """It ends with the last event that moved or checked the run, so that no later run or push changes a receipt."""
    events: list[Json] = []
    end = 0
    for event in _log(ask, project):
        if event["data"].get("erased") is True:
            event["masked"] = True
        events.append(event)
        if event["context"] == context and ("/" not in event["type"] or event["type"] == RECHECKED):
            end = len(events)
    return events[:end]


def _log(ask: Ask, project: str) -> Iterator[Json]:
    after, head = 0, 1
    while after < head:
        page = ask("event_list", {"project_name": project, "after": after, "limit": _PAGE})
        yield from page["events"]
        after, head = page["after"], page["head"]
