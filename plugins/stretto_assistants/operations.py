"""The operation `agent_wiring`, by which any adapter can have the guard."""

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call

from .wiring import WORKER_VARIABLES, Worker, guard_command, server_command


class WiringQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    project_name: str
    client: str = Field(pattern=r"^\w[\w.-]{0,63}$", description="The adapter's name")


class Wiring(TypedDict):
    #: For a worker, both are bound to its dispatch.
    guard: list[str]
    server: list[str]
    #: The environment variables that must reach both.
    variables: list[str]


def agent_wiring(call: Call, args: WiringQuery) -> Wiring:
    worker = Worker(args.project_name, call.caller.dispatch) if call.caller.dispatch else None
    return {
        "guard": guard_command(args.client, call.host.data_dir, worker),
        "server": server_command(call.host.data_dir, worker),
        "variables": list(WORKER_VARIABLES),
    }
