"""The guard's own small files. Hooks run side by side, so each file is replaced whole."""

from __future__ import annotations

import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json

_KEPT_SECONDS = 30 * 24 * 3600


def read(path: str) -> Json:
    """Empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return dict(json.loads(file.read()))
    except FileNotFoundError:
        return {}


def write(path: str, content: object) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = f"{path}.{os.getpid()}.tmp"
    with open(temporary, "w", encoding="ascii") as file:
        file.write(json.dumps(content))
    for tries_left in reversed(range(20)):
        try:
            os.replace(temporary, path)
            break
        except PermissionError:  # Windows replaces no file that another hook is reading.
            if not tries_left:
                raise
            time.sleep(0.01)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def touch(path: str) -> None:
    try:
        os.utime(path)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "ab").close()


def remove_old(folder: str) -> None:
    for parent, folders, names in os.walk(folder):
        for name in (*folders, *names):
            try:
                if os.path.getmtime(path := os.path.join(parent, name)) < time.time() - _KEPT_SECONDS:
                    (os.rmdir if name in folders else os.unlink)(path)
            except OSError:
                pass  # Another hook was quicker, or the folder is not empty yet.
