"""`python -m stretto_notifications.sender DATA NAME`: sends what waits for one address, in order, and ends."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stretto_hookspecs import StrettoError

from .addresses import Address
from .delivery import Undelivered, sender_for
from .messages import Message
from .outbox import drop, has_expired, waiting

_LONGEST_PAUSE_SECONDS = 60


def send_all(data_dir: Path, name: str) -> None:
    address, pause = Address(data_dir, name), 1
    # Whoever has the lock sends the rest.
    with suppress(Timeout):
        while waiting(data_dir, name):
            with FileLock(address.lock, blocking=False):
                while paths := waiting(data_dir, name):
                    if not address.is_set:
                        drop(data_dir, name)
                    elif _settle(address, paths[0]):
                        pause = 1
                    else:
                        _rest(pause, paths[0])
                        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def _settle(address: Address, path: Path) -> bool:
    """False if it is to be tried again. The file stays until then, so a kill repeats the message."""
    with suppress(FileNotFoundError):  # The address was removed meanwhile.
        if has_expired(path):
            address.note(address.status()[1] or "A message was dropped, as it could not be sent within an hour.")
        else:
            try:
                sender_for(address.read())(Message(*json.loads(path.read_bytes())))
                address.note(None)
            except StrettoError as error:
                address.note(error.message)
                if isinstance(error, Undelivered):
                    return False
            except (ValueError, TypeError):
                address.note("A message was dropped, as its file was damaged.")
        path.unlink(missing_ok=True)
    return True


def _rest(seconds: int, path: Path) -> None:
    for _ in range(seconds):
        if path.exists():
            time.sleep(1)


if __name__ == "__main__":
    send_all(Path(sys.argv[1]), sys.argv[2])
