"""pack and plugin: what is installed."""

from .. import callers, exits
from ..session import Json, Session
from ..terminal import Styled, one_line


def pack(session: Session) -> int:
    if session.take_action("list", "check") == "check":
        return _check(session, *session.take_words("DIR"))
    session.take_words()
    result = session.call("pack_list")
    if session.args.json:
        session.terminal.json(result)
    else:
        rows = [(Styled(entry["name"], "bold"), _about(entry)) for entry in result["packs"]]
        session.terminal.table(rows or [["There are no packs. See `stretto plugin list`."]])
    return exits.OK


def _about(pack: Json) -> Styled:
    if pack["faults"]:
        return Styled(f"does not load: {one_line(pack['faults'][0])}", "red")
    return Styled(one_line(pack["description"] or pack["path"]))


def _check(session: Session, folder: str) -> int:
    # Checking runs the pack's hooks.py, which whoever has this shell could run anyway. It changes no project.
    session.caller = callers.user("terminal" if session.terminal.is_interactive else "script")
    entry, terminal = session.call("pack_check", pack=folder), session.terminal
    if session.args.json:
        terminal.json(entry)
    elif entry["faults"]:
        terminal.say(Styled("✗ ", "red"), f"{entry['path']} does not load:")
        for fault in entry["faults"]:
            terminal.say(f"  {fault}")
    else:
        roles = ", ".join(entry["roles"]) or "none"
        terminal.say(Styled("✓ ", "green"), f"{entry['name']} has no faults. Nodes: {entry['nodes']}. Roles: {roles}.")
    return exits.FAILED if entry["faults"] else exits.OK


def plugin(session: Session) -> None:
    session.take_action("list")
    session.take_words()
    result = session.call("plugin_list")
    if session.args.json:
        session.terminal.json(result)
        return
    styles = {"loaded": "green", "disabled": "dim", "failed": "red"}
    session.terminal.table(
        (
            Styled(entry["name"], "bold"),
            entry["distribution"] or "",
            Styled(entry["status"], styles[entry["status"]]),
            one_line(entry["error"] or _provisions(entry["hooks"]), 600),
        )
        for entry in result["plugins"]
    )


def _provisions(hooks: dict[str, list[str]]) -> str:
    def describe(hook: str, names: list[str]) -> str:
        kind = hook.removeprefix("stretto_")
        return f"{len(names)} {kind}" if len(names) > 4 else f"{kind}: {', '.join(names)}" if names else kind

    return "; ".join(describe(hook, names) for hook, names in hooks.items())
