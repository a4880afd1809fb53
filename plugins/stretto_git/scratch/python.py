"""A virtual environment that stands in for one of the person's, and loads a copy of the code.

It reads their packages where they are, so an installer writes only here. Whatever in their environment points at the
working folder, as an editable install does, is repeated here with the copy's path.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..snapshot_store import remove_folder
from .paths import Paths

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_SECONDS = 60
_DESCRIBING = threading.Lock()
#: In an overlay. Once that is complete, it lists the folders of packages that it was made for.
_MARK = "stretto-overlay"
#: Named to be read first.
_FIRST_PTH = "!stretto.pth"
_VERSION_FILES = (".python-version", ".tool-versions", "mise.toml")
_DESCRIBE = """
import json, site, sys, sysconfig
sites = [*site.getsitepackages(), site.getusersitepackages()]
sites = [path for path in sys.path if path in sites]
print("\\n" + json.dumps([sys.executable, sys.prefix, sysconfig.get_path("scripts"), sites]))
"""
#: The canary: where Python would look, and where it would find each name. None of the project's code runs.
_LOCATE = """
import importlib.util, json, sys
found = {"": sys.path[1:]}
for name in json.load(sys.stdin):
    try:
        spec = importlib.util.find_spec(name)
    except Exception:
        continue
    if spec:
        found[name] = list(spec.submodule_search_locations or ()) + [spec.origin] * spec.has_location
print("\\n" + json.dumps(found))
"""
#: Both a shell script and a Python one, since a path may be too long for "#!" or have spaces.
_LAUNCHER = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import runpy
runpy.run_path({script!a}, run_name=__name__)
"""
_STARTS_PYTHON = re.compile(rb"#!(?:/bin/sh\n'''exec' [\"']?|\s*)(/[^\n]*?/python(?:3[\d.]*)?t?)[\"'\s]")

Environment = Mapping[str, str]


def interpreter_in(folder: Path) -> Path | None:
    names = ("python.exe",) if os.name == "nt" else ("python3", "python")
    return next((folder / name for name in names if os.access(folder / name, os.X_OK)), None)


def interpreter_of(script: Path) -> Path | None:
    with suppress(OSError), script.open("rb") as file:
        if found := _STARTS_PYTHON.match(file.read(1000)):
            return Path(os.fsdecode(found[1]))
    return None


class Original:
    """One of the person's Python environments."""

    def __init__(self, python: Path, paths: Paths, env: Environment) -> None:
        # Tasks that start together ask once. The answer lasts a minute, unless one of these files changes.
        files = (python, python.parent.parent / "pyvenv.cfg", *(paths.source / name for name in _VERSION_FILES))
        key = (time.monotonic() // 60, *(file.exists() and file.stat().st_ctime_ns for file in files))
        with _DESCRIBING:
            real, prefix, scripts, sites = _describe(python, paths.source, frozenset(env.items()), key)
        self.python, self.prefix, self.scripts = Path(real or python), Path(prefix), Path(scripts)
        self.sites = [Path(site) for site in sites]
        #: The top-level names that were installed from the source → the folder, unless that install is editable.
        self.installed: dict[str, Path | None] = dict(self._installed(paths))

    def loads(self, paths: Paths) -> bool:
        """Whether anything in it may lead to the source."""
        for file in (file for site in self.sites for file in site.glob("*.pth")):
            for line in os.fsdecode(file.read_bytes()).splitlines():
                if paths.in_text(line) != line or paths.is_code((file.parent / line.rstrip()).resolve()):
                    return True
        finders = (os.fsdecode(file.read_bytes()) for site in self.sites for file in site.glob("_*.py"))
        return bool(self.installed) or any(paths.in_text(text) != text for text in finders)

    def _installed(self, paths: Paths) -> Iterator[tuple[str, Path | None]]:
        for record in (record for site in self.sites for record in site.glob("*.dist-info/direct_url.json")):
            from urllib.request import url2pathname  # It loads ssl, which most worktrees can do without.

            with suppress(OSError, ValueError, LookupError):
                origin, package = json.loads(record.read_bytes()), PathDistribution(record.parent)
                folder = Path(url2pathname(urlsplit(origin["url"]).path)).resolve()
                if paths.is_code(folder):
                    names = {file.parts[0].removesuffix(".py") for file in package.files or ()}
                    names.update((package.read_text("top_level.txt") or "").split())
                    where = None if origin["dir_info"].get("editable") else folder
                    yield from ((name, where) for name in names - {"__pycache__"} if name.isidentifier())


class Overlay:
    def __init__(self, original: Original, folder: Path, paths: Paths, env: Environment) -> None:
        self.original, self.folder, self._paths = original, folder, paths
        self.scripts = folder / SCRIPTS
        self.python = self.scripts / ("python.exe" if os.name == "nt" else "python")
        mark, made_for = folder / _MARK, json.dumps(list(map(str, original.sites)))
        #: Somebody has put an environment in its place, which is used as it is.
        self.is_foreign = folder.is_symlink() or (folder.is_dir() and not mark.exists() and any(folder.iterdir()))
        if self.is_foreign:
            return
        if not mark.exists() or mark.read_text() != made_for:
            remove_folder(folder)
            folder.mkdir(parents=True)
            mark.touch()
            (folder / ".gitignore").write_text("*\n")
            _make_empty(original.python, folder, paths.source, env)
            self._fill(next(folder.glob("[Ll]ib/**/site-packages")))
            mark.write_text(made_for)
        self._add_scripts()

    def doubt(self, names: Collection[str], env: Environment) -> str | None:
        """Why a command could load other code than the copy's. `names` may be the project's top-level modules."""
        original, paths = self.original, self._paths
        way_on = f" Remove {self.folder}, and Stretto puts one there that does." if self.is_foreign else ""
        for script in self.scripts.glob("*") if self.is_foreign and not self.folder.is_symlink() else ():
            python = interpreter_of(script)
            if python and python.is_relative_to(paths.source) and not python.is_relative_to(paths.copy):
                return f"{script} starts {python}, which does not load the code here.{way_on}"
        found = _ask(self.python, _LOCATE, self.folder, env, json.dumps([*names, *original.installed]))
        for name, places in found.items():
            for place in (Path(os.path.realpath(self.folder / place)) for place in places):
                is_installed = original.installed.get(name) and not place.is_relative_to(paths.copy)
                if (paths.is_code(place) or is_installed) and not place.is_relative_to(self.folder):
                    what = f"`{name}`" if name else "modules"
                    where = self.folder if self.is_foreign else original.prefix
                    return f"Python in {where} would load {what} from {place}, and not from the copy.{way_on}"
        if os.name == "nt" and original.installed:
            return f"The programs in {original.scripts} would load the working folder's code."
        return None

    def _fill(self, own: Path) -> None:
        paths = self._paths
        roots = [paths.twin(folder) for folder in sorted(set(filter(None, self.original.installed.values())))]
        first = [root / "src" if (root / "src").is_dir() else root for root in roots]
        # A folder that is added like this has its own .pth files left unread.
        (own / _FIRST_PTH).write_bytes(os.fsencode("".join(f"{path}\n" for path in (*first, *self.original.sites))))
        for site in reversed(self.original.sites):
            for file in site.glob("*.pth"):
                lines = [self._line(line, site) for line in os.fsdecode(file.read_bytes()).splitlines()]
                # The original may be an overlay itself.
                with (own / file.name).open("ab" if file.name == _FIRST_PTH else "wb") as twin:
                    twin.write(os.fsencode("".join(f"{line}\n" for line in lines)))
            for finder in site.glob("_*.py"):
                if (moved := paths.in_text(text := os.fsdecode(finder.read_bytes()))) != text:
                    (own / finder.name).write_bytes(os.fsencode(moved))

    def _line(self, line: str, site: Path) -> str:
        if line.startswith(("import ", "import\t", "#")) or not line.strip():
            return self._paths.in_text(line)
        return str(self._paths.moved(site / line.rstrip()))

    def _add_scripts(self) -> None:
        is_virtual = (self.original.prefix / "pyvenv.cfg").exists()
        for script in self.original.scripts.glob("*"):
            own = self.scripts / script.name
            if os.path.lexists(own) or not script.is_file():
                continue
            if interpreter_of(script):
                own.write_bytes(os.fsencode(_LAUNCHER.format(python=shlex.quote(str(self.python)), script=str(script))))
                own.chmod(0o755)
            elif is_virtual and not script.name.startswith("python"):
                shutil.copy2(script, own)


def _make_empty(python: Path, folder: Path, source: Path, env: Environment) -> None:
    if python.resolve() == Path(sys.executable).resolve():  # Stretto runs on the same one, so none need start.
        import venv

        venv.create(folder, symlinks=os.name != "nt")
    else:
        make = "import sys; del sys.path[0]; import venv; venv.main()"
        _run([python, "-B", "-c", make, "--without-pip", folder], source, env)


@lru_cache(maxsize=64)
def _describe(python: Path, source: Path, env: frozenset[tuple[str, str]], key: object) -> Any:
    """In the working folder, where a version manager chooses the project's Python; with nothing imported from it."""
    return _ask(python, "import sys; del sys.path[0]" + _DESCRIBE, source, dict(env))


def _ask(python: Path, code: str, folder: Path, env: Environment, stdin: str = "") -> Any:
    return json.loads(_run([python, "-B", "-c", code], folder, env, stdin).rstrip().rpartition(b"\n")[2])


def _run(argv: list[str | Path], folder: Path, env: Environment, stdin: str = "") -> bytes:
    done = subprocess.run(argv, cwd=folder, env=env, input=stdin.encode(), capture_output=True, timeout=_SECONDS)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip()[-300:])
    return done.stdout
