"""Finds code that was written into files that git ignores: the tests pass here, and fail in a clone."""

import filecmp
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from .linked_worktrees import is_worktree_of

_CODE = re.compile(
    r".*\.(pyi?|pyx|[cm]?[jt]s|[jt]sx|vue|svelte|ets|go|rs|java|kts?|scala|groovy|clj|c|cc|cpp|cxx|h|hh|hpp|m|mm|cs|fs"
    r"|swift|rb|php|pl|pm|lua|dart|exs?|erl|hs|ml|zig|jl|[rR]|sh|bash|ps1|sql|proto|graphql)",
    re.DOTALL,
)
_DATA = re.compile(r".*\.(json5?|ya?ml|toml|ini|cfg|csv|tsv|xml|txt|html|s?css|j2|jinja2?|tmpl|properties)", re.DOTALL)
_GENERATED = re.compile(r"(_version\.py|_pb2(_grpc)?\.pyi?|\.pb\.\w+|\.(min|bundle|generated|gen|g)\.\w+|-env\.d\.ts)$")
#: Environments, caches and logs, wherever they lie.
_NEVER = re.compile(
    r"\..*|(node|oh)_modules|bower_components|site-packages|__pycache__|__pypackages__|__generated__|htmlcov|Pods"
    r"|.*\.(egg-info|dist-info)|cmake-build-.*|bazel-.*"
)
_SIGNS_OF_A_TOOL = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "meson-info"}
#: Build output, where it lies at the top of a package. Deeper down, a folder of such a name may well be code.
_OUTPUT = re.compile(
    r"_?build|dist(-.*)?|out|target|bin|obj|coverage|vendor|deps|generated|logs?|te?mp|storybook-static"
)
_MANIFEST = re.compile(
    r"(package|composer)\.json|pyproject\.toml|setup\.py|conf\.py|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?"
    r"|CMakeLists\.txt|Makefile|Gemfile|mix\.exs|oh-package\.json5|.*\.[cf]sproj"
)
#: The ending of a compiler's output → the endings of what it is made from.
_COMPILED = {
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), (".ts", ".tsx", ".mts", ".cts", ".jsx", ".js", ".vue", ".coffee")),
    **dict.fromkeys((".c", ".cpp", ".h"), (".pyx", ".y", ".l")),
}


def ignored_source(folder: Path, source: Collection[str], since: int, data_dir: Path) -> list[str]:
    return _not_derived(folder, sorted(_written_code(folder, source, since, data_dir)), source)


def _not_derived(folder: Path, written: list[str], source: Collection[str]) -> list[str]:
    by_stem: dict[str, list[str]] = {}
    for path in source if written else ():
        by_stem.setdefault(_stem(path), []).append(path)
    return [path for path in written if not any(_is_made_from(folder, path, p) for p in by_stem.get(_stem(path), ()))]


def _written_code(folder: Path, source: Collection[str], since: int, data_dir: Path) -> Iterator[str]:
    source_folders = {"", *(path[: path.rfind("/") + 1] for path in source)}
    prefixes = [""]
    for prefix in prefixes:
        try:
            entries = {entry.name: entry for entry in os.scandir(folder / prefix)}
        except OSError:
            continue
        if prefix and (_SIGNS_OF_A_TOOL & entries.keys() or folder / prefix == data_dir):
            continue
        if prefix and ".git" in entries and is_worktree_of(folder / prefix, folder):
            continue
        for name, entry in entries.items():
            path = prefix + name
            if path in source:
                continue
            if entry.is_dir(follow_symlinks=False):
                is_output = _OUTPUT.fullmatch(name) and (not prefix or any(map(_MANIFEST.fullmatch, entries)))
                if f"{path}/" in source_folders or not (is_output or _NEVER.fullmatch(name)):
                    prefixes.append(f"{path}/")
            elif (_CODE.fullmatch(name) or _DATA.fullmatch(name)) and name[0] != "." and not _GENERATED.search(name):
                with suppress(OSError):
                    if max((status := entry.stat()).st_ctime_ns, status.st_mtime_ns) > since:
                        yield path


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _is_made_from(folder: Path, path: str, source: str) -> bool:
    ending = ".js" if re.search(r"\.d\.[cm]?ts$", path) else PurePosixPath(path).suffix
    source_ending = PurePosixPath(source).suffix
    # Babel keeps the ending, and reads from src.
    if source_ending in _COMPILED.get(ending, ()) and (source_ending != ending or "src" in source.split("/")):
        return True
    with suppress(OSError):
        return (folder / path).stat().st_size > 0 and filecmp.cmp(folder / path, folder / source, shallow=False)
    return False
