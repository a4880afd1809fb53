"""Keeps the data folder and the store from other users of the machine."""

import stat
from contextlib import suppress
from pathlib import Path


def make_private(path: Path) -> None:
    """Take away the rights of group and others, if it exists. A shared folder such as /tmp is left as it is."""
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & 0o077 and not mode & stat.S_ISVTX:
            path.chmod(mode & ~0o077)
