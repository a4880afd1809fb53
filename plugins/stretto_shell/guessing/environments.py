"""How a Python project's programs are started: by its environment manager, or from its own environment."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from .sources import WINDOWS, Folder, Sources, table, upwards

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile", "requirements*.txt")
_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_INSTALLS = {"uv": ["sync"], "poetry": ["install"], "pdm": ["install"], "pipenv": ["install", "--dev"]}


class Environment:
    def __init__(self, sources: Sources, folder: Folder) -> None:
        self._sources, self._folder = sources, folder
        self.manager: str | None = None
        self.interpreter: Path | None = None
        #: Where the lock file or the environment is, which for a member of a workspace is further up.
        self.home = folder
        for above in upwards(folder):
            self.manager, self.interpreter = _manager(sources, above), _own_interpreter(sources.project / above)
            if self.manager or self.interpreter:
                self.home = above
                break
        if self.manager and self.interpreter and not shutil.which(self.manager):
            self.manager = None
        self.path = str(self.interpreter.parent) if self.interpreter and not self.manager else ""
        self._manifests = [sources.data(one, "pyproject.toml") for one in dict.fromkeys((folder, self.home))]
        is_workspace = self.manager == "uv" and "workspace" in table(self._manifests[-1], "tool", "uv")
        self._whole = ["--all-packages"] if is_workspace else []

    def declares(self, tool: str) -> bool:
        texts = (self._sources.text(one, *self._sources.names(one, *MANIFESTS)) for one in {self._folder, self.home})
        return any(re.search(rf"\b{tool}\b", text) for text in texts)

    def has(self, tool: str) -> bool:
        return bool(self.interpreter and any(self.interpreter.parent.glob(f"{tool}*")))

    def python(self, tool: str | None = None) -> list[str]:
        if self.manager:
            return [self.manager, "run", *self._uv_options(tool), "python"]
        return [str(self.interpreter or ("python3" if shutil.which("python3") and not WINDOWS else "python"))]

    def pytest(self) -> list[str]:
        # Without an environment of the project's own, pytest may well be installed apart from python.
        if not (self.manager or self.interpreter) and shutil.which("pytest"):
            return ["pytest"]
        return [*self.python("pytest"), "-m", "pytest"]

    def linter(self, tool: str) -> list[str] | None:
        """None if it is not to be had."""
        if self.manager and (self.has(tool) or any(self._groups_with(tool))):
            return [self.manager, "run", *self._uv_options(tool), tool]
        return [tool] if (self.path and self.has(tool)) or shutil.which(tool) else None

    def setup(self) -> list[str] | None:
        return [self.manager, *_INSTALLS[self.manager], *self._whole] if self.manager else None

    def _uv_options(self, tool: str | None) -> list[str]:
        if self.manager != "uv" or tool is None:
            return self._whole
        ways = list(self._groups_with(tool))
        return [*self._whole, *(min(ways, key=len) if ways else ["--with", tool])]

    def _groups_with(self, tool: str) -> Iterator[list[str]]:
        """For each list of dependencies that has it, the options with which uv installs that list."""
        for manifest in self._manifests:
            uv, poetry = table(manifest, "tool", "uv"), table(manifest, "tool", "poetry")
            default = uv.get("default-groups", ["dev"])
            lists: list[tuple[object, list[str]]] = [
                ([table(manifest, "project").get("dependencies"), uv.get("dev-dependencies"), poetry], []),
                (table(manifest, "tool", "pdm", "dev-dependencies"), []),
            ]
            for name, group in table(manifest, "dependency-groups").items():
                lists.append((group, [] if default == "all" or f"'{name}'" in str(default) else ["--group", name]))
            for name, extra in table(manifest, "project", "optional-dependencies").items():
                lists.append((extra, ["--extra", name]))
            yield from (options for listed, options in lists if re.search(rf"""['"]{tool}\b""", str(listed)))


def _manager(sources: Sources, folder: Folder) -> str | None:
    if locked := next((manager for lock, manager in _LOCKS.items() if sources.names(folder, lock)), None):
        return locked
    tools = table(sources.data(folder, "pyproject.toml"), "tool")
    return next((manager for manager in ("uv", "poetry", "pdm") if manager in tools and shutil.which(manager)), None)


def _own_interpreter(folder: Path) -> Path | None:
    """Left unresolved: it is through this link that Python finds its environment."""
    environments = [folder / ".venv", folder / "venv", *sorted(cfg.parent for cfg in folder.glob("*/pyvenv.cfg"))]
    candidates = (one / python for one in environments for python in ("bin/python", "Scripts/python.exe"))
    return next((path for path in candidates if path.is_file()), None)
