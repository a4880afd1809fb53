"""Notifications when a person is needed or a run ends. Every engine loads this module, so it stays small."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from stretto_hookspecs import Check, Cleanup, Command, Event, Finding, Host, hears, hookimpl

#: In the data folder. It holds the addresses, and is there only once a person has set one.
FOLDER = ".notifications"
HEARD = ("person.needed", "run.ended", "project.imported")


@hookimpl
@hears(*HEARD)
def stretto_on_event(event: Event, host: Host) -> None:
    if (host.data_dir / FOLDER).is_dir():
        from .telling import tell

        tell(host, event)


def _resume(host: Host, folder: Path) -> None:
    from .addresses import addresses
    from .outbox import resume
    from .telling import take_over

    resume(host.data_dir)
    if addresses(host.data_dir):
        with suppress(OSError):  # A data folder that is read-only or full must not keep an engine from starting.
            take_over(host)


#: Its folder stays while an address is set, since any engine may be killed with something untold.
OUTBOX = Cleanup(name="notifications", run=_resume)


@hookimpl
def stretto_cleanups() -> list[Cleanup]:
    return [OUTBOX]


class _Failing(Check):
    name = "notifications"

    def run(self, host: Host) -> Sequence[Finding]:
        from .addresses import findings

        return findings(host.data_dir)


@hookimpl
def stretto_checks() -> list[Check]:
    return [_Failing()]


@hookimpl
def stretto_commands() -> list[Command]:
    notify = Command(
        name="notify",
        help="be told when you are needed: on the desktop, in a chat or by mail",
        configure=lambda parser: resolve_name(f"{__name__}.command:configure")(parser),
        run=lambda host, args: resolve_name(f"{__name__}.command:run")(host, args),
    )
    return [notify]
