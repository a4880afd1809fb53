"""Answers an assistant's hook events.

It starts anew for every tool call, so what it imports is most of its cost: no pathlib, typing or dataclasses, and the
engine only through `Session.engine`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
