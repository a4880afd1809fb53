"""Text that is safe to show a person."""

import re

#: Terminal controls and direction overrides, with which a document could hide or rewrite what the person reads.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    return _INVISIBLE.sub("\ufffd", text)
