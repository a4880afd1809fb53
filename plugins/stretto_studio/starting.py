"""What the dialog that starts a run asks for."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel
from typing_extensions import TypedDict

from stretto_hookspecs import Call, PackView, StrettoError


class ParamQuery(BaseModel, extra="forbid"):
    project_name: str
    workflow: str


class Param(TypedDict):
    name: str
    type: str
    description: str | None
    #: The project's setting, which may be text for any type, or else the pack's. With None a run must be given one.
    default: Any


class Params(TypedDict):
    params: list[Param]


def pack_params(call: Call, args: ParamQuery) -> Params:
    declared = _pack(call, args.project_name, args.workflow).workflow.params
    given = call.call("config_get", {"project_name": args.project_name})["inForce"].get("params", {})
    return {
        "params": [
            Param(name=name, type=param.type, description=param.description, default=given.get(name, param.default))
            for name, param in declared.items()
        ]
    }


def _pack(call: Call, project: str, name: str) -> PackView:
    with call.view(project) as view:
        if name == view.workflow:  # It may be a folder's path, which is in no list.
            return view.load_pack()
    # The list has a repository's packs as they were confirmed. Loading any other would run its hooks.py.
    packs = call.host.call("pack_list", {"project_name": project}, caller=call.caller, paged=False)["packs"]
    folder = next((Path(pack["path"]) for pack in packs if pack["name"] == name and not pack["faults"]), None)
    if folder is None or (pack := call.host.load_pack(folder).pack) is None:
        raise StrettoError("unknown_workflow", f"No workflow {name[:100]!r} loads. Choose another.")
    return pack
