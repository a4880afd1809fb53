"""The operations `run_policy` and `work_scope`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

from stretto_hookspecs import Call, Guard, RunView, StrettoError, glob_patterns, quoted, suggest, timestamp

from .scratch import scratch_folder

#: (regular expression, verdict). The last one that is found in a POSIX path from the project's folder decides.
Patterns = list[tuple[str, bool]]


class Permissions(TypedDict):
    description: str | None
    #: None: anything.
    writes: list[str] | None
    writePatterns: Patterns | None
    allowCommands: list[str] | None
    denyCommands: list[str]
    tools: list[str] | None
    askFirst: list[str]
    skills: list[str] | None


class RolePolicy(Permissions):
    #: The artifacts that its tasks are to write.
    outputs: list[str]
    #: Whether its tasks need a session that has not seen the work so far.
    fresh: bool


class GuardPolicy(TypedDict):
    name: str
    roles: list[str] | None
    denyWritePatterns: Patterns
    denyCommands: list[str]
    reason: str
    reminder: str


class OpenDispatch(TypedDict):
    dispatchId: str
    nodeId: str
    role: str
    #: The folder that it works in: the run's, or a worktree of its own.
    dir: str
    openedAt: str


class Policy(TypedDict):
    project: str
    context: str
    status: str
    #: The folder that the run works in, and the project's own.
    dir: str
    projectDir: str
    coordinator: str | None
    roles: dict[str, RolePolicy]
    guards: list[GuardPolicy]
    artifacts: list[str]
    #: Those that have been written, and whose next revision a person would review.
    amendable: list[str]
    #: Artifact id → its file, for the written ones that any task may edit.
    living: dict[str, str]
    #: The ids in the pack.
    nodes: list[str]
    #: Artifact id → the folder of each unmanaged artifact.
    unmanaged: dict[str, str]
    running: list[OpenDispatch]
    #: Those of every plugin that only a person may call.
    personOperations: list[str]


class InRun(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    project_name: str
    context: str | None = None


def run_policy(call: Call, args: InRun) -> Policy:
    with call.view(args.project_name) as project:
        run = project.run(args.context)
        pack, own = run.pack, call.caller.dispatch
        own_folder, own_guards = run.place(own) if own else (None, ())
        artifacts, outputs = pack.workflow.artifacts, _outputs_by_role(run)
        written = {key: spec for key in run.written() if (spec := artifacts.get(key.partition("[")[0]))}
        return {
            "project": project.name,
            "context": run.context,
            "status": run.status,
            "dir": str(own_folder or Path()) if own and run.folder is None else run.source,
            "projectDir": project.source,
            "coordinator": pack.workflow.coordinator,
            "roles": {
                name: {**_permissions(role), "outputs": list(dict.fromkeys(outputs.get(name, ()))), "fresh": role.fresh}
                for name, role in pack.roles.items()
            },
            "guards": _guards([*pack.providers("guards").values(), *own_guards]),
            "artifacts": list(artifacts),
            "amendable": [key for key, spec in written.items() if spec.review],
            "living": {key: str(run.file_of(key)) for key, spec in written.items() if spec.living},
            "nodes": [blueprint.spec.id for blueprint in run.tree.blueprints],
            "unmanaged": {key: str(run.folder_of(key)) for key in artifacts if artifacts[key].unmanaged},
            "running": [
                {
                    "dispatchId": dispatch.id,
                    "nodeId": dispatch.node,
                    "role": dispatch.role,
                    "dir": str(run.place(dispatch.id)[0] or Path()),
                    "openedAt": timestamp(dispatch.opened_at),
                }
                for dispatch in run.running()
            ],
            "personOperations": [name for name, one in call.host.operations.items() if one.access == "person"],
        }


def _outputs_by_role(run: RunView) -> dict[str, list[str]]:
    outputs: dict[str, list[str]] = {}
    for spec in (blueprint.spec for blueprint in run.tree.blueprints if blueprint.spec.type == "task"):
        outputs.setdefault(spec.role, []).extend(spec.outputs)
    for node in run.nodes():
        if (spec := node.blueprint.spec).type == "task" and not spec.outputs:
            outputs.setdefault(spec.role, []).extend(run.outputs(node.id, optional=True))
    return outputs


def _permissions(role: Any) -> Permissions:
    return {
        "description": role.description,
        "writes": role.writes and list(role.writes),
        "writePatterns": None if role.writes is None else glob_patterns(role.writes),
        "allowCommands": role.shell.allow and list(role.shell.allow) if role.shell else None,
        "denyCommands": list(role.shell.deny) if role.shell else [],
        "tools": role.tools and list(role.tools),
        "askFirst": list(role.ask_first),
        "skills": role.skills and list(role.skills),
    }


def _guards(guards: Iterable[Guard]) -> list[GuardPolicy]:
    return [
        {
            "name": guard.name,
            "roles": None if guard.roles is None else list(guard.roles),
            "denyWritePatterns": glob_patterns(guard.deny_writes),
            "denyCommands": list(guard.deny_commands),
            "reason": guard.reason,
            "reminder": guard.reminder,
        }
        for guard in guards
    ]


class ScopeQuery(InRun):
    dispatch_id: str | None = None
    #: For work outside any task, such as a chat.
    role: str | None = None


class WorkScope(TypedDict):
    project: str
    context: str | None
    #: The folder to work in.
    dir: str
    workflow: str
    packDir: str | None
    #: Those of the packs that it extends, the nearest first.
    baseDirs: list[str]
    dispatchId: str | None
    nodeId: str | None
    role: str | None
    policy: Permissions | None
    #: Those that bind this role.
    guards: list[GuardPolicy]


def work_scope(call: Call, args: ScopeQuery) -> WorkScope:
    with call.view(args.project_name) as project:
        dispatch_id = call.caller.dispatch or args.dispatch_id
        dispatch = None if dispatch_id is None else project.open_dispatch(dispatch_id)
        context = dispatch.context if dispatch else args.context or project.active
        run = project.run(context) if context else None
        role = dispatch.role if dispatch else args.role
        pack = run.pack if run else None if role is None else project.load_pack()
        roles = pack.roles if pack else {}
        if role is not None and role not in roles:
            raise StrettoError("unknown_role", f"There is no role {quoted(role)}. {suggest(role, roles)}")
        folders = [pack.folder, *pack.base_folders] if pack else project.pack_folders()
        place, own_guards = run.place(dispatch.id) if run and dispatch else (None, ())
        guards = [*(pack or call.host).providers("guards").values(), *own_guards]
        return {
            "project": project.name,
            "context": context,
            "dir": str(place or (run or project).folder or call.work.folder or scratch_folder(call.host, project.name)),
            "workflow": pack.name if pack else project.workflow,
            "packDir": str(folders[0]) if folders else None,
            "baseDirs": [str(folder) for folder in folders[1:]],
            "dispatchId": dispatch_id,
            "nodeId": dispatch.node if dispatch else None,
            "role": role,
            "policy": None if role is None else _permissions(roles[role]),
            "guards": _guards(guard for guard in guards if guard.roles is None or role in guard.roles),
        }
