"""What an adapter cannot tell from the files when it uninstalls: what was there before.

Taking our parts out leaves a *bare* file, which is nearly always the file as it was found. The record holds only the
difference, such as a container that was there but empty, or a value that setup replaced.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from stretto_hookspecs import FileChange, SetupRequest

from ..editing import says_all_of
from .disk import write
from .patches import Patch, apply, patches_between


class Record:
    def __init__(self, client: str, request: SetupRequest) -> None:
        place = request.home if request.scope == "user" else request.project_dir
        self._path = request.data_dir / ".setup" / f"{client}-{request.scope}-{sha256(bytes(place)).hexdigest()[:12]}"
        saved: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            saved = json.loads(self._path.read_bytes())
        #: Those that setup made.
        self.folders: list[str] = saved.get("folders", [])
        #: Path → the patches that turn the bare file into the one that was found; None if there was none.
        self._files: dict[str, list[Patch] | None] = saved.get("files", {})

    def note_folders(self, made: Iterable[Path]) -> None:
        self.folders = sorted({*self.folders, *map(str, made)})

    def note_file(self, bare: FileChange, found: bytes | None) -> None:
        patches = None if found is None else patches_between(_text(bare.content), _text(found))
        self._files[str(bare.path)] = patches

    def as_found(self, bare: FileChange) -> FileChange:
        """The change with what setup displaced put back, unless that would undo something done since."""
        if bare.content is None and bare.path.is_symlink() and str(bare.path) not in self._files:
            # For all we know its target was there, and the link must not be left dangling.
            return FileChange(path=bare.path, content=b"{}\n" if bare.path.suffix.startswith(".json") else b"")
        patches = self._files.get(str(bare.path))
        if patches is None:
            return bare
        text = _text(bare.content)
        restored = apply(patches, text)
        if restored is None or not says_all_of(bare.path, restored, text):
            return bare
        return FileChange(path=bare.path, content=restored.encode(errors="surrogateescape"))

    def save(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write(self._path, json.dumps({"folders": self.folders, "files": self._files}).encode(), 0o600)

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
            self._path.parent.rmdir()


def _text(content: bytes | None) -> str:
    return (content or b"").decode(errors="surrogateescape")
