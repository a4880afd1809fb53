"""Each version of an uploaded pack is one blob, and is unpacked once on each machine."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import Finding, Host, StrettoError


class UploadedPacks:
    def __init__(self, host: Host) -> None:
        self._blobs = host.blobs("packs")
        self._cache = host.data_dir / ".cache" / "packs"

    def versions(self) -> Mapping[str, str]:
        return self._blobs.hashes()

    def folders(self) -> dict[str, Path]:
        # Checking a pack must not make a store.
        if not (self._blobs.is_store_open or self._cache.exists()):
            return {}
        return {name: self._unpacked(name, version) for name, version in self.versions().items()}

    def local_copy(self, folder: Path) -> Path | None:
        is_uploaded = folder.parts[-4:-2] == self._cache.parts[-2:]
        return self._unpacked(folder.name, folder.parent.name) if is_uploaded else None

    def damage(self) -> Iterator[Finding]:
        for name, version in self.versions().items():
            try:
                self._blobs.get(version)
            except StrettoError as error:
                if error.code != "store_damaged":
                    raise
                message = "Its stored files are missing or altered. Put a backup back with `stretto restore`."
                yield Finding(subject=f"uploaded pack {name}", status="error", message=message)

    def stage(self, name: str, files: Mapping[str, str]) -> Path:
        """Unpack a version that has not been published, to be checked."""
        return self._unpacked(name, hashlib.sha256(_packed(files).encode()).hexdigest(), files)

    def publish(self, name: str, files: Mapping[str, str]) -> None:
        self._blobs.set(name, _packed(files))

    def remove(self, name: str) -> None:
        """Its blobs stay, for the runs that use them."""
        self._blobs.set(name, None)

    def _unpacked(self, name: str, version: str, files: Mapping[str, str] | None = None) -> Path:
        folder = self._cache / version / name
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(dir=folder.parent, prefix="."))
            try:
                for path, text in (files or json.loads(self._blobs.get(version))).items():
                    (scratch / path).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / path).write_bytes(text.encode(errors="replace"))
                with suppress(OSError):  # Another process was first.
                    scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
        return folder


def _packed(files: Mapping[str, str]) -> str:
    return json.dumps(files, sort_keys=True)
