"""Hashes of content and of files, and the one spelling of JSON that is hashed."""

import hashlib
import json
import os
import stat
import time

# A file can change twice within one tick of its file system's clock, so a fresh timestamp proves nothing.
_SETTLED_NS = 2_000_000_000

canonical = json.JSONEncoder(separators=(",", ":"), sort_keys=True, allow_nan=False, check_circular=False).encode


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


class FileHashes:
    """Reads a file again only when it may have changed."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[tuple[int, ...], str]] = {}

    def of(self, path: str) -> str | None:
        """The SHA-256 of a regular file; None for a missing one, a link or anything else."""
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        signature = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        known = self._known.get(path)
        if known and known[0] == signature:
            return known[1]
        is_settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NS
        with open(path, "rb") as file:  # noqa: PTH123
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if is_settled:
            self._known[path] = (signature, digest)
        return digest
