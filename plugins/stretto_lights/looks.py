"""The states of a run, and how each one looks."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from stretto_hookspecs import LightRequest, StrettoError, decode_text

LOOKS = (
    LightRequest(state="idle", colour="#888888", effect="solid", seconds=None, edges="bottom", brightness=30),
    LightRequest(state="running", colour="#FFD600", effect="breathing", seconds=1.5, edges="bottom", brightness=60),
    LightRequest(state="waiting", colour="#448AFF", effect="pulse", seconds=2, edges="left", brightness=50),
    LightRequest(state="success", colour="#00E676", effect="wave", seconds=None, edges="all", brightness=70),
    LightRequest(state="error", colour="#FF1744", effect="flashes", seconds=0.5, edges="all", brightness=80),
)
State = Literal["idle", "running", "waiting", "success", "error"]
_ENDED: dict[str, State] = {"completed": "success", "failed": "error"}


class _Override(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    colour: str | None = Field(None, pattern=r"^#[0-9A-Fa-f]{6}$", validation_alias=AliasChoices("colour", "color"))
    effect: Literal["solid", "breathing", "wave", "flashes", "pulse"] | None = None
    seconds: float | None = Field(None, ge=0.1, le=60)
    edges: Literal["bottom", "left", "all"] | None = None
    brightness: int | None = Field(None, ge=0, le=100)


def read_looks(data_dir: Path) -> dict[str, LightRequest]:
    """The table, with what `lights.json` changes in it."""
    path = data_dir / "lights.json"
    try:
        text = decode_text(path.read_bytes()).rstrip() if path.exists() else ""
        changes = TypeAdapter(dict[State, _Override]).validate_python(json.loads(text.lower())) if text else {}
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(str(step) for step in first['loc'] if step != '[key]')}: {first['msg']}"
    except (OSError, ValueError, RecursionError) as error:
        cause = str(error)
    else:
        looks: dict[str, LightRequest] = {look.state: look for look in LOOKS}
        for state, change in changes.items():
            look = replace(looks[state], **change.model_dump(exclude_none=True))
            looks[state] = replace(look, colour=look.colour.upper())
        return looks
    raise StrettoError("invalid_config", f"{path} cannot be used ({cause}). Mend it, or remove it.")


def state_of(status: Mapping[str, Any]) -> State:
    """For a result of `project_status`."""
    if status["status"] != "active":
        return _ENDED.get(status["status"], "idle")
    action = status["nextAction"]
    # The person is wanted as soon as one branch waits for them, even while others go on.
    is_asked = any(request["kind"] in ("question", "approval") for request in action.get("requests", ()))
    return "waiting" if action["type"] == "decide" or action["reviews"] or is_asked else "running"
