"""Reloads plugins and packs when their files are saved."""

import logging
import os
import sysconfig
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from watchfiles import watch

from stretto_hookspecs import Host, Reload, StrettoError, describe_error

logger = logging.getLogger("stretto")

_READY_MS = 50


@contextmanager
def watching(
    host: Host, paths: Sequence[str | os.PathLike[str]], on_reload: Callable[[Reload], object] | None
) -> Iterator[None]:
    sources = host.develop(*paths)
    # An editor saves by renaming, so a single file is watched through its folder, unless that holds every library.
    folders = [*sources.packs, *(root if root.is_dir() else root.parent for root in sources.plugins)]
    libraries = Path(sysconfig.get_path("purelib")).resolve()
    watched = {folder.resolve() for folder in folders if folder.is_dir()} - {libraries}

    ready, stop = threading.Event(), threading.Event()
    thread = threading.Thread(
        target=_watch, args=(host, watched, on_reload or _log, ready, stop), name="stretto-watcher", daemon=True
    )
    thread.start()
    ready.wait()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _watch(
    host: Host, folders: set[Path], on_reload: Callable[[Reload], object], ready: threading.Event, stop: threading.Event
) -> None:
    try:
        saves = watch(
            *folders,
            stop_event=stop,
            rust_timeout=_READY_MS,
            yield_on_timeout=True,
            raise_interrupt=False,
            ignore_permission_denied=True,
        )
        # The first yield, with or without a change, shows that the watch is in place.
        for changes in saves:
            ready.set()
            if changes and (changed := _relevant(host, {Path(path) for _, path in changes})):
                _reload(host, changed, on_reload)
    except Exception as error:
        logger.error("Files are no longer being watched: %s", describe_error(error))
    finally:
        ready.set()


def _relevant(host: Host, changed: set[Path]) -> set[Path]:
    """A watched folder can also hold a data folder or a project, which change all the time."""
    sources = host.develop()
    code = [*sources.packs, *sources.plugins]
    return {path for path in changed if any(map(path.is_relative_to, code if path.suffix == ".py" else sources.packs))}


def _reload(host: Host, changed: set[Path], on_reload: Callable[[Reload], object]) -> None:
    try:
        outcome = host.reload(changed)
    except StrettoError as error:
        outcome = Reload(errors=[error.message])
    try:
        on_reload(outcome)
    except Exception as error:
        logger.warning("The listener for reloads failed: %s", describe_error(error))


def _log(outcome: Reload) -> None:
    for line in (*outcome.errors, *outcome.runs):
        logger.warning("%s", line)
