"""A status light that is a file with one line of JSON, for a status bar to read."""

import json
import os
import tempfile
from pathlib import Path

from stretto_hookspecs import Light, LightRequest, hookimpl


class StatusFile(Light):
    name = "file"

    def __init__(self) -> None:
        #: The file, and what it held before the first `show` (None if it was not there).
        self._original: tuple[Path, bytes | None] | None = None

    def show(self, request: LightRequest) -> None:
        if self._original is None:
            path = Path(os.environ.get("STRETTO_STATUS_FILE") or "~/.stretto-status.json").expanduser()
            self._original = path, path.read_bytes() if path.exists() else None
        # JSON escapes whatever the label holds, line breaks and control characters included.
        line = json.dumps({"state": request.state, "colour": request.colour, "label": request.label})
        _replace(self._original[0], f"{line}\n".encode())

    def restore(self) -> None:
        if self._original is not None:
            (path, content), self._original = self._original, None
            if content is None:
                path.unlink(missing_ok=True)
            else:
                _replace(path, content)


def _replace(path: Path, content: bytes) -> None:
    """By renaming, so that a reader never sees half a line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=path.name, delete=False) as draft:
        draft.write(content)
    Path(draft.name).replace(path)


@hookimpl
def stretto_lights() -> list[Light]:
    return [StatusFile()]
