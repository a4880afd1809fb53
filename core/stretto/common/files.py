"""Writing Stretto's own files, and keeping them from other users of the machine."""

import os
import stat
import uuid
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=4096)
def joined(*parts: str | Path) -> Path:
    """A call names the same few files many times, and building their paths anew was a fifth of its work."""
    return Path(*parts)


def make_private(path: Path) -> None:
    """Take away the rights of group and others, if it exists. A shared folder such as /tmp is left as it is."""
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & 0o077 and not mode & stat.S_ISVTX:
            path.chmod(mode & ~0o077)


def replace_file(path: Path, content: str | bytes) -> None:
    """A reader sees the old content or the new, even after a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
