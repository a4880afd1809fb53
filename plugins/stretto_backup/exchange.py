"""Exchanges the data folder's files for a backup's, so that it can be finished or undone after any step.

A displaced file is deleted only once the restore is committed, and only if the safety backup has its bytes.
"""

import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from stretto_hookspecs import Store, save_file

from . import disk

#: A slot of this stream says whether the store's transaction was committed. As a lease, it is in no backup.
STREAM = "/restore"
#: Where displaced files wait: those that were listed, and those that were then found in the way.
_SHELVES = ("late", "old")
#: The plan's file is renamed from each of these to the next.
Phase = Literal["moving", "moved", "committed"]
_PHASES: tuple[Phase, ...] = ("moving", "moved", "committed")


@dataclass(frozen=True)
class Plan:
    #: Path within the data folder → hash, of what the safety backup holds and of what the restored one does.
    outgoing: dict[str, str]
    incoming: dict[str, str]
    worktrees: list[str]
    new_folders: list[str]


class Exchange:
    """One restore's folder, which is named as its safety backup is."""

    def __init__(self, data_dir: Path, folder: Path) -> None:
        self._data_dir, self.folder = data_dir, folder
        self._slot = f"lease:{folder.name}"
        self.new = folder / "new"
        self.safety = data_dir / ".backups" / f"{folder.name}.zip"
        #: For what was displaced and is in no backup.
        self.aside = self.safety.with_suffix("")

    def mark(self, store: Store, value: Literal["begun", "committed"] | None) -> None:
        store.set_slot(STREAM, self._slot, value)

    def mark_in(self, store: Store) -> str | None:
        return store.slots(STREAM).get(self._slot)

    @property
    def phase(self) -> Phase | None:
        """None while no file of the data folder is out of place."""
        return next((phase for phase in _PHASES if (self.folder / phase).exists()), None)

    def enter(self, phase: Phase) -> None:
        (self.folder / str(self.phase)).rename(self.folder / phase)
        disk.sync([self.folder])

    def swap(self, outgoing: dict[str, str], incoming: dict[str, str], worktrees: list[str]) -> None:
        folders = {folder for path in incoming for folder in Path(path).parents}
        missing = [folder.as_posix() for folder in folders if not (self._data_dir / folder).is_dir()]
        plan = Plan(outgoing, incoming, worktrees, missing)
        save_file(self.folder / "moving", json.dumps(asdict(plan)).encode(), mode=0o600)
        disk.sync([self.safety.parent, self.folder, *self.folder.parents[:2]])
        for path in (*worktrees, *outgoing):
            if os.path.lexists(self._data_dir / path):
                disk.move(self._data_dir / path, self.folder / "old" / path)
        emptied = {folder for path in outgoing for folder in Path(path).parents}
        in_the_way = (one for one in emptied if any(above.as_posix() in incoming for above in (one, *one.parents)))
        disk.remove_if_empty(self._data_dir / folder for folder in in_the_way)
        for path in incoming:
            target = self._data_dir / path
            if target.is_symlink() or (target.exists() and not target.is_dir()):
                disk.move(target, self.folder / "late" / path)
            disk.move(self.new / path, target)
        disk.sync(self._data_dir / folder for folder in folders | emptied)
        self.enter("moved")

    def undo(self) -> None:
        """A file that has been written since stays, and the one that it replaced is set aside."""
        plan = self._plan()
        if self.new.exists():
            for path, digest in plan.incoming.items():
                if not (self.new / path).exists() and disk.holds(self._data_dir / path, digest):
                    disk.move(self._data_dir / path, self.new / path)
            disk.remove_if_empty(self._data_dir / folder for folder in plan.new_folders)
            # A second try must not take a file that is back in its place for an equal one of the backup's.
            self.new.rename(self.folder / "withdrawn")
        for path, shelved in self._shelved(plan):
            if not os.path.lexists(self._data_dir / path):
                with suppress(FileExistsError, NotADirectoryError):
                    disk.move(shelved, self._data_dir / path)
        self._end(plan)

    def finish(self) -> None:
        plan = self._plan()
        for path, shelved in self._shelved(plan):
            if disk.holds(shelved, plan.outgoing.get(path)):
                shelved.unlink()
        # A project's own folder stays.
        disk.remove_if_empty(self._data_dir / folder for path in plan.outgoing for folder in Path(path).parents[:-2])
        self._end(plan)

    def _end(self, plan: Plan) -> None:
        for path, shelved in self._shelved(plan):
            places = (self.aside / (str(number) if number else "") / path for number in count())
            target = next(place for place in places if self._is_free(place))
            disk.make_folder(target.parent)
            shutil.move(shelved, target)  # The backups may be on another disk.
        (self.folder / str(self.phase)).unlink()

    @staticmethod
    def _is_free(place: Path) -> bool:
        return not (os.path.lexists(place) or any(above.is_file() for above in place.parents))

    def _plan(self) -> Plan:
        return Plan(**json.loads((self.folder / str(self.phase)).read_bytes()))

    def _shelved(self, plan: Plan) -> list[tuple[str, Path]]:
        paths = (plan.incoming, [*plan.worktrees, *plan.outgoing])
        places = (
            (path, self.folder / shelf / path) for shelf, its in zip(_SHELVES, paths, strict=True) for path in its
        )
        return [(path, place) for path, place in places if os.path.lexists(place)]
