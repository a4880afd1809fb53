"""The scratch checkout, as the place that a check borrows."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Literal

from stretto_hookspecs import Landing, Place, StrettoError, listing, program_environment

from ..snapshot_store import remove_folder
from . import node
from .ignored import Ignored
from .paths import Paths
from .python import SCRIPTS, Original, Overlay, interpreter_in, interpreter_of

#: Each would send an installer or git to the person's own folders.
_UNSET = (
    *("PIP_TARGET", "PIP_PREFIX", "PIP_USER", "PIP_PYTHON", "UV_SYSTEM_PYTHON", "UV_PYTHON", "CONDA_PREFIX"),
    *("PYTHONPYCACHEPREFIX", "npm_config_local_prefix", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
)
_PYTHON_ENVIRONMENTS = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
#: These find an environment by a name, or by the project's path.
_BY_NAME, _BY_PATH = ("conda", "mamba", "micromamba"), ("poetry", "pipenv", "pdm")
_PYTHON_ERRORS = (OSError, ValueError, StopIteration, subprocess.TimeoutExpired)
_PYTHON_PROGRAM = re.compile(r"python[\d.]*t?(\.exe)?")


class ScratchPlace(Place):
    def __init__(
        self,
        paths: Paths,
        root: Path,
        files: Collection[str],
        ignored: Ignored,
        outer: Mapping[Path, Path],
        within: "ScratchPlace | None" = None,
        folder: Path | None = None,
    ) -> None:
        """`root` is a folder for its own use. `outer` maps each node_modules above the source to its twin.

        `within` is the source's own place, prepared, if that is itself a copy: commands pass through it first.
        """
        self.folder, self._within = folder or paths.copy, within
        self.description, self.doubt = str(self.folder), within.doubt if within else None
        self._paths, self._root, self._files, self._ignored = paths, root, files, ignored
        self._node_modules = {**outer, **{folder: paths.twin(folder) for folder in ignored.node_modules}}
        parts = (path.removesuffix(".py").split("/")[:4] for path in files if path.endswith(".py"))
        #: What the project's top-level modules may be called. Empty if it has no Python.
        self._modules = {name for names in parts for name in names if name.isidentifier() and name[:2] != "__"}
        self._overlays: dict[Path, Overlay] = {}
        self._by_interpreter: dict[Path, Overlay | None] = {}
        self._originals: dict[Path, Original] = {}
        self._checked: set[Path] = set()
        paths.staying += ignored.python_environments
        handed_down = within.environment if within else {}
        laid = {**program_environment(), **handed_down, "PYTHONDONTWRITEBYTECODE": "1"}
        self._inherited = {name: value for name, value in laid.items() if value is not None}
        self._variables: dict[str, str | None] = {
            **handed_down,
            **{name: moved for name, value in self._inherited.items() if (moved := paths.in_text(value)) != value},
            **dict.fromkeys(_UNSET),
            # A file that is replaced within a second, by one of the same size, would run as it was.
            "PYTHONDONTWRITEBYTECODE": "1",
            "CARGO_TARGET_DIR": str(self.folder / "target"),
            "CARGO_BUILD_BUILD_DIR": str(self.folder / "target"),
            "POETRY_VIRTUALENVS_CREATE": "true",
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "PIPENV_VENV_IN_PROJECT": "1",
        }
        self._variables.pop("PATH", None)
        self.environment = self._variables

    def prepare(self, set_up: Callable[[], None] | None) -> None:
        for cache in {path.rpartition("/")[0] for path in self._files if "__pycache__/" in path}:
            if self._is_own(self.folder / cache):
                remove_folder(self.folder / cache)
        self._provide_node_modules(is_set_up=set_up is not None)
        self._provide_python()
        if self.doubt is None and set_up:
            set_up()
            self._checked.clear()
        self._check_python()

    def command(self, argv: Sequence[str], path: str) -> tuple[Sequence[str], Mapping[str, str | None]]:
        folders, covered, seen = list[str](), set[Path](), set[Path]()
        if within := self._within:
            argv, env = within.command(argv, path)
            path, covered = env["PATH"] or "", {python.parent for python, own in within._by_interpreter.items() if own}
            self._note(within.doubt)
        for entry in filter(None, path.split(os.pathsep)):
            python = interpreter_in(Path(entry)) if self._modules and Path(entry).is_absolute() else None
            if python and Path(entry) not in covered and python.parent.resolve() not in seen:
                # Behind another Python and its pip, no installer is found here.
                is_hidden = bool(seen) and bool(shutil.which("pip", path=os.pathsep.join(folders)))
                seen.add(python.parent.resolve())
                if overlay := self._overlay(python, only_if_installed=is_hidden):
                    folders.append(str(overlay.scripts))
            moved = self._paths.in_text(entry)
            folders.append(moved if Path(moved).exists() else entry)
        search_path = os.pathsep.join(dict.fromkeys(folders))
        words = [word for given in argv[:1] for word in self._program(given, search_path)]
        words += [self._word(word) for word in argv[1:]]
        self._check_manager(argv)
        self._check_python()
        return words, {**self._variables, "PATH": search_path}

    def translate(self, text: str) -> str:
        return self._paths.in_text(self._within.translate(text) if self._within else text)

    def inspect(self, title: str, version: str | None, conflicts: Sequence[str]) -> Mapping[str, str | None]:
        raise StrettoError("cannot_merge", "A scratch checkout is thrown away. Make the change in the working folder.")

    def land(self) -> Landing:
        return Landing()

    def leave(self, outcome: Literal["landed", "interrupted", "ended"]) -> None:
        """It is removed when the borrowing ends."""

    def _is_own(self, path: Path) -> bool:
        """False where a link on the way to it leaves the copy."""
        return self._is_inside(path.parent.resolve())

    def _is_inside(self, path: Path) -> bool:
        return any(map(path.is_relative_to, (self._root, self._paths.copy)))

    def _exclusively(self) -> AbstractContextManager[object]:
        """Nobody else knows of a scratch checkout."""
        return nullcontext()

    def _clear_way(self, twin: Path) -> bool:
        """Whether an overlay can go there. An environment that is not ignored came with the snapshot."""
        remove_folder(twin)
        return True

    def _provide_node_modules(self, is_set_up: bool) -> None:
        manifests = [self.folder / path for path in self._files if path.rpartition("/")[2] == "package.json"]
        try:
            # A setup command may be an installer, which would write through links.
            as_copy = is_set_up or not node.links_will_do(list(self._node_modules), manifests, self._paths)
            for original, twin in self._node_modules.items():
                if twin.parent.is_dir() and self._is_own(twin):
                    if twin.is_symlink():  # The rule "node_modules/" does not ignore a link.
                        twin.unlink()
                    node.provide(original, twin, self._paths, as_copy)
        except OSError as error:
            self._note(f"The copy could not be given a node_modules of its own ({error}).")

    def _provide_python(self) -> None:
        for folder in self._ignored.python_environments:
            twin = self._paths.twin(folder)
            if interpreter_in(folder / SCRIPTS) and self._is_own(twin) and self._clear_way(twin):
                self._overlay_in(folder / SCRIPTS, twin)
        for name in _PYTHON_ENVIRONMENTS:
            if (folder := Path(self._inherited.get(name, ""))).is_absolute():
                overlay = self._overlay_in(folder / SCRIPTS)
                own = overlay.folder if overlay else folder if self._is_inside(folder) else None
                self._variables[name] = str(own) if own else None
        if self._variables.get("UV_PROJECT_ENVIRONMENT") or any(self.folder.glob(".venv/pyvenv.cfg")):
            self._variables["UV_NO_SYNC"] = "1"  # uv takes an overlay for empty.

    def _overlay_in(self, scripts: Path, at: Path | None = None) -> Overlay | None:
        python = interpreter_in(scripts) if self._modules and scripts.is_absolute() else None
        return self._overlay(python, at) if python else None

    def _overlay(self, python: Path, at: Path | None = None, only_if_installed: bool = False) -> Overlay | None:
        if python not in self._by_interpreter and (at or not self._is_inside(python)):
            try:
                original = self._originals.get(python) or Original(python, self._paths, self._inherited)
            except _PYTHON_ERRORS:
                self._by_interpreter[python] = None
                return None  # It does not start in the working folder either.
            self._originals[python] = original
            try:
                if only_if_installed and not original.loads(self._paths):
                    return None
                self._by_interpreter[python] = None
                with self._exclusively():
                    if (prefix := original.prefix.resolve()) not in self._overlays:
                        folder = at or self._root / f"python-{hashlib.sha256(os.fsencode(prefix)).hexdigest()[:8]}"
                        self._overlays[prefix] = Overlay(original, folder, self._paths, self._inherited)
                    elif at and not os.path.lexists(at):
                        at.symlink_to(self._overlays[prefix].folder, target_is_directory=True)
                self._by_interpreter[python] = self._overlays[prefix]
            except _PYTHON_ERRORS as error:
                self._note(f"No virtual environment could be made from {python} ({error}).")
        return self._by_interpreter.get(python)

    def _program(self, given: str, search_path: str) -> list[str]:
        word = self._word(given)
        is_found = os.path.basename(word) == word or Path(word).is_absolute()  # noqa: PTH119
        found = shutil.which(word, path=search_path) if self._modules and is_found else None
        if not found or self._is_inside(Path(found)):
            return [word]
        # Such as python3.12, or a script in ~/.local/bin, whose interpreter is elsewhere.
        if _PYTHON_PROGRAM.fullmatch(Path(found).name):
            overlay = self._overlay(Path(found))
            return [str(overlay.python) if overlay else word]
        python = interpreter_of(Path(found))
        overlay = self._overlay(python, only_if_installed=Path(found).stem not in ("pip", "pip3")) if python else None
        return [str(overlay.python), found] if overlay else [word]

    def _word(self, word: str) -> str:
        path = Path(word)
        is_python = _PYTHON_PROGRAM.fullmatch(path.name)
        if path.is_absolute() and path.parent.name == SCRIPTS and os.access(path, os.X_OK):
            overlay = self._overlay(path) if is_python and self._modules else self._overlay_in(path.parent)
            if overlay and (is_python or (overlay.scripts / path.name).exists()):
                return str(overlay.python if is_python else overlay.scripts / path.name)
        for overlay in self._overlays.values():  # As in `sh -c`.
            if (overlay.original.prefix / "pyvenv.cfg").exists():
                word = Paths(overlay.original.prefix, overlay.folder, self._root).in_text(word)
        return self._paths.in_text(word)

    def _check_manager(self, argv: Sequence[str]) -> None:
        program = Path(argv[0]).stem if argv else ""
        has_own = self._variables.get("VIRTUAL_ENV") or any(
            self.folder.glob("**/.venv/pyvenv.cfg") if program in _BY_PATH else ()
        )
        if program in _BY_NAME or (program in _BY_PATH and "run" in argv and not has_own):
            self._note(
                f"{program} keeps the project's environment elsewhere, so a copy of the code cannot use it. Put that "
                "environment's own python in the command."
            )

    def _check_python(self) -> None:
        laid = {**self._inherited, **self._variables}
        env = {name: value for name, value in laid.items() if value is not None}
        for prefix in self._overlays.keys() - self._checked:
            try:
                doubt = self._overlays[prefix].doubt(self._modules, env)
            except _PYTHON_ERRORS as error:
                doubt = f"Python from {prefix} does not start in the copy ({error})."
            if doubt is None:
                self._checked.add(prefix)
            self._note(doubt)

    def note_missing(self, paths: Sequence[str]) -> None:
        if paths:
            self._note(f"The copy lacks {listing(sorted(paths))}, of which the snapshot has no copy.")

    def note_outside(self) -> None:
        """Only the project's folder is kept, so a path that leaves it leads nowhere in the copy."""
        for path in self._files:
            if re.search(
                r"(^|/)(package\.json|tsconfig[\w.]*\.json|Cargo\.toml|go\.(mod|work)|pyproject\.toml)$", path
            ):
                with suppress(OSError):
                    beyond = rb"""["':\s](\.\./){%d,}[\w@]""" % (path.count("/") + 1)
                    if re.search(beyond, (self.folder / path).read_bytes()):
                        self._note(f"{path} names code outside the project's folder, which a copy lacks.")

    def _note(self, doubt: str | None) -> None:
        self.doubt = self.doubt or doubt
