"""The studio's view of `run_drive` and `run_driver`. It logs each start and stop, so that open pages follow."""

import shlex
import sys
from typing import Any

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, Host, StrettoError, agent_for_all

#: A failed run stays driven, since it can be retried.
_DRIVABLE = ("active", "failed")


class InProject(BaseModel, extra="forbid"):
    project_name: str


class InRun(InProject):
    context: str | None = None


class DriveStart(InRun):
    agent: str | None = Field(None, description="For the roles that the project's settings give none")
    program: str | None = Field(None, description="Its command line, which never meets a shell", max_length=20_000)
    jobs: int = Field(8, ge=1, le=256)
    budget: float | None = Field(None, description="In US dollars")


class DriveEntry(TypedDict):
    agent: str | None
    #: Why tasks could not be handed over.
    problems: list[str]


class Drives(TypedDict):
    #: By context, the runs that this process, or else the executor, is driving.
    drives: dict[str, DriveEntry]
    #: Each agent, and whether it needs a `program`.
    agents: dict[str, bool]


def drive_start(call: Call, args: DriveStart) -> Drives:
    status = call.call("project_status", {"project_name": args.project_name, "context": args.context})
    project, context = status["project"], status["context"]
    if status["status"] not in _DRIVABLE:
        raise StrettoError("no_run", f'"{project}" has no such open run to drive.', then="iteration_start")
    how = {"agents": _agents(call.host, args), "jobs": args.jobs, "budget": args.budget}
    call.call("run_drive", {"project_name": project, "context": context, **how})
    call.host.record(project, "studio/drive_started", {"agent": args.agent}, context=context, caller=call.caller)
    return drive_status(call, args)


def drive_stop(call: Call, args: InRun) -> Drives:
    status = call.call("project_status", {"project_name": args.project_name, "context": args.context})
    project, context = status["project"], status["context"]
    run = {"project_name": project, "context": context}
    if context and call.call("run_driver", run)["driven"]:
        call.call("run_drive", {**run, "stop": True})
        call.host.record(project, "studio/drive_stopped", {}, context=context, caller=call.caller)
    return drive_status(call, args)


def drive_status(call: Call, args: InProject) -> Drives:
    project = {"project_name": args.project_name}
    contexts = call.call("project_status", project).get("contexts", {})
    runs = [
        call.call("run_driver", {**project, "context": id}) for id, status in contexts.items() if status in _DRIVABLE
    ]
    return {
        "drives": {
            run["context"]: DriveEntry(agent=run["agent"], problems=run["problems"]) for run in runs if run["driven"]
        },
        "agents": {name: bool(adapter.faults({})) for name, adapter in call.host.adapters.items()},
    }


def _agents(host: Host, args: DriveStart) -> dict[str, dict[str, Any]]:
    line = args.program or ""
    try:
        # A backslash in a Windows path escapes nothing.
        words = shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)
    except ValueError as error:
        raise StrettoError("invalid_arguments", f"The program's line cannot be read: {error}. Mend it.") from None
    agents = agent_for_all(host, args.agent or ("command" if words else None), words)
    for choice in agents.values():
        if faults := host.adapters[choice["agent"]].faults(choice.get("with", {})):
            cause = f'The agent "{choice["agent"]}" needs a program that fits it'
            raise StrettoError("invalid_arguments", f"{cause}: {' '.join(faults)}")
    return agents
