"""The states of a run, and how each one looks."""

import json
from collections.abc import Mapping, Sequence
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


def state_of(status: Mapping[str, Any], inbox: Sequence[Mapping[str, Any]]) -> tuple[State, str | None]:
    """The state and the run that it is of, for a project's results of `project_status` and `inbox_list`."""
    shown = status["context"]
    # A failed run is an item too, and has a look of its own.
    if items := [item for item in inbox if item["id"] != f"{shown}/failed"]:
        return "waiting", items[0]["context"] or shown
    if status["status"] != "active":
        return _ENDED.get(status["status"], "idle"), shown
    return "waiting" if status["nextAction"]["type"] == "decide" else "running", shown
