"""Telling a URL from a folder."""

import re

_URL = re.compile(r"(https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:")


def is_url(source: str) -> bool:
    """Whether a project's source is a URL, and no folder."""
    return _URL.match(source) is not None
