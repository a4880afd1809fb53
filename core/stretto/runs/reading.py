"""What one node reads from artifacts, and what the run therefore relies on."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import artifacts
from ..machine.nodes import Node
from ..machine.run import Run
from ..packs.references import MISSING, MissingValue, base_id, fill, walk
from ..store.ledger import Transaction
from ..store.scope import RunScope


class InvalidEdit(Exception):
    """The node must wait until an artifact's file has been mended."""


class Reader:
    def __init__(self, scope: RunScope, node: Node) -> None:
        self.scope = scope
        self.node = node
        #: Artifact key → whether it is the approval that is relied on.
        self.relies: dict[str, bool] = {}

    def open(self, key: str) -> Run:
        """Take in any edit, and return the run that holds the artifact."""
        run = self.scope.run
        holder = run.holder_of(key)
        artifacts.refresh(self.scope if holder is run else RunScope(self.scope.tx, holder, only_reads=True), key)
        artifact = run.artifacts.get(key)
        if artifact and artifact.invalid_edit:
            raise InvalidEdit(artifacts.edit_refusal(artifact))
        if artifact and artifact.current and self._can_rely() and base_id(key) in run.tree.producers:
            self.relies.setdefault(key, False)
        return holder

    def _can_rely(self) -> bool:
        return self.node.blueprint.edge != "floatingNodes"

    def fill(self, value: Any) -> Any:
        return fill(value, self.look_up)

    def look_up(self, reference: str) -> Any:
        value = self._value(*reference.partition(".")[::2])
        if value is MISSING or value is None:
            raise MissingValue(f"${{{reference}}} has no value.")
        return value

    def _value(self, head: str, path: str) -> Any:
        run, node = self.scope.run, self.node
        if node.indexes and head in ("item", "index"):
            return walk(node.item if head == "item" else node.indexes[-1], path)
        if base_id(head) not in run.definition.artifacts:
            return run_values(self.scope.tx.name, run).get(path, MISSING)
        keys = run.keys_of(head, node)
        values = [self._field(key, path) for key in keys or ()]
        if keys is None or any(value is MISSING for value in values):
            return MISSING
        is_one = "[" in head or (scope := run.definition.scope_of(run.tree, head)) == node.blueprint.scope[: len(scope)]
        return values[0] if is_one else values

    def _field(self, key: str, path: str) -> Any:
        holder = self.open(key)
        artifact = holder.artifacts.get(key)
        if not path and holder.spec_of(key).format != "json" and artifact and artifact.current:
            return self.scope.tx.blob(artifact.current.sha256)
        return walk(artifacts.data_of(self.scope.tx, holder, key), path)


#: Stands for the folder of a project whose code is elsewhere, which only the worker knows.
WORK_FOLDER = "${run.dir}"


def local_paths(tx: Transaction, run: Run, folder: Path) -> dict[str, str]:
    """The paths among a run's values that are others here and now."""
    paths = {WORK_FOLDER: str(folder)} if run.folder is None else {}
    for pack in (run.definition.source, *run.definition.source.get("bases", ())):
        paths[pack["folder"]] = tx.ledger.catalog.folder_here(pack)
    paths[run.python or sys.executable] = sys.executable
    return {there: here for there, here in paths.items() if there != here}


def localised(value: Any, paths: Mapping[str, str]) -> Any:
    if paths and isinstance(value, str):
        pattern = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
        return re.sub(rf"({pattern})(?![\w.-])", lambda found: paths[found[0]], value)
    if paths and isinstance(value, dict):
        return {key: localised(inner, paths) for key, inner in value.items()}
    return [localised(inner, paths) for inner in value] if paths and isinstance(value, list) else value


def run_values(project: str, run: Run) -> dict[str, str]:
    """What `${run.…}` stands for."""
    return {
        "request": run.request,
        "project": project,
        "context": run.id,
        "dir": run.folder or WORK_FOLDER,
        "pack": run.definition.source["folder"],
        "python": run.python or sys.executable,
    }
