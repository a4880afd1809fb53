"""config: a project's overrides."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, is_url

from ..session import Json, Session, UsageError
from ..steps import command_line, show_step
from ..team import server_url
from ..terminal import Styled
from ..trials import try_commands


def config(session: Session) -> None:
    args = session.args
    if args.program and args.unset:
        raise UsageError("give a program or --unset, not both")
    for option in ("folder", "timeout", "junit"):
        if getattr(args, option) is not None and not args.program:
            raise UsageError(f"--{option} goes with commands.NAME -- PROGRAM ARGS...")
    if args.program or args.unset:
        (key,) = session.take_project("KEY")
        _change(session, key, args.program or None)
        return
    key, text = session.take_project("[KEY]", "[VALUE]")
    if text is not None:
        _change(session, key, _parse(text))
    elif key:
        _show_one(session, session.call("config_get"), key)
    else:
        _show_all(session, session.call("config_get"))


def _change(session: Session, key: str, value: Any) -> None:
    session.require_person()
    if key.startswith("commands.") and isinstance(value, str):
        raise UsageError(f"a command never meets a shell, so give its words one by one: {key} -- PROGRAM ARGS...")
    folder = session.args.folder
    # In a remote project it is relative to a worker's checkout.
    if folder and not is_url(session.call("project_status")["dir"]):
        folder = str(Path(folder).resolve())
    options = {"folder": folder, "timeout": session.args.timeout, "junit": session.args.junit}
    options["shared"] = session.args.shared or None
    config = session.call("config_set", key=key, value=value, **options)
    _show_all(session, config)
    for warning in config.get("warnings", ()):
        session.terminal.remark(warning)
    is_in_force = _in_force(config)["commands"].get(key.removeprefix("commands.")) is not None
    if key.startswith("commands.") and value and is_in_force and not session.args.json:
        try_commands(session, [key.removeprefix("commands.")])


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _in_force(config: Json, layer: str = "inForce") -> Json:
    """The settings, written as they are set."""
    commands = {name: command["argv"] for name, command in config[layer].get("commands", {}).items()}
    return {**config[layer], "commands": commands}


def _layer(session: Session) -> str:
    return "shared" if session.args.shared else "inForce"


def _show_one(session: Session, config: Json, key: str) -> None:
    value: Any = _in_force(config, _layer(session))
    for step in key.split("."):
        if not isinstance(value, dict) or step not in value:
            line = command_line("config", session.project)
            raise StrettoError("not_found", f'"{key}" is not set. `{line}` shows what is.')
        value = value[step]
    if session.args.json:
        session.terminal.json(value)
    else:
        session.terminal.say(_as_text(value))


def _show_all(session: Session, config: Json) -> None:
    if session.args.json:
        session.terminal.json(config)
        return
    layer = _layer(session)
    places = {f"commands.{name}": _place(entry) for name, entry in config[layer].get("commands", {}).items()}
    if session.args.shared:
        session.terminal.say(Styled(".stretto/settings.json, as you have confirmed it", "dim"))
    elif not server_url():
        session.terminal.say(Styled(config["file"], "dim"))
    session.terminal.table(
        (Styled(key, "bold"), _as_text(value), Styled(places.get(key, ""), "dim"))
        for key, value in _leaves(_in_force(config, layer))
    )
    if request := config.get("unconfirmed"):
        line = command_line("confirm", session.project, request)
        show_step(session, "There is an edit that counts only once it is confirmed:", line, "yellow")


def _place(command: Json) -> str:
    timeout = f", for at most {command['timeout']:g} s" if "timeout" in command else ""
    return f"in {command['folder']}{timeout}" + (f", reporting to {command['junit']}" if "junit" in command else "")


def _leaves(tree: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _as_text(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        return shlex.join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
