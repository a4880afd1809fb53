"""Chooses a name for each workflow, checks it, and installs it."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError

from .installing import install
from .translation import Translation

Call = Callable[[str, dict[str, Any]], dict[str, Any]]

# It holds the hash of what was imported, so that the pack is known again after it has been edited.
_MARK = ".from-harmonia"
_FAULTS_SHOWN = 5


@dataclass
class Workflow:
    #: Its name here.
    name: str
    translation: Translation
    #: Where it can be loaded from now.
    folder: Path
    was_here: bool
    #: It has been installed or, in a dry run, would have been.
    is_brought: bool = False


class Workflows:
    def __init__(self, call: Call, sources: Mapping[str, Path], home: Path, scratch: Path, dry_run: bool) -> None:
        self._call, self.sources, self._home, self._scratch, self._dry_run = call, sources, home, scratch, dry_run
        self._installed = {pack["name"]: Path(pack["path"]) for pack in call("pack_list", {})["packs"]}
        self._taken = {name.casefold() for name in (*self._installed, *(path.name for path in home.glob("*")))}
        self._prepared: dict[str, Workflow] = {}

    def get(self, name: str) -> Workflow:
        if name not in self._prepared:
            try:
                self._prepared[name] = self._prepare(name)
            except StrettoError as error:
                way = f"To take the workflow from another folder, add `--workflow {name}=DIR`."
                raise StrettoError(error.code, f"{error.message} {way}") from None
        return self._prepared[name]

    def _prepare(self, original: str) -> Workflow:
        if original not in self.sources:
            raise StrettoError(
                "unknown_workflow",
                f"The workflow \"{original}\" is not in the data folder's .workflows. Harmonia's own are in the "
                '"workflows" folder of its package.',
            )
        translation = Translation(self.sources[original])
        mark = sha256(json.dumps([original, translation.files], sort_keys=True).encode()).hexdigest()
        for name, folder in self._installed.items():
            if (folder / _MARK).is_file() and (folder / _MARK).read_bytes().strip() == mark.encode():
                return Workflow(name, translation, folder, was_here=True)
        name = next(name for name in self._names_for(original) if name.casefold() not in self._taken)
        folder = self._scratch / name
        for path, text in {**translation.files, _MARK: f"{mark}\n"}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        if faults := self._call("pack_check", {"pack": str(folder)})["faults"]:
            shutil.rmtree(folder)
            more = f" And {len(faults) - _FAULTS_SHOWN} more." if len(faults) > _FAULTS_SHOWN else ""
            raise StrettoError(
                "invalid_pack", f"{self.sources[original]} does not load: {' '.join(faults[:_FAULTS_SHOWN])}{more}"
            )
        self._taken.add(name.casefold())
        return Workflow(name, translation, folder, was_here=False)

    def _names_for(self, original: str) -> Iterator[str]:
        yield original
        for number in count(1):
            name = f"harmonia-{original}" + (f"-{number}" if number > 1 else "")
            if name not in self.sources:
                yield name

    @contextmanager
    def bringing(self, workflows: Iterable[Workflow]) -> Iterator[None]:
        """Install them, and take them out again if the block is refused."""
        new = [workflow for workflow in workflows if not (workflow.was_here or workflow.is_brought)]
        placed = []
        try:
            for workflow in () if self._dry_run else new:
                workflow.folder = install(workflow.folder, self._home)
                placed.append(workflow)
            yield
        except (StrettoError, OSError):
            for workflow in placed:
                shutil.rmtree(workflow.folder)
                workflow.folder = self._scratch / workflow.name
            raise
        for workflow in new:
            workflow.is_brought = True
