"""The references say what the source does."""

import ast
import re
import runpy
from functools import cache
from pathlib import Path

import pytest

from compatibility.surface import error_codes

ROOT = Path(__file__).parents[1]


def script(name):
    return runpy.run_path(str(ROOT / "scripts" / f"{name}.py"))


@cache
def calls():
    files = (file for top in ("core", "hookspecs", "plugins") for file in (ROOT / top).rglob("*.py"))
    return [
        (file, node)
        for file in files
        if "node_modules" not in file.parts
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call)
    ]


def values(node):
    """The strings that an expression can be, as far as it spells them out."""
    if isinstance(node, ast.IfExp):
        return [*values(node.body), *values(node.orelse)]
    return [node.value] if isinstance(node, ast.Constant) else []


@pytest.mark.parametrize("name", ["event_reference", "operation_reference"])
def test_what_is_generated_is_not_stale(name):
    for path, text in script(name)["render"]().items():
        assert path.read_text(encoding="utf-8") == text, f"Run scripts/{name}.py."


def test_the_error_codes_that_are_listed_are_those_that_are_raised():
    raised = set()
    for file, call in calls():
        # A model's `Failure` is raised under its own code.
        if getattr(call.func, "id", "") == "StrettoError" or (
            getattr(call.func, "id", "") == "Failure" and file.parent.name == "models"
        ):
            code = call.args[0]
            is_passed_on = re.search(r"\bcode\b", ast.unparse(code))
            assert values(code) or is_passed_on, f"{file}:{call.lineno}: spell the code out."
            raised.update(values(code))
    listed = error_codes()
    assert set(listed) == raised, "Bring docs/errors.md up to date."
    assert len(listed) == len(raised)


def test_the_plugins_events_that_are_listed_are_those_that_are_recorded():
    recording = [call for file, call in calls() if re.search(r"(\.record|_announce)$", ast.unparse(call.func))]
    names = (name for call in recording for argument in call.args for name in values(argument))
    recorded = {name for name in names if re.fullmatch(r"\w+/\w+", str(name))}
    assert recorded == set(script("event_reference")["RECORDED"])
