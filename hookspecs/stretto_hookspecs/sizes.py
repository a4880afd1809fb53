"""Measures JSON before it is parsed, since a value of 3 bytes can take 100 in memory."""

import json
import re

#: Up to the next comma or opening bracket outside a string. Nothing is tried twice, so the time is linear.
_VALUE = re.compile(r'(?:[^",\[{]++|"[^"\\]*+(?:\\.[^"\\]*+)*+")*+[,\[{]', re.DOTALL)


def json_exceeds(content: bytes, values: int) -> bool:
    """Whether JSON has more than that many items and members, at any depth. An empty list or object holds one."""
    if sum(map(content.count, (b",", b"[", b"{"))) <= values:
        return False
    text, end = content.decode(json.detect_encoding(content), "replace"), 0
    for _ in range(values + 1):
        if not (found := _VALUE.match(text, end)):
            return False
        end = found.end()
    return True
