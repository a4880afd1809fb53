"""What an adapter cannot tell from the files when it uninstalls: what was there before.

Taking our parts out leaves a *bare* file, which is nearly always the file as it was found. The record holds only the
difference, such as a container that was there but empty, or a value that setup replaced.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, TypedDict

from stretto_hookspecs import FileChange, SetupRequest, says_all_of

from .disk import read, write
from .patches import Patch, apply, patches_between


class _File(TypedDict):
    existed: bool
    #: They turn the bare file into the one that was found.
    patches: list[Patch]


class Record:
    def __init__(self, client: str, request: SetupRequest) -> None:
        place = request.home if request.scope == "user" else request.project_dir
        self.path = request.data_dir / ".setup" / f"{client}-{request.scope}-{sha256(bytes(place)).hexdigest()[:12]}"
        saved: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            saved = json.loads(self.path.read_bytes())
        #: Those that setup made.
        self.folders: list[str] = saved.get("folders", [])
        self._files: dict[str, _File] = saved.get("files", {})
        #: While setup writes. These patches start from the file as it is written, since the bare one is not yet known.
        self._writing: dict[str, _File] = saved.get("writing", {})

    def note_folders(self, made: Iterable[Path]) -> None:
        self.folders = sorted({*self.folders, *map(str, made)})

    @property
    def is_writing(self) -> bool:
        return bool(self._writing)

    def knows(self, path: Path) -> bool:
        return str(path) in self._files

    def note_writing(self, path: Path, content: bytes | None, found: bytes | None) -> None:
        patches = patches_between(_text(content), _text(found))
        self._writing[str(path)] = _File(existed=found is not None, patches=patches)

    def note_written(self, bare_files: Iterable[FileChange]) -> None:
        """Setup has ended, or was killed. A file that it had not come to is as it was found, and needs no note."""
        for bare in bare_files:
            file = self._writing.get(str(bare.path))
            if file and (found := apply(file["patches"], _text(read(bare.path)))) is not None:
                patches = patches_between(_text(bare.content), found)
                self._files[str(bare.path)] = _File(existed=file["existed"], patches=patches)
        self._writing = {}

    def hand_over(self, path: Path, heir: "Record", heirs_path: Path) -> None:
        """Leave it to another setup's uninstall to give this file back."""
        if file := self._files.get(str(path)):
            heir._files[str(heirs_path)] = file
            heir.note_folders(folder for folder in path.resolve().parents if str(folder) in self.folders)
            heir.save()

    def as_found(self, bare: FileChange) -> FileChange:
        """The change with what setup displaced put back, unless that would undo something done since."""
        file, text = self._files.get(str(bare.path)), _text(bare.content)
        if file is None:
            if bare.content is None and bare.path.is_symlink():
                # For all we know its target was there, and the link must not be left dangling.
                return replace(bare, content=b"{}\n" if bare.path.suffix.startswith(".json") else b"")
            return bare
        restored = apply(file["patches"], text)
        if restored == "":
            return replace(bare, content=b"" if file["existed"] else None)
        if restored is None or not says_all_of(bare.path, restored, text):
            return bare
        return replace(bare, content=restored.encode(errors="surrogateescape"))

    def save(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        saved = {"folders": self.folders, "files": self._files, "writing": self._writing}
        write(self.path, json.dumps(saved).encode(), 0o600)

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()
            self.path.parent.rmdir()


def _text(content: bytes | None) -> str:
    return (content or b"").decode(errors="surrogateescape")
