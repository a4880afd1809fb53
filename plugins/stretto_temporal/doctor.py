"""For `stretto doctor`: whether Temporal answers, and which queues have workers."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from stretto_hookspecs import Finding, StrettoError

if TYPE_CHECKING:
    from .queues import TemporalQueues


def findings(connect: Callable[[], TemporalQueues]) -> list[Finding]:
    try:
        with closing(connect()) as connection:
            from .pollers import list_pollers

            queues = connection.ask(list_pollers)
    except StrettoError as error:
        return [Finding(subject="executor", status="error", message=error.message)]
    answers = Finding(subject="executor", status="ok", message=f"{connection.address.name} answers.")
    return [answers, *(_of_queue(name, workers) for name, workers in queues.items())]


def _of_queue(name: str, workers: list[str]) -> Finding:
    if workers:
        return Finding(subject=f"queue {name}", status="ok", message=f"Polled by {', '.join(workers)}.")
    advice = f"No worker polls it, so its work waits. Start `stretto worker --queue {name}`."
    return Finding(subject=f"queue {name}", status="warning", message=advice)
