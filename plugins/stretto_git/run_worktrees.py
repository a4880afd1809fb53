"""A worktree and a branch that one run has to itself."""

from pathlib import Path

from stretto_hookspecs import StrettoError, WorkspaceRequest

from .command import git


def make_worktree(request: WorkspaceRequest) -> Path:
    source, path = Path(request.source), request.data_dir / request.project / request.context / "code"
    try:
        prefix = git(source, "rev-parse", "--show-prefix")
        git(source, "worktree", "add", "-b", f"stretto/{request.context}", path, "HEAD")
    except StrettoError as error:
        raise StrettoError("no_workspace", f"A worktree needs a git repository with a commit. {error}") from None
    return (path / prefix).resolve()
