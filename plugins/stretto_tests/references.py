"""Which files a source file imports or names. It reads the text alone, and runs nothing."""

import ast
import posixpath
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

CODE = re.compile(
    r".*\.(py|pyx|[cm]?[jt]s|[jt]sx|vue|svelte|ets|go|rs|java|kts?|scala|groovy|c|cc|cpp|cxx|h|hh|hpp|m|mm|cs|swift|rb"
    r"|php|pl|pm|lua|dart|exs?|zig|jl|[rR]|sh|bash|ps1|clj|fs|erl|hs|ml)",
    re.DOTALL,
)
#: Where a class is used by its name alone, and its file is named after it.
_BY_CLASS = (".java", ".kt", ".scala", ".groovy", ".cs", ".swift", ".php")
_COMMENT_LINE = re.compile(r"^[ \t]*(//|/?\*|#(?!\s*(include|import|\[))).*", re.MULTILINE)
_QUOTED = re.compile(r"""["'`<]([\w@~$./+-]+)(?=["'`>])""")
_MOD = re.compile(r"\bmod\s+(\w+)\s*;")
_PACKAGE_FILES = ("__init__", "index", "mod")


def name_of(path: str) -> str:
    """The word that any reference to the file holds."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in _PACKAGE_FILES or file.suffix == ".go" else file.name.partition(".")[0]


class Index:
    """Finds references to `targets`. One that a file of `source` answers as well is taken to mean that."""

    def __init__(self, targets: Collection[str], source: Collection[str]) -> None:
        self._targets, self._by_name = set(targets), defaultdict[str, list[str]](list)
        for path in (*targets, *source):
            for name in {name_of(path), PurePosixPath(path).name.partition(".")[0]}:
                self._by_name[name].append(path)

    def used_by(self, path: str, content: bytes) -> set[str]:
        found, text = set[str](), content.decode(errors="replace")
        words = set(re.findall(r"[\w-]+", text))
        for name, is_module in set(_references(path, content, text)):
            candidates = self._by_name.get(posixpath.basename(name).partition(".")[0], ())
            meant = {file for file in candidates if _may_mean(path, words, name, is_module, file)}
            if meant <= self._targets:
                found |= meant
        return found


def _references(path: str, content: bytes, text: str) -> Iterator[tuple[str, bool]]:
    """Each as a path, and whether that may leave out the file's ending."""
    if path.endswith(".py"):
        yield from _python_references(content)
        return
    text = _COMMENT_LINE.sub("", text)
    if path.endswith((".sh", ".bash", ".ps1")):
        yield from ((word, False) for word in re.findall(r"[\w./-]+\.\w+", text))
    for line in text.splitlines():
        imports = path.endswith(".go") or re.search(r"\b(import|from|require\w*|include|load)\b", line)
        yield from ((name, bool(imports)) for name in _QUOTED.findall(line))
    if path.endswith(".rs"):
        yield from ((name, True) for name in _MOD.findall(text))
    if path.endswith(_BY_CLASS):
        yield from ((name, True) for name in re.findall(r"\b[A-Z]\w+", text))


def _python_references(content: bytes) -> Iterator[tuple[str, bool]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from _modules("", [alias.name for alias in node.names])
        elif isinstance(node, ast.ImportFrom):
            names = [".".join(filter(None, (node.module, alias.name))) for alias in node.names]
            yield from _modules("./" + "../" * (node.level - 1) if node.level else "", names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from _modules("", [str(arg.value) for arg in node.args[:1] if isinstance(arg, ast.Constant)])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value, False


def _modules(start: str, names: list[str]) -> Iterator[tuple[str, bool]]:
    for parts in (name.split(".") for name in names):
        if start or parts[0] not in sys.stdlib_module_names:
            yield from ((start + "/".join(parts[: n + 1]), True) for n in range(len(parts)))


def _may_mean(user: str, words: set[str], name: str, is_module: bool, path: str) -> bool:
    file, folder = PurePosixPath(path), posixpath.dirname(user)
    forms = [path] if file.suffix else []
    if is_module and _family(path) == _family(user):
        forms.append(str(file.with_suffix("")))
        forms += [str(file.parent)] * (file.stem in _PACKAGE_FILES or file.suffix == ".go")
        forms += [str(file.with_suffix(".js"))] * (file.suffix in (".ts", ".tsx"))
    if name.startswith(("./", "../")):
        # An import starts from its file, and a path that is opened may also start from the project's folder.
        return any(
            posixpath.normpath(posixpath.join(start, name)) in forms for start in (folder, *[""] * (not is_module))
        )
    if file.suffix == user[-3:] == ".go" and name.endswith(f"/{file.parent}"):
        return True
    name = re.sub(r"^[@~$]?/", "", name)
    for form in forms:
        if f"/{form}".endswith(f"/{name}"):
            # The folders that the name leaves out are those around the user, or are named elsewhere in it.
            left_out = set(PurePosixPath(form.removesuffix(name)).parts)
            if left_out <= {
                "src",
                "main",
                "java",
                "kotlin",
                "include",
                *PurePosixPath(user).with_suffix("").parts,
                *words,
            }:
                return True
    return False


def _family(path: str) -> str:
    ending = PurePosixPath(path).suffix[1:]
    return (
        "js"
        if re.fullmatch(r"[cm]?[jt]s|[jt]sx|vue|svelte|ets|json", ending)
        else "jvm"
        if ending in ("java", "kt", "scala", "groovy")
        else ending
    )
