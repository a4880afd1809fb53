"""From a project's log to a receipt."""

import os
from collections.abc import Callable, Iterator

from stretto_hookspecs import StrettoError

from . import document
from .masking import mask_events
from .summary import Json

Ask = Callable[[str, Json], Json]
_PAGE = 10_000


def export(ask: Ask, project: str, context: str | None) -> Json:
    status = ask("project_status", {"project_name": project, "context": context})
    project, context = status.get("project", project), status.get("context")
    events: list[Json] = []
    # It ends with the run's own last event, so that later runs do not change it.
    end = 0
    for event in _log(ask, project):
        if event["data"].get("erased") is True:
            event["masked"] = True
        events.append(event)
        end = len(events) if context and event["context"] == context else end
    if not (context and end):
        raise StrettoError("no_run", f'"{project}" has no run yet, and so no receipt. Start one with `stretto start`.')
    del events[end:]
    base = document.base_of(context, events)
    try:
        document.verify_chain(context, events, base)
    except document.Altered as fault:
        cause = f'The record of project "{project}" is damaged: {fault}.'
        raise StrettoError("store_damaged", f"{cause} Put a backup back with `stretto restore`.") from None
    mask_events([event for event in events if "data" in event], os.environ)
    document.chain_anew(events)
    has_started = False
    for event in events:
        has_started = has_started or event["context"] == context
        if not document.is_evidence(event, context, base, has_started):
            del event["data"]
    return document.seal(project, context, events)


def _log(ask: Ask, project: str) -> Iterator[Json]:
    after, head = 0, 1
    while after < head:
        page = ask("event_list", {"project_name": project, "after": after, "limit": _PAGE})
        yield from page["events"]
        after, head = page["after"], page["head"]


def render(receipt: Json, format: str) -> str:
    if format == "json":
        return document.to_text(receipt)
    from . import markdown, page

    return markdown.render(receipt) if format == "md" else page.render(receipt)
