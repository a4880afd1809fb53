"""A worktree's environments. They are made as a scratch checkout's are, but last as long as the worktree does.

What somebody else has put there is used as it is, or doubted, and never replaced.
"""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock

from stretto_hookspecs import StrettoError

from ..command import git
from ..linked_worktrees import checkouts_around
from ..run_worktrees import PREPARING, private_folder, providing
from ..snapshot_store import remove_folder
from . import node
from .ignored import Ignored, copy_unchanged, find_ignored
from .paths import Paths
from .place import ScratchPlace
from .python import SCRIPTS, interpreter_in

#: Marks in the private folder: the ignored files have been copied; no setup is due; this node_modules is half copied.
_COPIED, _SET_UP, _COPYING = "copied", "set-up", "copying"
_MANY_FILES = 1000
_INSTALLS = re.compile(r"\b(pip3?|uv|poetry|pdm|pipenv|npm|pnpm|yarn|bun)\b.* (ci|i|install|sync|add|rebuild|update)\b")
_MODULE = re.compile(r"\.(pyi?|[cm]?[jt]s|go|rs|h|so|pyd|node|dylib|dll)$")
_PYTHON_MANAGERS = ("uv", "poetry", "pdm", "pipenv", "hatch")


class WorktreeEnvironment(ScratchPlace):
    def __init__(
        self, source: Path, folder: Path, data_dir: Path, files: Collection[str], within: ScratchPlace | None = None
    ) -> None:
        """`folder` is the twin of `source`, whose source files are `files`."""
        source, folder = source.resolve(), folder.resolve()
        if not (tops := [checkout.top for place in (source, folder) for checkout in checkouts_around(place)[:1]])[1:]:
            raise StrettoError("no_workspace", f"git no longer knows {folder}. Run `git worktree repair` there.")
        top, self._top = tops
        root, paths = private_folder(self._top), Paths(top, self._top, data_dir)
        # A worktree may lie inside the checkout, and a repository around the project may be a home folder.
        beside = (path for path in top.iterdir() if top != source and not paths.twin(path).exists())
        paths.staying += [path for path in (self._top, root, top / ".git", *beside) if top in path.parents]
        ignored = find_ignored(source, files, data_dir)
        above = [parent for parent in source.parents if parent.is_relative_to(top)]
        ignored.python_environments += (found for parent in above for found in _environments_in(parent))
        ignored.node_modules += (parent / "node_modules" for parent in above if (parent / "node_modules").is_dir())
        super().__init__(paths, root, files, ignored, {}, within, folder)
        self._project = Paths(source, folder, data_dir)
        self._lock = FileLock(root / PREPARING)
        self._prepared_doubt: str | None = None
        self._variables.pop("HOME", None)
        copies = sum(len(members or ()) for members in ignored.groups.values())
        self.is_slow = bool(self._missing(ignored.node_modules)) or (copies > _MANY_FILES and not self._has(_COPIED))

    def narrow(self) -> bool:
        """Of the ignored files, bring only generated modules that lie among the source. Returns whether anything comes.

        This is for a task's worktree, whose ignored files are merged back: copies of data would be in the way.
        """
        groups = self._ignored.groups
        self._ignored.groups = {path: own for path, own in groups.items() if own == [path] and _MODULE.search(path)}
        return bool(self._ignored.groups or self._node_modules or self._ignored.python_environments)

    def prepare(self, set_up: Callable[[], None] | None) -> None:
        with self._lock:
            if not self._has(_COPIED) and self._own_environments():
                (self._root / _SET_UP).touch()  # Its maker has seen to that, and a setup would replace their work.
            if self._has(_COPYING):
                remove_folder(self._top / os.fsdecode((self._root / _COPYING).read_bytes()))
                (self._root / _COPYING).unlink()
            lacks = self._missing([*self._node_modules, *self._ignored.python_environments])
            if lacks or (self._ignored.groups and not self._has(_COPIED)):
                with providing(self._top):
                    self._copy_ignored()
                    self._copy_node_modules()
                    self._provide_python()
            (self._root / _COPIED).touch()
            self._look_over()
            if set_up and self.doubt is None and not self._has(_SET_UP):
                with providing(self._top):
                    set_up()
                (self._root / _SET_UP).touch()
                self._checked.clear()
                self._look_over()

    def command(self, argv: Sequence[str], path: str) -> tuple[Sequence[str], Mapping[str, str | None]]:
        self.doubt = self._prepared_doubt  # One command's does not hold for the next.
        for link in filter(Path.is_symlink, self._own_environments()) if _INSTALLS.search(" ".join(argv)) else ():
            self._note(f"It would install through the link {link}. {_remove(link)}")
        return super().command(argv, path)

    def shell_line(self, argv: Sequence[str], path: str) -> str:
        """With only those variables that matter to it, since it is for people and agents to read."""
        words, env = self.command(argv, path)
        folders = [folder for folder in (env["PATH"] or "").split(os.pathsep) if folder not in path.split(os.pathsep)]
        program = Path(shutil.which(words[0], path=env["PATH"]) or words[0])
        first = [f for f in folders if f in (folders[0], str(program.parent)) or not Path(f).is_relative_to(self._root)]
        names = ["PYTHONPATH", "NODE_PATH"]
        if any(tool in re.split(r"\W", " ".join(argv)) for tool in (*_PYTHON_MANAGERS, "make", "tox")):
            names += ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_NO_SYNC"]
        if program.stem in ("poetry", "pipenv"):
            names += [name for name in env if name.startswith(f"{program.stem.upper()}_")]
        if (self.folder / "Cargo.toml").exists():
            names += ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"]
        settings = [f"{name}={shlex.quote(value)}" for name in names if (value := env.get(name))]
        if first and not (Path(words[0]).is_absolute() and self._is_inside(program)):
            settings.append(f'PATH={shlex.quote(os.pathsep.join(first))}{os.pathsep}"$PATH"')
        return " ".join([*settings, shlex.join(words)])

    def _exclusively(self) -> AbstractContextManager[object]:
        return self._lock

    def _has(self, mark: str) -> bool:
        return (self._root / mark).exists()

    def _missing(self, originals: Collection[Path]) -> list[Path]:
        twins = {original: self._paths.twin(original) for original in originals}
        return [
            original
            for original, twin in twins.items()
            if not os.path.lexists(twin) and twin.parent.is_dir() and self._is_own(twin)
        ]

    def _own_environments(self) -> list[Path]:
        twins = map(self._paths.twin, [*self._node_modules, *self._ignored.python_environments])
        return [
            path for path in {*twins, *_environments_in(self.folder), self.folder / "node_modules"} if path.exists()
        ]

    def _copy_ignored(self) -> None:
        paths = "".join(f"{path}\0" for members in self._ignored.groups.values() for path in members or ())
        if paths and not self._has(_COPIED):
            # A file that only an uncommitted rule ignores would be source here.
            found = git(self.folder, "check-ignore", "--no-index", "-z", "--stdin", stdin=paths, passing=(0, 1, 128))
            copy_unchanged(Ignored(groups={"": found.split("\0")[:-1]}), self._project, 2**63)

    def _copy_node_modules(self) -> None:
        """Copied and not linked, since an agent may run any installer here."""
        for original in self._missing(self._node_modules):
            twin = self._node_modules[original]
            (self._root / _COPYING).write_bytes(os.fsencode(twin.relative_to(self._top)))
            twin.mkdir()
            (twin / ".gitignore").write_text("*\n")
            node.provide(original, twin, self._paths, as_copy=True)
            (self._root / _COPYING).unlink()

    def _clear_way(self, twin: Path) -> bool:
        return twin.parent.is_dir()

    def _look_over(self) -> None:
        self.doubt = None
        self._provide_python()
        for folder in _environments_in(self.folder):
            if all(overlay.folder != folder for overlay in self._overlays.values()):
                self._overlay_in(folder / SCRIPTS, folder)
        has_link = any(path.is_symlink() and path.name != "node_modules" for path in self._own_environments())
        if has_link:
            self._variables["UV_NO_SYNC"] = "1"
        elif any(self.folder.glob(".venv/[Ll]ib/**/*.dist-info")) and not self._variables.get("UV_PROJECT_ENVIRONMENT"):
            self._variables.pop("UV_NO_SYNC", None)  # It has packages of its own, which uv may keep up to date.
        self._check_python()
        for original, twin in self._node_modules.items():
            if twin.parent.is_dir() and (name := node.loaded_from_original(original, twin, self._paths)):
                self._note(f"Node would load `{name}` from {self._paths.source}, and not from here. {_remove(twin)}")
        self._prepared_doubt = self.doubt


def _environments_in(folder: Path) -> Iterator[Path]:
    return (file.parent for file in folder.glob("*/pyvenv.cfg") if interpreter_in(file.parent / SCRIPTS))


def _remove(path: Path) -> str:
    return f"Remove {path}, and Stretto gives the worktree one of its own."
