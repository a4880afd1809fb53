"""Finds the task that a worker's server is bound to."""

import os
from dataclasses import dataclass
from pathlib import Path

from stretto_hookspecs import Caller, Host, StrettoError


@dataclass(frozen=True)
class Worker:
    caller: Caller
    #: The arguments that its calls may leave out.
    known_arguments: dict[str, str]


def find_worker(host: Host, dispatch: str, project: str | None) -> Worker:
    name = project or os.environ.get("STRETTO_PROJECT") or _project_here(host)
    # A worker is bound to the name as it is stored, which may be spelt with other code points.
    status = host.call("project_status", {"project_name": name})
    name = status["project"]
    if not dispatch or status["context"] is None:
        raise StrettoError("unknown_dispatch", f'"{name}" has no dispatch "{dispatch}". Get one from role_dispatch.')
    caller = Caller.worker(name, dispatch)
    nodes = host.call("project_status", {"project_name": name}, caller=caller, paged=False)["nodes"]
    # A dispatch that has ended shows no role; the engine says that it has ended before it looks at the role.
    role = next((node["role"] for node in nodes if node.get("dispatchId") == dispatch), "")
    return Worker(caller, {"project_name": name, "dispatch_id": dispatch, "role": role})


def _project_here(host: Host) -> str:
    here = Path.cwd().resolve()
    projects = host.call("project_status", paged=False)["projects"]
    names: dict[Path, str] = {Path(entry["dir"]): entry["project"] for entry in projects}
    for folder in (here, *here.parents):
        if folder in names:
            return names[folder]
    raise StrettoError("unknown_project", f"{here} is in no project's folder. Name the project with --project.")
