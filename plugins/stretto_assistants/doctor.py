"""Says for each assistant whether the guard really holds. It runs the guard, and never the assistant."""

import json
import subprocess
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

from stretto_hookspecs import Adapter, Finding, Installation, StrettoError

from .wiring import guard_command

_TIMEOUT_SECONDS = 20
_UNGUARDED = (
    "Its agents are unguarded: a write outside a role is only detected afterwards, and a role's `shell` and `tools` "
    "are not enforced. Give such roles another agent."
)
Status = Literal["ok", "warning", "error"]


def examine(assistant: Adapter, data_dir: Path) -> Finding | None:
    try:
        found = assistant.installations(Path.home(), Path.cwd())
    except StrettoError as error:
        return Finding(subject=assistant.name, status="error", message=f"Its settings cannot be read. {error}")
    if found is None:
        is_unguarded = assistant.has_guard is False
        return Finding(subject=assistant.name, status="warning", message=_UNGUARDED) if is_unguarded else None
    if not found and not assistant.is_installed():
        return Finding(subject=assistant.name, status="ok", message="It is not installed.")
    status, state, advice = _judge(assistant.name, found, data_dir)
    sentences = (f"Boundaries are {state}.", _last_fired(assistant.name, data_dir), advice)
    return Finding(subject=assistant.name, status=status, message=" ".join(filter(None, sentences)))


def _judge(client: str, found: Sequence[Installation], data_dir: Path) -> tuple[Status, str, str]:
    """The scopes add up: the server may be in one and the hooks in the other."""
    hooked = [(each, each.guard, _fault(client, each, each.guard, data_dir)) for each in found if each.guard]
    faults = " ".join(dict.fromkeys(fault for _, _, fault in hooked if fault))
    working = [(each, guard) for each, guard, fault in hooked if not fault]
    if not any(each.has_server for each in found):
        return "error" if faults else "warning", "off: Stretto's server is not registered", faults or _setup(client)
    if not hooked:
        return "warning", "only detected afterwards: the hooks are missing", _setup(client, found[0].scope)
    if not working:
        return "error", "only detected afterwards", faults
    state = f"enforced ({' and '.join(each.scope for each, _ in working)} scope)"
    if faults:
        return "error", state, faults
    for each, guard in working:
        if Path(guard[-1]) != data_dir:
            advice = f"Its hooks use the data folder {guard[-1]}, and know nothing of the runs in {data_dir}."
            return "warning", f"{state}, but not for this data folder", f"{advice} {_setup(client, each.scope)}"
    return "ok", state, ""


def _fault(client: str, installation: Installation, guard: Sequence[str], data_dir: Path) -> str | None:
    if _is_safe_to_run(guard, guard_command(client, data_dir), installation.scope):
        trouble = _try(guard)
    else:
        trouble = "is not this Stretto's, so it was not run"
    if trouble:
        return f"The hook in the {installation.scope} scope {trouble}. {_setup(client, installation.scope)}"
    return installation.obstacle


def _is_safe_to_run(guard: Sequence[str], ours: list[str], scope: str) -> bool:
    """The user's own files may name another installation. A project's may come from a stranger, and may not."""
    match guard:
        case [str(python), flag, str(script), client, str()] if [flag, client] == [ours[1], ours[3]]:
            is_python = Path(python).is_absolute() and Path(python).name.lower().startswith(("python", "pypy"))
            if scope == "user":
                return is_python and Path(script).is_absolute() and Path(script).parts[-2:] == Path(ours[2]).parts[-2:]
            return is_python and Path(python).parent == Path(ours[0]).parent and script == ours[2]
    return False


def _try(guard: Sequence[str]) -> str | None:
    event = json.dumps({"hook_event_name": "StrettoDoctor"}).encode()
    try:
        done = subprocess.run(guard, input=event, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
        if done.returncode != 0:
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            return f"fails ({last_words or f'exit status {done.returncode}'})"
        return None if json.loads(done.stdout) == {"ok": True} else "gives a wrong answer"
    except subprocess.TimeoutExpired:
        return f"gives no answer in {_TIMEOUT_SECONDS} seconds"
    except OSError as error:
        return f"cannot start ({guard[0]}: {error.strerror})"
    except ValueError:
        return "gives a wrong answer"


def _last_fired(client: str, data_dir: Path) -> str:
    try:
        moment = datetime.fromtimestamp((data_dir / ".guard" / "fired" / client).stat().st_mtime)
    except OSError:
        return "The guard has never fired."
    return f"The guard last fired at {moment:%Y-%m-%d %H:%M:%S}."


def _setup(client: str, scope: str = "user") -> str:
    return f"Run `stretto setup --agent {client}{'' if scope == 'user' else f' --scope {scope}'}`."
