"""The ways in which an agent would do what is a person's alone."""

from __future__ import annotations

from stretto_shellwords import Command, commands_in, operands

from .verdicts import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import ToolCall
    from .session import Session

PERSONS_COMMANDS = (
    *("approve", "reject", "decide", "answer", "confirm", "pause", "resume", "abort", "rewind", "erase"),
    *("unregister", "import", "restore", "migrate", "studio", "mcp", "worker", "token", "ship"),
)
_SETTINGS = ("review", "approvals", "commands", "roles", "notSource", "params", "workflow")
_ASSISTANTS = ("claude", "codex", "opencode", "openclaw")
_NUMBERED = ("request-", "question-", "iter-", "patch-")
_ASK = (
    "Tell the person what is waiting for them and end your turn; they act in a terminal of their own, or in the chat."
)


def objection_to_prompts(session: Session, prompts: list[str]) -> str | None:
    """A prompt that an agent sends or schedules reaches the hook just as if the person had typed it."""
    labels = (label for run in session.runs for label in (run["project"], *run["artifacts"], *run["nodes"]))
    known = {"in", "code", *(word.partition("[")[0] for label in labels for word in label.casefold().split())}
    for _, name, _ in filter(None, map(parse, prompts)):
        # "Confirm that it builds" is an ordinary instruction.
        if all(word.partition("[")[0] in known or word.startswith(_NUMBERED) for word in name.casefold().split()):
            return f"A verdict counts only when the person types it. {_ASK}"
    return None


def objection_to_sending(session: Session, call: ToolCall) -> str | None:
    """All that binds a session which is in no run, yet has been shown something that the person can settle in it."""
    commands = commands_in(call.script or "", call.cwd, {})
    sent = [
        text
        for one in commands
        if one.program in (*_ASSISTANTS, session.client)
        for text in (*one.arguments, one.input)
    ]
    return objection_to_prompts(session, [*call.prompts, *sent])


def is_stretto(command: Command) -> bool:
    # uvx takes a version with the name.
    return command.program.partition("@")[0].partition("==")[0] in ("stretto", "stretto_cli")


def objection_to_posing(session: Session, command: Command) -> str | None:
    if is_stretto(command):
        words = command.arguments[2:] if command.arguments[:1] == ["--data-dir"] else command.arguments
        if words and _is_persons(session, words[0], words[1:]):
            return f"This use of `stretto {words[0].lstrip('-')[:20]}` is a person's alone. {_ASK}"
    elif command.program in (*_ASSISTANTS, session.client):
        return objection_to_prompts(session, [*command.arguments, command.input])
    elif _runs_guard(command):
        return f"Only the assistant's own hooks run Stretto's guard. {_ASK}"
    return None


def _runs_guard(command: Command) -> bool:
    scripts = ("stretto_assistants/hook.py", "/moved.sh")
    names_it = any(word.replace("\\", "/").lower().endswith(scripts) for word in command.arguments)
    is_interpreter = command.program.startswith("python") or command.program in ("sh", "bash", "dash", "zsh")
    return command.program == "stretto_assistants.hook" or (is_interpreter and names_it)


def _is_persons(session: Session, subcommand: str, words: list[str]) -> bool:
    options = words[: words.index("--")] if "--" in words else words
    if "--help" in options or "-h" in options:
        return False
    if subcommand in PERSONS_COMMANDS or "--yes" in options:
        return True
    given = operands(words)
    if subcommand == "call":
        # An agent may pass on a person's verdict, but only with the tool, whose call the guard can judge.
        persons = ("artifact_approve", *session.policy.get("personOperations", ()))
        is_forced = given[:1] == ["iteration_start"] and '"force"' in given[-1]
        return is_forced or (bool(given) and given[0] in persons)
    if subcommand == "pack":
        return given[:1] in (["push"], ["remove"])
    if subcommand == "model":
        return given[:1] in (["set"], ["remove"])
    if subcommand == "notify":
        return given[:1] not in ([], ["list"])
    if subcommand == "config":
        has_value = any(word.partition(".")[0] in _SETTINGS for word in given[:-1])
        return has_value or bool({"--unset", "--shared", "--"} & {*words})
    return (subcommand == "start" and "--force" in options) or (subcommand == "setup" and "--dry-run" not in options)
