"""The person at this machine, and text that is safe to show them."""

import getpass
import re

from stretto_hookspecs import Caller

#: Terminal controls and direction overrides, with which a document could hide or rewrite what the person reads.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    return _INVISIBLE.sub("\ufffd", text)


def local_person(channel: str) -> Caller:
    try:
        return Caller.person(getpass.getuser(), channel)
    except (KeyError, OSError):  # A container's user may have no name.
        return Caller.person("unknown", channel)
