"""Sets one assistant up, or undoes that."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stretto_hookspecs import Adapter, FileChange, SetupRequest

from ..editing import OWN_MARK, START_MARK
from .disk import missing_folders, read, write_all
from .record import Record


class Job:
    def __init__(self, adapter: Adapter, request: SetupRequest) -> None:
        self.adapter = adapter
        self.request = request
        self._record = Record(adapter.name, request)

    def plan(self) -> list[FileChange]:
        changes = self._ask(uninstall=self.request.uninstall)
        if self.request.uninstall:
            changes = [self._record.as_found(change) for change in changes]
        return [change for change in changes if change.content != read(change.path)]

    def carry_out(self) -> None:
        """It plans afresh, since a running assistant may have saved its settings while the person was reading."""
        if self.request.uninstall:
            self._uninstall(self.plan())
        else:
            self._install(self.plan())

    def _install(self, changes: list[FileChange]) -> None:
        found = self._untouched_files(changes)
        self._record.note_folders(missing_folders(change.path for change in changes))
        self._write(changes)
        for bare in self._ask(uninstall=True):
            if bare.path in found:
                self._record.note_file(bare, found[bare.path])
        self._record.save()

    def _uninstall(self, changes: list[FileChange]) -> None:
        self._write(changes)
        for folder in sorted(self._record.folders, reverse=True):
            with suppress(OSError):  # Something else is in it now.
                Path(folder).rmdir()
        self._record.discard()

    def _untouched_files(self, changes: list[FileChange]) -> dict[Path, bytes | None]:
        """What the files hold now, but for those that an earlier setup wrote: no uninstall should bring that back."""
        ours = {change.path: read(change.path) or b"" for change in self._ask(uninstall=True)}
        is_set_up = any(mark.encode() in content for content in ours.values() for mark in (OWN_MARK, START_MARK))
        paths = {*(change.path for change in changes), *ours}
        return {path: read(path) for path in paths if not (is_set_up and path in ours)}

    def _ask(self, *, uninstall: bool) -> list[FileChange]:
        return list(self.adapter.plan_setup(replace(self.request, uninstall=uninstall)) or ())

    def _write(self, changes: list[FileChange]) -> None:
        # An assistant may later keep its login in a file that we create in the home folder.
        write_all(changes, new_mode=0o600 if self.request.scope == "user" else 0o666)
