"""What the local and the remote workspace share. Most calls open one, so the rest is imported on use."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from stretto_hookspecs import Workspace, WorkspaceRequest


class GitWorkspace(Workspace):
    def __init__(self, request: WorkspaceRequest, fallback: Workspace) -> None:
        self._request, self._fallback = request, fallback
        self.folder, self.description = fallback.folder, fallback.description

    @property
    def _worktrees(self) -> Path:
        return self._request.data_dir / self._request.project / self._request.context / "worktrees"

    @property
    def _set_aside(self) -> Path:
        return self._worktrees.with_name("set-aside")

    def files(self, folder: Path) -> Iterable[str]:
        from .source_tree import list_files

        return list_files(folder, self._fallback)

    def hashes(self, folder: Path) -> Mapping[str, str]:
        from .source_tree import object_ids

        return object_ids(folder, self._fallback)
