"""Sends pending work to an executor's queues, and does it on workers. Every engine loads this module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stretto_hookspecs import SchedulerProvider, hookimpl

if TYPE_CHECKING:
    from stretto_hookspecs import Scheduler, SchedulerRequest


class Workers(SchedulerProvider):
    name = "workers"

    def open(self, request: SchedulerRequest) -> Scheduler:
        from .scheduler import QueueScheduler

        return QueueScheduler(request)


@hookimpl
def stretto_schedulers() -> list[SchedulerProvider]:
    return [Workers()]
