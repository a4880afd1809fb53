"""What the dialog that starts a run asks for."""

from typing import Any

from pydantic import BaseModel
from typing_extensions import TypedDict

from stretto_hookspecs import Call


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
    with call.view(args.project_name) as view:
        declared = view.load_pack(args.workflow).workflow.params
    given = call.call("config_get", {"project_name": args.project_name})["inForce"].get("params", {})
    return {
        "params": [
            Param(name=name, type=param.type, description=param.description, default=given.get(name, param.default))
            for name, param in declared.items()
        ]
    }
