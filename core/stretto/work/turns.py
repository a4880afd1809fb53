"""Lines up the starts of a project's runs, whose folders and first snapshots are made under their ids beforehand."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..common.hashing import digest
from ..registry.projects import stored_name


class Turn:
    """One start has the project to itself until it lets the next in. They begin in the order of their numbers."""

    def __init__(self) -> None:
        self._alone, self._held = ExitStack(), ExitStack()
        #: A ticket is a locked file, named by this and the number that its holder's run will have.
        self._stem: Path | None = None
        self._ahead: dict[int, Path] = {}

    def reserve(self, at_least: int) -> int:
        number = max(at_least, max(self._ahead, default=0) + 1)
        if self._stem:
            from filelock import FileLock

            ticket = self._stem.with_suffix(f".{number}")
            self._held.enter_context(FileLock(ticket))
            self._held.callback(_remove, ticket)
        return number

    def let_next_in(self) -> None:
        self._alone.close()

    def wait_for_earlier(self) -> None:
        for ticket in self._ahead.values():
            from filelock import FileLock

            with FileLock(ticket):
                pass

    def _join(self, lock: Path, stem: Path) -> None:
        from filelock import FileLock, Timeout

        self._alone.enter_context(FileLock(lock))
        self._stem = stem
        for ticket in _tickets(stem):
            try:
                with FileLock(ticket, blocking=False):
                    _remove(ticket)
            except Timeout:
                self._ahead[int(ticket.suffix[1:])] = ticket


@contextmanager
def take_turn(data_dir: Path, project: str, kind: str, prepares: bool) -> Iterator[Turn]:
    """A start that `prepares` nothing waits only if it could take the number of one that does."""
    name, turn = f"start-{digest(stored_name(project))[:32]}", Turn()
    stem = data_dir / ".locks" / f"{name}-{kind}"
    with turn._alone, turn._held:
        if prepares or _tickets(stem):
            turn._join(stem.with_name(f"{name}.lock"), stem)
        yield turn


def _tickets(stem: Path) -> list[Path]:
    return [path for path in stem.parent.glob(f"{stem.name}.*") if path.suffix[1:].isdecimal()]


def _remove(ticket: Path) -> None:
    with suppress(OSError):
        ticket.unlink()
