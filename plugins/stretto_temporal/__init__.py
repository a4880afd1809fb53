"""The executor on Temporal, and its workers. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from stretto_hookspecs import Check, Command, Executor, StrettoError, hookimpl, how_to_install

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Sequence

    from stretto_hookspecs import Finding, Host

    from .queues import TemporalQueues


class _Temporal(Executor):
    name = "temporal"

    def open(self, url: str) -> TemporalQueues:
        try:
            from .queues import TemporalQueues
        except ImportError as error:
            how = how_to_install("temporal")
            raise StrettoError("missing_extra", f'Temporal needs the extra "temporal" ({error}). {how}') from None
        return TemporalQueues(url)


class _Workers(Check):
    name = "temporal"

    def run(self, host: Host) -> Sequence[Finding]:
        url = os.environ.get("STRETTO_EXECUTOR", "")
        if url.partition(":")[0] != _Temporal.name:
            return []
        from .doctor import findings

        return findings(lambda: _Temporal().open(url))


def _configure(parser: ArgumentParser) -> None:
    from .command import configure

    configure(parser)


def _run(host: Host, args: Namespace) -> int:
    from .command import run

    return run(host, args)


@hookimpl
def stretto_executors() -> list[Executor]:
    return [_Temporal()]


@hookimpl
def stretto_checks() -> list[Check]:
    return [_Workers()]


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="worker", help="run a team's agents, commands and actions", run=_run, configure=_configure)]
