"""Writes docs/events.md from `stretto_hookspecs.event_types`, and from the table below of the plugins' events."""

import ast
import inspect
from pathlib import Path

from stretto_hookspecs import event_types

PAGE = Path(__file__).parents[1] / "docs" / "events.md"
#: Type → the keys of its data, and its meaning. A test holds the types to those in the plugins' source.
RECORDED = {
    "agent/waiting": ("dispatch text", "The built-in agent's model is silent, or is being tried again."),
    "git/checked": (
        "tree commands edited",
        "The run's checks passed on another tree, which was about to be [shipped](code.md#ship-it).",
    ),
    "git/shipped": (
        "commit branch tree checked remote? pullRequest?",
        "The run was committed; with `remote` pushed; with `pullRequest` proposed.",
    ),
    "planner/planned": ("revision workflow model usage", "The planner made or revised a plan."),
    "planner/started": ("revision workflow model usage", "A run was started from a plan."),
    "studio/drive_started": ("agent", "A person had the studio drive a run."),
    "studio/drive_stopped": ("", "A person stopped that."),
    "tools/called": (
        "tool arguments edited outcome error latencyMs attempts dispatch role",
        "A tool was called through [the bridge](agent-tools.md), or the call was refused.",
    ),
}
_INTRODUCTION = """# Events

<!-- Written by scripts/event_reference.py. Edit stretto_hookspecs/event_types.py, then run it. -->

A project's log is a list of events, which `stretto log --json`, `event_list`, [HTTP](servers.md#the-http-server) and
[observers](plugins.md) give. This page has each `type` and the keys of its `data`. A key with `?` is left out when it
has no value. Later releases may add types and keys, so pass over those that you do not know.
"""
_HEAD = ("| Type | Data | Meaning |", "|---|---|---|")


def render() -> dict[Path, str]:
    lines = [_INTRODUCTION, "## The core's\n", *_HEAD]
    names = {getattr(kind, "__name__", ""): name for kind, name in event_types.NAMES.items()}
    parts = ["\n## Types in the data\n", "| Name | Is |", "|---|---|"]
    for node in ast.parse(inspect.getsource(event_types)).body:
        match node:
            case ast.ClassDef(name=name) if name in names:
                lines.append(_row(f"`{names[name]}`", _keys(node), ast.get_docstring(node) or ""))
            case ast.ClassDef(name=name):
                parts.append(_row(f"`{name}`", _keys(node)))
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Subscript() as alias):
                parts.append(_row(f"`{name}`", f"`{ast.unparse(alias)}`"))
    lines += [*parts, "\n## The built-in plugins'\n", "These move no run.\n", *_HEAD]
    for name, (keys, meaning) in RECORDED.items():
        lines.append(_row(f"`{name}`", ", ".join(f"`{key}`" for key in keys.split()), meaning))
    return {PAGE: "\n".join(lines) + "\n"}


def _keys(kind: ast.ClassDef) -> str:
    return ", ".join(_key(member) for member in kind.body if isinstance(member, ast.AnnAssign))


def _key(member: ast.AnnAssign) -> str:
    match member.annotation:
        case ast.Subscript(value=ast.Name(id="NotRequired"), slice=inner):
            return f"`{ast.unparse(member.target)}?: {ast.unparse(inner).removesuffix(' | None')}`"
    return f"`{ast.unparse(member)}`"


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text, encoding="utf-8")
