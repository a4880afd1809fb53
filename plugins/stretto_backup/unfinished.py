"""One backup or restore at a time, and the clearing up after it, whether it ended, failed or was killed."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from stretto_hookspecs import Host, StrettoError, save_file

from . import CLEANUP, disk
from .exchange import STREAM, Exchange

logger = logging.getLogger("stretto")

#: It holds the path of the archive that is being written.
_DRAFT = "draft"


@contextmanager
def working(host: Host) -> Iterator[Path]:
    """Gives the folder whose content is cleared up afterwards."""
    folder = CLEANUP.folder(host.data_dir)
    disk.make_folder(host.data_dir)
    with _lock(host, "working"):
        _settle(host, folder, was_killed=True)
        try:
            yield folder
        finally:
            _settle(host, folder, was_killed=False)


def clean_up(host: Host, folder: Path) -> None:
    # Engines that start together wait for the first one's clearing up, but none waits for a backup that is running.
    with ExitStack() as locks:
        try:
            locks.enter_context(_lock(host, "cleaning"))
            locks.enter_context(_lock(host, "working").acquire(blocking=False))
        except Timeout:
            return
        except OSError as error:
            raise _stuck(folder, error) from None
        _settle(host, folder, was_killed=True)


def draft_for(path: Path, folder: Path) -> Path:
    """A temporary name beside `path`."""
    draft = path.absolute().with_name(f".stretto-{uuid4().hex}.tmp")
    with suppress(OSError):  # A full disk is the very time to make a backup on another.
        disk.make_folder(folder)
        save_file(folder / _DRAFT, os.fsencode(draft), mode=0o600)
    return draft


def _lock(host: Host, name: str) -> FileLock:
    return FileLock(host.data_dir / f".backup-{name}.lock", mode=0o600)


def _settle(host: Host, folder: Path, was_killed: bool) -> None:
    try:
        for entry in sorted(folder.glob("*")):
            if entry.is_dir():
                _settle_restore(host, Exchange(host.data_dir, entry), was_killed)
                continue
            if entry.name == _DRAFT:
                with suppress(OSError):  # Its disk may be gone.
                    Path(os.fsdecode(entry.read_bytes())).unlink()
            entry.unlink()
    except OSError as error:
        raise _stuck(folder, error) from None
    disk.remove_if_empty([folder, folder.parent])


def _settle_restore(host: Host, exchange: Exchange, was_killed: bool) -> None:
    if exchange.phase == "moved":
        mark = _read_mark(host, exchange)
        if mark is None:
            logger.warning(
                "A restore in %s was cut short, and the store that it wrote is not this one, or cannot be read. "
                "Start Stretto with that store, or restore again.",
                host.data_dir,
            )
            return
        exchange.enter("committed" if mark == "committed" else "moving")
    if phase := exchange.phase:
        (exchange.finish if phase == "committed" else exchange.undo)()
        if was_killed:
            outcome = f"finished. What it replaced is in {exchange.safety}" if phase == "committed" else "undone"
            aside = f" Files that it displaced are in {exchange.aside}" if exchange.aside.exists() else ""
            logger.warning("A restore that was cut short has been %s.%s", outcome, aside)
    with suppress(StrettoError), closing(host.open_store()) as store:
        if exchange.mark_in(store):
            store.begin([STREAM])
            exchange.mark(store, None)
            store.commit()
    shutil.rmtree(exchange.folder)


def _read_mark(host: Host, exchange: Exchange) -> str | None:
    with suppress(StrettoError), closing(host.open_store()) as store:
        store.begin([STREAM])  # A server may still be carrying out the killed process's commit.
        return exchange.mark_in(store)
    return None


def _stuck(folder: Path, error: OSError) -> StrettoError:
    return StrettoError(
        "os_error",
        f"A backup or restore was cut short, and cannot be cleared up ({error}). Mend that and try again. "
        f"Do not delete {folder}, which may hold your files.",
    )
