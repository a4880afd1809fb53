"""Sets one assistant up, or undoes that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stretto_hookspecs import OWN_MARK, START_MARK, Adapter, FileChange, SetupRequest, StrettoError

from ..plugin import CLEANUP
from ..wiring import guard_command
from . import drafts
from .disk import missing_folders, read, write_all
from .record import Record


class Job:
    def __init__(self, adapter: Adapter, request: SetupRequest, staying: Sequence["Job"] = ()) -> None:
        """`staying` are the other setups, whose prompts an uninstall must leave."""
        self.adapter = adapter
        self.request = replace(request, guard=guard_command(adapter.name, request.data_dir))
        self._staying = staying
        self._record = Record(adapter.name, request)

    def plan(self) -> list[FileChange]:
        self._settle()
        changes = self._ask(uninstall=self.request.uninstall)
        if self.request.uninstall:
            changes = [self._record.as_found(change) for change in changes if not self._heir(change.path)]
        return [change for change in changes if change.content != read(change.path)]

    def carry_out(self) -> None:
        """It plans afresh, since a running assistant may have saved its settings while the person was reading."""
        changes = self.plan()
        unfinished = CLEANUP.folder(self.request.data_dir)
        with drafts.noted(unfinished, [self._record.path, *(change.path for change in changes)]):
            (self._uninstall if self.request.uninstall else self._install)(changes)

    def _install(self, changes: list[FileChange]) -> None:
        written = {change.path: change.content for change in changes}
        # The record comes first, so that a kill loses nothing that setup displaces.
        for path, found in self._untouched_files(changes).items():
            self._record.note_writing(path, written.get(path, found), found)
        self._record.note_folders(missing_folders(written))
        self._record.save()
        try:
            self._write(changes)
        finally:
            self._settle()
            self._record.save()

    def _settle(self) -> None:
        if self._record.is_writing:
            self._record.note_written(self._ask(uninstall=True))

    def _uninstall(self, changes: list[FileChange]) -> None:
        for bare in self._ask(uninstall=True):
            if heir := self._heir(bare.path):
                self._record.hand_over(bare.path, heir[0]._record, heir[1])
        self._write(changes)
        for folder in sorted(self._record.folders, reverse=True):
            with suppress(OSError):  # Something else is in it now.
                Path(folder).rmdir()
        self._record.discard()

    def _heir(self, path: Path) -> tuple["Job", Path] | None:
        """Another setup whose prompt is in this file, as when CLAUDE.md links to AGENTS.md, and its name for it."""
        if not _has_prompt(path):
            return None
        for other in self._staying:
            with suppress(StrettoError):  # It has no such scope, or cannot read its settings and so does not run.
                paths = [change.path for change in other._ask(uninstall=True)]
                same = [theirs for theirs in paths if theirs.resolve() == path.resolve()]
                # An assistant that merely reads the file, and has none of our other parts, is not set up.
                if same and any(OWN_MARK.encode() in (read(theirs) or b"") for theirs in paths):
                    return other, same[0]
        return None

    def _untouched_files(self, changes: list[FileChange]) -> dict[Path, bytes | None]:
        """What the files hold now, but for those that an earlier setup wrote: no uninstall should bring that back."""
        ours = {change.path: read(change.path) or b"" for change in self._ask(uninstall=True)}
        is_set_up = any(mark.encode() in content for content in ours.values() for mark in (OWN_MARK, START_MARK))
        # One that was killed may have written some files, and none that has a mark.
        paths = {*(change.path for change in changes), *(path for path in ours if not self._record.knows(path))}
        return {path: read(path) for path in paths if not (is_set_up and path in ours)}

    def _ask(self, *, uninstall: bool) -> list[FileChange]:
        return list(self.adapter.plan_setup(replace(self.request, uninstall=uninstall)) or ())

    def _write(self, changes: list[FileChange]) -> None:
        # An assistant may later keep its login in a file that we create in the home folder.
        write_all(changes, new_mode=0o600 if self.request.scope == "user" else 0o666)


def _has_prompt(path: Path) -> bool:
    return START_MARK.encode() in (read(path) or b"")
