"""Merges a delta into a capability's spec. What the delta does not name stays as it is."""

import re

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_REQUIREMENT = re.compile(r"###\s*Requirement:\s*(.+)", re.IGNORECASE)
_RENAMING = re.compile(r"FROM:\W*Requirement:\s*(.+?)`?\s*\n\W*TO:\W*Requirement:\s*(.+?)`?\s*$", re.MULTILINE)
_KINDS = {f"## {kind} requirements": kind for kind in ("renamed", "removed", "modified", "added")}


class DeltaError(ValueError):
    """Its message tells the delta's author what to mend."""


def merge(capability: str, spec: str | None, delta: str, again: bool = False) -> str:
    """With `again`, the spec may have been merged already."""
    entries, purpose = _read(delta)
    if spec is None and not purpose:
        raise DeltaError("it is a new capability, so its delta needs a `## Purpose`")
    parts = _parts(spec or f"# {capability} Specification\n\n## Purpose\n{purpose}\n\n## Requirements\n")
    for kind, name, text in entries:
        names = list(map(_name, parts))
        at = names.index(name) if name in names else None
        if kind == "added" and at is None:
            parts.insert(_end_of_requirements(parts), text)
        elif kind == "added" and not again:
            raise DeltaError(f'"{name}" is added, but the spec has it already')
        elif at is None and not again:
            raise DeltaError(f'"{name}" is {kind}, but the spec has no such requirement')
        elif at is None:
            continue
        elif kind == "removed":
            del parts[at]
        elif kind != "renamed":
            parts[at] = text
        elif text in names:
            raise DeltaError(f'"{name}" is renamed to "{text}", which the spec has already')
        else:
            parts[at] = f"### Requirement: {text}\n" + parts[at].partition("\n")[2]
    return "\n\n".join(part.rstrip() for part in parts if part.strip()) + "\n"


def _read(delta: str) -> tuple[list[tuple[str, str, str]], str]:
    """Each entry's kind, name and new text or name, in the order in which they apply; and the purpose."""
    entries, purpose, kind = [], "", None
    for part in _parts(delta):
        if name := _name(part):
            if kind in (None, "renamed"):
                raise DeltaError(f'"{name}" stands under no heading of added, modified or removed requirements')
            if kind != "removed" and not (re.search(r"\b(SHALL|MUST)\b", part) and "\n#### Scenario:" in part):
                raise DeltaError(f'"{name}" needs a sentence with SHALL or MUST, and a `#### Scenario:`')
            if any(name == other and was != "renamed" for was, other, _ in entries):
                raise DeltaError(f'"{name}" is given twice')
            entries.append((kind, name, part))
        elif (heading := _heading(part)) == "## purpose":
            kind, purpose = None, part.partition("\n")[2].strip()
        elif (kind := _KINDS.get(heading)) == "renamed":
            entries += [("renamed", old, new) for old, new in _RENAMING.findall(part)]
    if not entries:
        raise DeltaError("its delta changes no requirement")
    return sorted(entries, key=lambda entry: list(_KINDS.values()).index(entry[0])), purpose


def _parts(markdown: str) -> list[str]:
    """Cut before each `##` and each requirement, except in code blocks."""
    parts, fence = [""], ""
    for line in markdown.split("\n"):
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        elif not fence and (line.startswith("## ") or _REQUIREMENT.match(line)):
            parts.append("")
        parts[-1] += line + "\n"
    return parts


def _heading(part: str) -> str:
    return " ".join(part.partition("\n")[0].lower().split())


def _name(part: str) -> str | None:
    found = _REQUIREMENT.match(part)
    return found[1].strip() if found else None


def _end_of_requirements(parts: list[str]) -> int:
    for at in reversed(range(len(parts))):
        if _name(parts[at]) or _heading(parts[at]) == "## requirements":
            return at + 1
    parts.append("## Requirements")
    return len(parts)
