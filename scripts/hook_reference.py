"""Writes docs/hooks.md from the signatures and docstrings in `stretto_hookspecs`."""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import stretto_hookspecs
from stretto_hookspecs.testing.suite import kits

PAGE = Path(__file__).parents[1] / "docs" / "hooks.md"
TYPES = {name: found for name in dir(stretto_hookspecs) if inspect.isclass(found := getattr(stretto_hookspecs, name))}
HOOKS = TYPES.pop("Hooks")
#: The other functions serve the built-in plugins, and are not public.
FUNCTIONS = (
    "add_yes_option",
    "assistant_result",
    "file_changes",
    "harmless",
    "is_terminal",
    "how_to_install",
    "json_lines",
    "make_sure",
    "objection_to_write",
    "own_files",
    "project_here",
    "read_json",
    "read_toml",
    "require_project",
    "run_assistant",
    "save_file",
    "shell_caller",
    "shell_owner",
    "shell_person",
)
INTRODUCTION = """\
# Hooks

<!-- Written by scripts/hook_reference.py. Edit the docstrings, then run it. -->

Every name on this page is imported from `stretto_hookspecs`. A plugin marks its hooks with `@hookimpl`, and may leave
out any argument. [The guide](plugins.md) shows how to write and test one."""


def render() -> str:
    parts = [INTRODUCTION, inspect.getdoc(inspect.getmodule(HOOKS)) or ""]
    for hook in ast.walk(_parse(HOOKS)[0]):
        if isinstance(hook, ast.FunctionDef):
            parts += _hook(hook)
    parts.append("## Types")
    for name in TYPES:
        parts += _type(name)
    parts += ["## Functions", "\n".join(["| Function | Does |", "|---|---|", *_functions()])]
    return "\n\n".join(filter(None, parts)) + "\n"


def _functions() -> Iterator[str]:
    for name in FUNCTIONS:
        [definition] = ast.parse(inspect.getsource(getattr(stretto_hookspecs, name))).body
        assert isinstance(definition, ast.FunctionDef)
        yield f"| `{_cell(_signature(definition))}` | {_cell(ast.get_docstring(definition) or '')} |"


def _hook(hook: ast.FunctionDef) -> Iterator[str]:
    kit = kits()[hook.name]
    yield f"## {hook.name}"
    yield f"```text\n{_signature(hook)}\n```"
    yield f"{ast.get_docstring(hook)} See {_links(_signature(hook))}."
    yield f"`{kit.__name__}`: {inspect.getdoc(kit)}"


def _type(name: str) -> Iterator[str]:
    definition, lines = _parse(TYPES[name])
    rows, signatures = [], [ast.unparse(base) for base in definition.bases]
    for member in definition.body:
        if isinstance(member, ast.AnnAssign):
            signature, text = ast.unparse(member), _comment_above(lines, member.lineno)
        elif isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef) and not member.name.startswith("_"):
            is_required = "abstractmethod" in map(ast.unparse, member.decorator_list)
            signature, text = _signature(member), "Required. " * is_required + (ast.get_docstring(member) or "")
        else:
            continue
        signatures.append(signature)
        rows.append(f"| `{_cell(signature)}` | {_cell(text)} |")
    base = _links(" ".join(map(ast.unparse, definition.bases)))
    yield f"### {name}"
    yield f"{ast.get_docstring(definition) or ''} {f'It has all of {base}.' if base else ''}".strip()
    yield "\n".join(["| Member | Meaning |", "|---|---|", *rows]) if rows else ""
    if used := _links(" ".join(signatures[len(definition.bases) :]), but=name):
        yield f"See {used}."


def _parse(kind: type) -> tuple[ast.ClassDef, list[str]]:
    source = inspect.getsource(kind)
    [definition] = ast.parse(source).body
    assert isinstance(definition, ast.ClassDef)
    return definition, source.splitlines()


def _signature(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    returns = ast.unparse(function.returns) if function.returns else "None"
    if "property" in map(ast.unparse, function.decorator_list):
        return f"{function.name}: {returns}"
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args))
    return f"{'async ' * isinstance(function, ast.AsyncFunctionDef)}{function.name}({arguments}) -> {returns}"


def _comment_above(lines: list[str], number: int) -> str:
    above = takewhile(lambda line: line.startswith("#:"), map(str.strip, reversed(lines[: number - 1])))
    return " ".join(line.removeprefix("#:") for line in reversed(list(above)))


def _links(code: str, but: str = "") -> str:
    names = dict.fromkeys(word for word in re.findall(r"\w+", code) if word in TYPES and word != but)
    return ", ".join(f"[{name}](#{name.lower()})" for name in names)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
