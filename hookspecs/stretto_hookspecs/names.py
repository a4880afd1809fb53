"""Names that become part of a path, and so must stay inside their folder on every system; and URLs."""

import re
import unicodedata

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MAX_CHARACTERS = 64
_MAX_BYTES = 200
_URL = re.compile(r"(https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:")


def is_url(source: str) -> bool:
    """Whether a project's source is a URL, and no folder."""
    return _URL.match(source) is not None


def name_fault(name: str, punctuation: str = " -_") -> str | None:
    """Why `name` will not do, or None. Letters and digits may be of any script."""
    if not name or len(name) > _MAX_CHARACTERS or len(name.encode(errors="replace")) > _MAX_BYTES:
        return f"it must have 1 to {_MAX_CHARACTERS} characters"
    if not all(c in punctuation or unicodedata.category(c)[0] in "LNM" for c in name):
        marks = " ".join(punctuation.strip())
        return f"it may hold only letters, digits, {'spaces, ' if ' ' in punctuation else ''}and {marks}"
    if name[0] in " .-" or name[-1] in " ." or ".." in name:
        return "it must not start with a space, dot or dash, end with a space or dot, or hold two dots in a row"
    if _DEVICE.fullmatch(name):
        return "Windows reserves it"
    return None
