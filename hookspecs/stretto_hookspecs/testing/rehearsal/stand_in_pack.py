"""A copy of a pack in which every action and every plugin's condition is played from the script."""

import json
import shutil
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

#: The name of the action, and of the condition type, that take the others' place.
STAND_IN = "rehearsed"
_ENGINE_CONDITIONS = ("artifact_exists", "artifact_approved", "artifact_field")


class StandInPack:
    def __init__(self, definition: Mapping[str, Any]) -> None:
        """`definition` is what the operation `pack_read` gives."""
        self._source = Path(definition["path"])
        self._workflow = workflow = deepcopy(definition["workflow"])
        #: Task id → its outputs.
        self.tasks: dict[str, list[str]] = {}
        self.artifacts: dict[str, Any] = workflow.get("artifacts") or {}
        #: The names under which a script can give a condition's outcomes.
        self.conditions: set[str] = set()
        for node in _nodes([workflow["root"], workflow.get("patchRoot"), *workflow.get("floatingNodes", ())]):
            if node["type"] == "task":
                self._replace_work(node)
            for index, condition in enumerate(_plugin_conditions(node.get("conditions") or node.get("until") or [])):
                label = f".{condition.get('name', condition['type'])}"
                suffixes = [label] if index else [label, ""]
                self.conditions.update(node["id"] + suffix for suffix in suffixes)
                condition.update(type=STAND_IN, suffixes=suffixes)

    def _replace_work(self, task: dict[str, Any]) -> None:
        self.tasks[task["id"]] = task.get("outputs", [])
        if task.get("action"):
            task["action"] = STAND_IN
        # Node hooks only add text, so they cannot change the run's path.
        task.pop("beforeDispatch", None)
        task.pop("afterComplete", None)

    def write(self, parent: Path) -> Path:
        folder = parent / self._source.name
        shutil.copytree(self._source, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        for path in list(folder.iterdir()):
            if path.name.lower() in ("workflow.json", "workflow.yaml", "workflow.yml"):
                path.unlink()
        (folder / "workflow.json").write_text(json.dumps(self._workflow), encoding="utf-8")
        return folder


def _nodes(candidates: list[Any]) -> Iterator[dict[str, Any]]:
    for node in candidates:
        if isinstance(node, dict) and "type" in node:
            yield node
            yield from _nodes([*(node.get("children") or ()), node.get("body"), node.get("pass"), node.get("fail")])


def _plugin_conditions(conditions: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for condition in conditions:
        if condition["type"] == "any":
            yield from _plugin_conditions(condition["conditions"])
        elif condition["type"] == "not":
            yield from _plugin_conditions([condition["condition"]])
        elif condition["type"] not in _ENGINE_CONDITIONS:
            yield condition
