"""The source tree's hash."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import Freshness, StrettoError, Workspace, WorkspaceRequest, clip

from ..machine.run import Run
from ..registry.projects import find_run
from ..registry.workspaces import open_workspace, workspace_of
from ..runs import folders
from ..work.source_tree import TREE_FORMAT, only_source, source_ids, tree_hash
from .call import ADMIN, CoreCall, InRun, Operations

operations = Operations()


class SourceQuery(InRun):
    project_name: str = ""
    folder: str | None = Field(None, description="In place of a project; it opens no store")
    not_source: list[str] = Field([], description="With `folder`: globs to leave out")
    files: dict[str, str] | None = Field(None, description="In place of the run's folder: each path's content id")
    format: Literal[1, 2] = Field(2, description="With `folder`: the `treeFormat` of the hash to compare with")


class SourceHash(TypedDict):
    tree: str


@operations.add(group=ADMIN, read_only=True)
def source_hash(call: CoreCall, args: SourceQuery) -> SourceHash:
    """The hash of a source tree as it is now, to compare with the one that a check ran on."""
    if args.folder is None:
        with call.project(args.project_name) as tx:
            run = find_run(tx, args.context)
            workspace = workspace_of(tx, run)
        return {"tree": _present_tree(call, run, workspace, args.files)}
    if call.caller.scope is not None:
        raise call.not_shared("the hash of a folder")
    if call.caller.kind == "agent":
        raise StrettoError("forbidden", "An agent can hash only a project's source. Give project_name instead.")
    if not os.path.isdir(args.folder):  # noqa: PTH112 (Path raises for a name that is too long)
        raise StrettoError("invalid_path", f"{clip(args.folder)} is not a folder. Give the one that holds the code.")
    folder = Path(args.folder).resolve()
    workspace = open_workspace(call.ledger, WorkspaceRequest(str(folder), call.data_dir))
    return {"tree": tree_hash(source_ids(workspace, folder, call.data_dir, args.not_source, args.format))}


def _present_tree(call: CoreCall, run: Run, workspace: Workspace, files: dict[str, str] | None = None) -> str:
    if workspace.folder is None:
        is_verified = run.verified_version == run.version
        return run.verified_tree if run.verified_tree and is_verified else f"version {run.version}"
    if files is None and not workspace.folder.is_dir():
        raise StrettoError("invalid_path", f"{workspace.folder} is gone. `stretto diff` shows what {run.id} changed.")
    format = run.verified_format if run.verified_tree else TREE_FORMAT
    ids = workspace.hashes(workspace.folder) if files is None else files
    return tree_hash(only_source(ids, workspace.folder, call.data_dir, run.not_source, format))


def freshness(call: CoreCall, project: str, context: str | None) -> Freshness:
    """It reads the run's folder, so no transaction may be open."""
    with call.project(project) as tx:
        run = find_run(tx, context)
        verified, workspace = run.verified_tree, workspace_of(tx, run)
    try:
        return (
            "unchecked" if not verified else "current" if _present_tree(call, run, workspace) == verified else "stale"
        )
    except (StrettoError, OSError):
        return "unknown"


class SourceFolder(TypedDict):
    dir: str


@operations.add(group=ADMIN, read_only=True)
def source_folder(call: CoreCall, args: InRun) -> SourceFolder:
    """Where a run's checks run. It refuses a caller that works in another copy of the code."""
    with call.run(args.project_name, args.context) as scope:
        folders.check_caller(scope.tx, scope.run)
        return {"dir": scope.run.source}
