"""Reads a pack's folder into one JSON value: the form in which a run keeps its pack."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from ..common import limits
from ..common.documents import DocumentError, parse_json, parse_yaml, read_text, split_front_matter

# A level of nodes or conditions takes two levels of JSON; the loader counts them exactly.
_WORKFLOW_DEPTH = 3 * limits.NESTING
_STRAY_SETTINGS = re.compile(r"\s*-{3,}[^\S\n]*\n(?:\s|#.*\n)*+[a-z][\w-]*[^\S\n]*[:：=]", re.ASCII)
WORKFLOW_FILES = ("workflow.json", "workflow.yaml", "workflow.yml")


class RoleFile(TypedDict):
    settings: dict[str, Any]
    prompt: str


class Base(TypedDict):
    """A pack that another extends."""

    name: str
    folder: str
    hooks: str | None


class PackSource(TypedDict):
    name: str
    folder: str
    file: str
    workflow: Any
    roles: dict[str, RoleFile]
    schemas: dict[str, Any]
    hooks: str | None
    #: What the file says, where `workflow` has been made of that; and node id → the pattern that it stands for.
    authored: NotRequired[Any]
    patterns: NotRequired[dict[str, str]]
    #: The artifacts that are reviewed only because a gate waits for their approval.
    reviewed: NotRequired[list[str]]
    #: The nearest first.
    bases: NotRequired[list[Base]]
    #: The values that its parameters were given, and the names of those on which a gate or an action depends.
    params: NotRequired[dict[str, Any]]
    ruling: NotRequired[list[str]]


def read_pack(name: str, folder: Path, workflow: Any = None) -> tuple[PackSource, list[str]]:
    """The pack's files, and the faults of those that cannot be read. `workflow` stands in for its file."""
    faults: list[str] = []

    def read(path: Path, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(read_text(path))
        except DocumentError as error:
            faults.append(f"{path.relative_to(folder).as_posix()}: {error}.")
            return None

    def read_all(subfolder: str, suffix: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        return {
            path.stem: read(path, parse)
            for parent in _entries(folder, subfolder)
            for path in _entries(parent)
            if path.suffix.lower() == suffix
        }

    files = list(_entries(folder, *WORKFLOW_FILES))
    if workflow is not None:
        workflow = _read_draft(workflow, faults)
    elif len(files) == 1:
        workflow = read(files[0], _workflow_parser(files[0]))
    elif files:
        faults.append(f"{' and '.join(path.name for path in files)} both exist. Keep one.")
    else:
        faults.append(f"{folder} has no workflow.json or workflow.yaml. Give the folder that holds one.")
    source = PackSource(
        name=name,
        folder=str(folder),
        file=files[0].name if files else WORKFLOW_FILES[0],
        workflow=workflow,
        roles=read_all("roles", ".md", _parse_role),
        schemas=read_all("schemas", ".json", parse_json),
        hooks=next((read(path, str) for path in _entries(folder, "hooks.py")), None),
    )
    return source, faults


def read_description(folder: Path) -> str:
    """Empty if the pack has none, or cannot be read. None of its code is run."""
    for path in _entries(folder, *WORKFLOW_FILES):
        with suppress(DocumentError):
            workflow = _workflow_parser(path)(read_text(path))
            if isinstance(workflow, dict) and isinstance(text := workflow.get("description"), str):
                return " ".join(text.split())
    return ""


def may_extend(folder: Path) -> bool:
    """A quick look, which spares most packs being parsed."""
    with suppress(DocumentError):
        return any("extends" in read_text(path) for path in _entries(folder, *WORKFLOW_FILES))
    return False


def read_hooks(folder: Path) -> str | None:
    with suppress(DocumentError):
        return next(map(read_text, _entries(folder, "hooks.py")), None)
    return None


def _workflow_parser(path: Path) -> Callable[[str], Any]:
    parse = parse_json if path.suffix.lower() == ".json" else parse_yaml
    return lambda text: parse(text, _WORKFLOW_DEPTH)


def _read_draft(workflow: Any, faults: list[str]) -> Any:
    """A workflow that has not been saved is held to the same limits."""
    try:
        return parse_json(json.dumps(workflow), _WORKFLOW_DEPTH)
    except (DocumentError, RecursionError) as error:
        faults.append(f"The workflow: {error}.")
        return None


def _entries(folder: Path, *names: str) -> Iterator[Path]:
    """The folder's visible entries, or those with one of `names` in any letter case."""
    for path in sorted(folder.glob("*")):
        if path.name.lower() in names if names else not path.name.startswith("."):
            yield path


def _parse_role(text: str) -> RoleFile:
    settings, body = split_front_matter(text)
    # If these lines were read as part of the prompt, the role's limits would silently not apply.
    if settings is None and (found := _STRAY_SETTINGS.match(text)):
        line = text.count("\n", 0, found.end()) + 1
        raise DocumentError(
            f"line {line} is not read as a setting. Write each as `key: value`, with a plain colon and a space, "
            "between two unindented lines of ---"
        )
    return RoleFile(settings=settings or {}, prompt=body.strip())
