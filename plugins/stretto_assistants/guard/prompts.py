"""Tells the person's own words from what their editor attached to a prompt."""

import re

_CODEX_OPENINGS = ("# Context from my IDE setup", "# Files mentioned by the user", "<in-app-browser-context")
_CODEX_REQUEST = r"(?m)^## My request(?: for Codex)?:"
_TAG = r"ide_\w+|system-reminder"


def own_words(prompt: str) -> str:
    """Attached text comes from files, which an agent may have written to look like the end of an attachment."""
    if prompt.lstrip().startswith(_CODEX_OPENINGS):
        # The editor's own heading comes after all that it attached.
        *attached, prompt = re.split(_CODEX_REQUEST, prompt)
        if not attached:
            return ""
    closed = re.findall(f"</({_TAG})>", prompt)
    # A tag that closes twice may have been closed by its own content, so then all up to the last end is attached.
    rest = r".*?</\1>" if len(set(closed)) == len(closed) else f".*</(?:{_TAG})>"
    return re.sub(rf"(?s)<({_TAG})[\s>]{rest}", "\n", prompt).strip()
