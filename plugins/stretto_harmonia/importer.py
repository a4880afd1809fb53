"""Brings over each project and workflow of a data folder, and reports on each."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from stretto_hookspecs import StrettoError

from . import UNPORTED, records
from .files import checked, entries, one_allowance, read_json
from .projects import Project
from .translation import Json
from .workflows import Call, Workflows


class Importer:
    def __init__(self, call: Call, source: Path, workflows: Workflows, dry_run: bool) -> None:
        self._call, self._source, self._workflows, self._dry_run = call, source, workflows, dry_run
        self._registry = source / "registry.json"
        self.entries = checked(self._registry, read_json(self._registry, {"projects": {}}), records.REGISTRY).projects
        #: Name → source folder. A dry run adds to it too, so that it meets the same conflicts.
        self._folders: dict[str, str] = call("project_folders", {})["projects"]

    def run(self, moved: Mapping[str, Path]) -> Json:
        """`moved` has the source folders that are no longer where the registry says."""
        projects = [_outcome(name, partial(self._project, name, moved.get(name))) for name in self.entries]
        workflows = [_outcome(name, partial(self._workflow, name)) for name in self._workflows.sources]
        return {"projects": projects, "workflows": workflows, "notes": self._notes()}

    def _project(self, name: str, moved: Path | None) -> Json:
        entry = checked(self._registry, self.entries[name], records.ENTRY, f"projects.{name}")
        # It does not hold the data folder's path, so a copy of that folder is known too.
        known = {"project_name": name, "origin": f"harmonia:{entry.created_at.isoformat()}"}
        if name in self._folders:
            self._call("project_import", {**known, "project_dir": self._folders[name], "workflow": "", "dry_run": True})
            return {"status": "present", "dir": self._folders[name]}
        if name.startswith(".") or Path(name).name != name or "\0" in name:
            raise StrettoError("invalid_name", f"This cannot be a project's name. Mend {self._registry}.")
        folder = self._source_folder(name, entry.dir, moved)
        project = Project(self._source / name, entry, folder, self._workflows)
        used = {w.name: w for w in (project.workflow, *(context.workflow for context in project.contexts))}
        with self._workflows.bringing(used.values()):
            runs = [
                {**run, "pack": str(context.workflow.folder)}
                for context, run in zip(project.contexts, project.runs, strict=True)
            ]
            place = {"project_dir": str(folder), "workflow": project.workflow.name, "dry_run": self._dry_run}
            history = {"overrides": project.overrides, "issues": project.issues, "runs": runs}
            played = self._call("project_import", known | place | history)["runs"]
        self._folders[name] = str(folder)
        for context, run in zip(project.contexts, played, strict=True):
            run["notes"] = context.notes + run["notes"]
        return {
            "status": "imported",
            "dir": str(folder),
            "workflow": project.workflow.name,
            "issues": len(project.issues),
            "runs": played,
            "notes": project.notes,
        }

    def _source_folder(self, name: str, recorded: str, moved: Path | None) -> Path:
        way = f"Say where it is with `--dir {name}=DIR`."
        folder = moved or Path(recorded)
        if not (folder.is_absolute() and folder.is_dir()):
            raise StrettoError("invalid_path", f"Its source folder, {moved or recorded}, is not on this machine. {way}")
        folder = folder.resolve()
        for other, theirs in self._folders.items():
            if Path(theirs) == folder:
                raise StrettoError(
                    "folder_taken",
                    f'{folder} belongs to the project "{other}", and a folder has only one. '
                    f"Give this one another with `--dir {name}=DIR`.",
                )
            if other.casefold() == name.casefold():
                raise StrettoError("name_taken", f'The project "{other}" differs only in letter case. Unregister it.')
        return folder

    def _workflow(self, name: str) -> Json:
        workflow = self._workflows.get(name)
        if not any(isinstance(entry, dict) and entry.get("workflow") == name for entry in self.entries.values()):
            with self._workflows.bringing([workflow]):
                pass
        if not (workflow.was_here or workflow.is_brought):
            return {"status": "skipped"}
        translation = workflow.translation
        is_ported = workflow.was_here and not (workflow.folder / UNPORTED).exists()
        return {
            "status": "present" if workflow.was_here else "imported",
            "installedAs": workflow.name,
            "unported": [] if is_ported else translation.unported,
            "notes": [] if workflow.was_here else translation.notes,
        }

    def _notes(self) -> list[str]:
        notes = [
            f"{path} is not in registry.json, so it is left out. To bring it, register its name in Harmonia again."
            for path in entries(self._source)
            if path.is_dir() and path.name not in self.entries
        ]
        if (path := self._source / "overrides.json").exists():
            notes.append(f"{path} is from an older Harmonia, and is left out. Set what you need with `stretto config`.")
        return notes


def _outcome(name: str, bring: Callable[[], Json]) -> Json:
    """One that fails does not stop the others."""
    try:
        with one_allowance():
            return {"name": name, **bring()}
    except StrettoError as error:
        code, message = error.code, error.message
    except OSError as error:
        code, message = "os_error", f"{error}. Mend that and import again."
    return {"name": name, "status": "failed", "error": {"code": code, "message": message}}
