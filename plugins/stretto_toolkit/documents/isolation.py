"""Parses a document in a process of its own. No limit on a file's size bounds what the libraries make of it."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from ..sources import Failure
from .opening import Document, explaining

_MEMORY_MIB = 640
_PROCESSOR_SECONDS = 120
_POLL_SECONDS = 0.02
#: The reader's exit statuses.
_NO_MEMORY, _NO_TIME = 71, 72
_LIMITS = {_NO_MEMORY: f"{_MEMORY_MIB} MiB of memory", _NO_TIME: f"{_PROCESSOR_SECONDS} seconds"}


def isolated(
    is_unwanted: Callable[[], bool], read: Callable[..., Iterator[Any]], document: Document, *arguments: Any
) -> Generator[Any]:
    """What `read(document, *arguments)` yields."""
    # The working folder may be a project's, whose docx.py must not be imported.
    command = [sys.executable, "-P", "-m", __name__]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    pipe, is_over = subprocess.PIPE, threading.Event()

    def end_if_unwanted() -> None:
        while not is_over.wait(_POLL_SECONDS):
            if is_unwanted():
                reader.kill()

    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as reader:
        assert reader.stdin and reader.stdout
        threading.Thread(target=end_if_unwanted, daemon=True).start()
        try:
            with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
                with reader.stdin:
                    pickle.dump((read, document, arguments), reader.stdin)
                while not isinstance(item := pickle.load(reader.stdout), Exception):
                    yield item
                raise item
            status = reader.wait()
        finally:
            is_over.set()
            reader.kill()
    if status in _LIMITS:
        raise Failure(f"Reading {document.name} takes more than the limit of {_LIMITS[status]}. Split it.")
    if status and is_unwanted():
        raise Failure(f"The reading of {document.name} was stopped. Split it, or start further on with page or sheet.")
    if status:
        raise Failure(f"The reader of {document.name} crashed (status {status}). Open the file and save it again.")


def _keep_to_limits() -> NoReturn:
    """Only Linux enforces a limit on memory, and the libraries would report it as damage."""
    import psutil

    own = psutil.Process()
    while own.memory_info().rss < _MEMORY_MIB << 20:
        if time.process_time() > _PROCESSOR_SECONDS:
            os._exit(_NO_TIME)
        time.sleep(_POLL_SECONDS)
    os._exit(_NO_MEMORY)


def _serve() -> NoReturn:
    out, sys.stdout = sys.stdout.buffer, sys.stderr
    read, document, arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_keep_to_limits, daemon=True).start()
    try:
        with explaining(document):
            for item in read(document, *arguments):
                pickle.dump(item, out)
                out.flush()
    except (Failure, PermissionError) as error:
        pickle.dump(error, out)
        out.flush()
    except MemoryError:
        os._exit(_NO_MEMORY)
    os._exit(0)  # Freeing a large tree takes seconds.


if __name__ == "__main__":
    _serve()
