"""Measures JSON before it is parsed, since a value of 3 bytes can take 100 in memory."""

import json
import re

#: Up to the next comma or opening bracket outside a string. Nothing is tried twice, so the time is linear.
_VALUE = re.compile(rb'(?:[^",\[{]++|"[^"\\]*+(?:\\.[^"\\]*+)*+")*+[,\[{]', re.DOTALL)


def count_json_values(content: bytes, limit: int) -> int:
    """How many items and members JSON has at any depth, or `limit` + 1 if more. An empty list or object holds one."""
    if not (encoding := json.detect_encoding(content)).startswith("utf-8"):
        content = content.decode(encoding, "replace").encode()
    count = end = 0
    while count <= limit and (found := _VALUE.match(content, end)):
        count, end = count + 1, found.end()
    return count
