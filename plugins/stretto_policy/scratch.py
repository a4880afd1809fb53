"""The empty folder that stands for a remote project's code outside a worker's task, where there is no checkout."""

import threading
from tempfile import TemporaryDirectory

from stretto_hookspecs import Host

_folders: dict[tuple[Host, str], TemporaryDirectory[str]] = {}
_lock = threading.Lock()


def scratch_folder(host: Host, project: str) -> str:
    """The same one until the engine closes, which removes it."""
    key = (host, project)
    with _lock:
        if key not in _folders:
            _folders[key] = TemporaryDirectory(prefix="stretto-", ignore_cleanup_errors=True)
            host.on_close(lambda: _folders.pop(key).cleanup())
        return _folders[key].name
