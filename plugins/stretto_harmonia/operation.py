"""The operation `project_import`."""

from pathlib import Path
from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, Host, PackView, ProjectImport, StrettoError, quoted, save_file

from .history import ImportedIssue, ImportedRun, Model, milliseconds
from .replaying import Replay


class Import(Model):
    project_name: str
    project_dir: str
    workflow: str
    origin: str = Field(description="Where it comes from. A project that came from there before is left as it is")
    overrides: dict[str, Any] = {}
    issues: list[ImportedIssue] = []
    runs: list[ImportedRun] = Field([], description="Oldest first; the last open one becomes active")
    dry_run: bool = False


class Imported(TypedDict):
    project: str
    #: False if it had been imported before.
    created: bool
    #: Each run's `context`, `status`, the tasks that are `ready`, and `notes` on what was changed or left out.
    runs: list[dict[str, Any]]


def project_import(call: Call, args: Import) -> Imported:
    packs = {given: _load(call.host, given) for given in {run.pack for run in args.runs}}
    with call.import_project(
        args.project_name,
        args.project_dir,
        args.workflow,
        origin=args.origin,
        overrides=args.overrides,
        dry_run=args.dry_run,
    ) as project:
        if project is None:
            with call.view(args.project_name) as present:
                return Imported(project=present.name, created=False, runs=[])
        for issue in args.issues:
            _add_issue(project, issue)
        runs = [_add_run(project, packs[run.pack], run) for run in args.runs]
        # These are not copies of anything in the store, so they are written before the commit.
        for played, run in () if args.dry_run else zip(runs, args.runs, strict=True):
            for relative, source in run.files.items():
                save_file(project.folder / played["context"] / "artifacts" / relative, Path(source).read_bytes())
    return Imported(project=project.folder.name, created=True, runs=runs)


def _load(host: Host, given: str) -> PackView:
    loaded = host.load_pack(Path(given) if Path(given).is_absolute() else given, installed_only=True)
    if loaded.pack is None:
        raise StrettoError("invalid_pack", f"{loaded.folder} does not load: {loaded.faults[0][0]}")
    return loaded.pack


def _add_issue(project: ProjectImport, issue: ImportedIssue) -> None:
    fields = issue.model_dump(include={"title", "description", "source", "iteration"})
    closing = {"resolvedBy": issue.resolved_by, "at": milliseconds(issue.closed_at)}
    project.add_issue(
        issue.number, fields, milliseconds(issue.created_at), closing if issue.status == "closed" else None
    )


def _add_run(project: ProjectImport, pack: PackView, given: ImportedRun) -> dict[str, Any]:
    for path in map(Path, given.files):
        if path.anchor or ".." in path.parts:
            raise StrettoError("invalid_path", f"{quoted(str(path))} leads out of the run's folder. Give a path in it.")
    play = project.add_run(
        pack, given.kind, given.number, request=given.request, issue=given.issue, status=given.status
    )
    replay = Replay(play, pack, given)
    replay.run()
    return {"context": play.context, "status": play.root.status, "ready": replay.ready(), "notes": replay.notes}
