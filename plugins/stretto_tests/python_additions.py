"""Tells whether an edit of a Python test file only adds tests."""

import ast
import re
from collections.abc import Iterator
from copy import copy
from itertools import pairwise

#: Names that a test runner acts on when a module or a class merely has them.
_RUNNER_NAME = re.compile(
    r"\*|pytest.+|collect_ignore.*|load_tests|__\w+__|(set_?up|tear_?down).*|run|skipTest|fail.*", re.IGNORECASE
)
#: What reaches other tests when it is merely defined.
_REACHES_OTHERS = re.compile(r"\b(autouse|importorskip|allow_module_level|hookimpl|exit|_exit|setattr|start)\b")

Function = ast.FunctionDef | ast.AsyncFunctionDef


def only_adds_python(old: str, new: str) -> bool:
    """Whether every old statement stands, and the new ones can do no more than they could in a new file."""
    try:
        tree = ast.parse(old)
        return _keeps_all(tree.body, ast.parse(new).body, _used(tree))
    except (SyntaxError, ValueError, RecursionError):
        return False


def _used(tree: ast.AST) -> set[str]:
    """The names that old code may look up in its module or, as fixtures, be given."""
    nodes = list(ast.walk(tree))
    return {node.id for node in nodes if isinstance(node, ast.Name)} | {n.arg for n in nodes if isinstance(n, ast.arg)}


def _keeps_all(old: list[ast.stmt], new: list[ast.stmt], used: set[str]) -> bool:
    waiting = list(_one_import_each(old))
    taken = used | {name for statement in waiting for name in _bound(statement)}
    for statement in _one_import_each(new):
        if same := next((kept for kept in _candidates(waiting) if _is_kept(kept, statement)), None):
            waiting.remove(same)
        elif not _is_harmless(statement, taken):
            return False
    return not waiting


def _candidates(waiting: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The next old statement; or any of the next imports, which a formatter may have sorted."""
    yield from waiting[:1]
    for previous, statement in pairwise(waiting):
        if not all(isinstance(each, ast.Import | ast.ImportFrom) for each in (previous, statement)):
            return
        yield statement


def _one_import_each(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
        elif isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        elif not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
            yield statement


def _is_kept(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        attributes = {node.attr for node in ast.walk(old) if isinstance(node, ast.Attribute)}
        used = _used(old) | attributes
        return _head(old) == _head(new) and _keeps_marks(old, new) and _keeps_all(old.body, new.body, used)
    if isinstance(old, Function) and isinstance(new, Function):
        kept, added = new.body[: len(old.body)], new.body[len(old.body) :]
        # A test may go on to check more. A fixture that goes on may do anything.
        may_grow = old.name.startswith("test") and not re.search(r"\b(yield|skip|xfail)", _source(added))
        is_same = _source(kept) == _source(old.body) and (may_grow or not added)
        return is_same and _head(old) == _head(new) and _keeps_marks(old, new)
    return ast.dump(old) == ast.dump(new)


def _head(definition: ast.ClassDef | Function) -> str:
    bare = copy(definition)
    bare.body, bare.decorator_list = [], []
    return ast.dump(bare)


def _keeps_marks(old: ast.ClassDef | Function, new: ast.ClassDef | Function) -> bool:
    """The decorators are the same, but for more cases of a parametrized test."""
    return len(old.decorator_list) == len(new.decorator_list) and all(
        _extends(before, after) if "parametrize(" in ast.unparse(before) else ast.dump(before) == ast.dump(after)
        for before, after in zip(old.decorator_list, new.decorator_list, strict=True)
    )


def _extends(old: ast.expr, new: ast.expr) -> bool:
    if isinstance(old, ast.Call) and isinstance(new, ast.Call):
        before, after = ([call.func, *call.args, *(word.value for word in call.keywords)] for call in (old, new))
        return len(before) == len(after) and all(map(_extends, before, after))
    if isinstance(old, ast.List | ast.Tuple) and isinstance(new, ast.List | ast.Tuple):
        return set(map(ast.dump, old.elts)) <= set(map(ast.dump, new.elts))
    return ast.dump(old) == ast.dump(new)


def _is_harmless(statement: ast.stmt, taken: set[str]) -> bool:
    """It only gives a name that the old code does not use to an import, a test, a helper or a value."""
    names = _bound(statement)
    if not names or any(name in taken or _RUNNER_NAME.fullmatch(name) for name in names):
        return False
    return isinstance(statement, ast.Import | ast.ImportFrom) or not _REACHES_OTHERS.search(_run_at_once(statement))


def _bound(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [name.asname or name.name.partition(".")[0] for name in statement.names]
    if isinstance(statement, ast.ClassDef | Function):
        return [statement.name]
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    targets = [statement.target] if isinstance(statement, ast.AnnAssign) else targets
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    return names if len(names) == len(targets) else []


def _run_at_once(statement: ast.stmt) -> str:
    """The names in the code that runs when it is defined."""
    parts: list[ast.AST] = [statement]
    if isinstance(statement, ast.ClassDef):
        return " ".join(map(_run_at_once, statement.body)).replace("autouse", "")
    if isinstance(statement, Function):
        parts = [*statement.decorator_list, *statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    nodes = (node for part in parts for node in ast.walk(part))
    return " ".join(str(getattr(node, key, "")) for node in nodes for key in ("id", "attr", "arg"))


def _source(statements: list[ast.stmt]) -> str:
    return "\n".join(map(ast.unparse, statements))
