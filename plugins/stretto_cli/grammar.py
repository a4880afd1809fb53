"""The CLI's own commands, with the words and options that each takes."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from stretto_hookspecs import add_yes_option

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from stretto_hookspecs import Host

_OPTIONS: dict[str, dict[str, Any]] = {
    "--agent": {"metavar": "NAME", "help": "the adapter for every role that has no override"},
    "--at": {"metavar": "EVENT", "type": int, "help": "show the run as it was after this event of `stretto log`"},
    "--bring-back": {"metavar": "N", "type": int, "help": "write the files again that --code replaced and kept as N"},
    "--budget": {"metavar": "USD", "type": float, "help": "launch no more agents once the run has cost this much"},
    "--code": {"action": "store_true", "help": "also put the code back as it was before NODE, keeping a copy"},
    "--comment": {"metavar": "TEXT", "action": "append", "help": "your reason, for the agents; each one is a line"},
    "--context": {"metavar": "RUN", "help": "a run other than the active one, such as iter-1 or patch-2"},
    "--decline": {"action": "store_true", "help": "say no to it"},
    "--edit": {"metavar": "JSON", "help": "approve a tool call with these arguments changed; null removes one"},
    "--event": {"metavar": "SEQ", "type": int, "help": "the event's number in `stretto log`"},
    "--folder": {"metavar": "DIR", "help": "where the command runs (default: the project's folder)"},
    "--force": {"action": "store_true", "help": "abandon the open iteration"},
    "--issue": {"metavar": "ID", "help": "the issue to fix, which is closed when the patch completes"},
    "--jobs": {"metavar": "N", "type": int, "default": 8, "help": "the most agents at once (default: 8)"},
    "--json": {"action": "store_true", "help": "print the result, or the refusal, as JSON"},
    "--junit": {"metavar": "GLOB", "help": "the JUnit XML files that the command writes, from its folder"},
    "--keep": {"action": "store_true", "help": "approve an amendment without redoing what relied on the old revision"},
    "--keep-data": {"action": "store_true", "help": "keep its history, which registering the name again restores"},
    "--node": {"metavar": "ID", "help": "the node to decide on (default: the one that has waited longest)"},
    "--param": {"metavar": "NAME=VALUE", "action": "append", "help": "a value for one of the workflow's parameters"},
    "--patch": {"action": "store_true", "help": "start a patch for the REQUEST, not an iteration"},
    "--reload-pack": {"action": "store_true", "help": "take the pack's files, such as its prompts, as they are now"},
    "--replaces": {"metavar": "RUN", "help": "move this open run's work up to a larger workflow, with its code"},
    "--revision": {"metavar": "N", "type": int, "help": "refuse unless this is the revision under review"},
    "--shared": {"action": "store_true", "help": "the team's settings, in the repository's .stretto/settings.json"},
    "--timeout": {"metavar": "SECONDS", "type": float, "help": "how long the command may take"},
    "--unset": {"action": "store_true", "help": "remove the setting"},
    "--wait": {"action": "store_true", "help": "when a person is needed, keep waiting instead of exiting"},
    "--whole": {"action": "store_true", "help": "show all of it, not only what has changed since the last verdict"},
    "--workflow": {"metavar": "PACK", "help": "the workflow pack to use: its name, or its folder's path"},
    "--worktree": {"action": "store_true", "help": "give the new run a git branch and worktree of its own"},
    # The same flags, as some commands mean them.
    "--folder=run": {"metavar": "DIR", "help": "work in this git worktree of the project"},
    "--revision=show": {"metavar": "N", "type": int, "help": "the revision to show (default: the current one)"},
}


class CommandSpec(NamedTuple):
    name: str
    #: The module under `commands` that has a function of this name.
    module: str
    help: str
    #: One usage line for each form.
    forms: tuple[str, ...]
    options: str = ""

    @property
    def takes_program(self) -> bool:
        return any("-- PROGRAM" in form for form in self.forms)

    def configure(self, parser: ArgumentParser) -> None:
        from argparse import SUPPRESS

        parser.usage = "\n       ".join(f"%(prog)s {form}" for form in self.forms)
        # Which word is the project depends on the folder, so the command sorts them out itself.
        parser.add_argument("words", nargs="*", help=SUPPRESS)
        for option in self.options.split():
            if option == "--yes":
                add_yes_option(parser)
            else:
                parser.add_argument(option.partition("=")[0], **_OPTIONS[option])
        if any("[PROJECT]" in form for form in self.forms):
            parser.epilog = "Inside a project's folder, PROJECT may be left out."

    def run(self, host: Host, args: Namespace) -> int:
        from .session import Session

        function = getattr(import_module(f".commands.{self.module}", __package__), self.name)
        return function(Session(host, args)) or 0


# fmt: off
COMMANDS = {spec.name: spec for spec in (
    CommandSpec("init", "projects", "register a folder, or a git remote, as a project",
        ("[NAME] [DIR|GIT-URL]",), "--workflow --yes"),
    CommandSpec("start", "starting", "start an iteration",
        ("[PROJECT] [REQUEST]",), "--workflow --param --worktree --folder=run --replaces --force --yes"),
    CommandSpec("patch", "starting", "start a short run for a typo or a tweak",
        ("[PROJECT] [DESCRIPTION]",), "--issue --workflow --param --worktree --folder=run --yes"),
    CommandSpec("run", "drive", "drive a run, launching an agent for each task",
        ("[PROJECT] [REQUEST] [-- PROGRAM ARGS...]",),
        "--workflow --param --patch --worktree --folder=run --replaces --context --jobs --wait --agent --budget --yes"),
    CommandSpec("status", "status", "show where a run stands, or list the projects",
        ("[PROJECT]",), "--context --at --json"),
    CommandSpec("inbox", "inbox", "list what waits for you, in every project or in one",
        ("[NAME]",), "--json"),
    CommandSpec("review", "reviews", "list what waits for your review, or show one document or the code",
        ("[PROJECT] [ARTIFACT]",), "--whole --context --json"),
    CommandSpec("approve", "reviews", "read a document, or the code, and approve it",
        ("[PROJECT] ARTIFACT",), "--revision --keep --whole --context --yes"),
    CommandSpec("reject", "reviews", "send a document, or the code, back with a comment",
        ("[PROJECT] ARTIFACT --comment TEXT",), "--comment --revision --context --yes"),
    CommandSpec("decide", "runs", "free a node that is blocked or held, or restart a failed run",
        ("[PROJECT] retry|skip|abort",), "--node --comment --context --yes"),
    CommandSpec("answer", "requests", "answer an agent's question",
        ("[PROJECT] [QUESTION-ID] ANSWER",), "--yes"),
    CommandSpec("confirm", "requests",
        "confirm or decline a tool call, a command, a setting or what an agent asked for",
        ("[PROJECT] [REQUEST-ID...]",), "--decline --edit --comment --yes"),
    CommandSpec("pause", "runs", "let what is running finish, and start nothing new",
        ("[PROJECT]",), "--context --yes"),
    CommandSpec("resume", "runs", "carry on with a paused run",
        ("[PROJECT]",), "--context --yes"),
    CommandSpec("abort", "runs", "end a run",
        ("[PROJECT]",), "--context --yes"),
    CommandSpec("rewind", "history", "send a run back to a node, keeping its history",
        ("[PROJECT] NODE [--code]", "[PROJECT] --bring-back N"),
        "--code --bring-back --comment --reload-pack --context --yes"),
    CommandSpec("artifact", "history", "print a document, list its revisions, or compare two",
        ("show [PROJECT] [ARTIFACT]", "log [PROJECT] ARTIFACT", "diff [PROJECT] ARTIFACT [OLD [NEW]]"),
        "--revision=show --context --json"),
    CommandSpec("erase", "history", "erase a revision, or an event's texts, for good",
        ("[PROJECT] ARTIFACT REVISION", "[PROJECT] --event SEQ"), "--event --context --yes"),
    CommandSpec("log", "log", "show what happened, and who did it",
        ("[PROJECT]",), "--context --json"),
    CommandSpec("issue", "issues", "list, create, close or reopen issues",
        ("list [PROJECT]", "create [PROJECT] TITLE [DESCRIPTION]", "close|reopen [PROJECT] ISSUE-ID"), "--json"),
    CommandSpec("config", "config", "show or change a project's settings",
        ("[PROJECT] [KEY [VALUE]]", "[PROJECT] KEY --unset", "[PROJECT] commands.NAME -- PROGRAM ARGS..."),
        "--shared --unset --folder --timeout --junit --json --yes"),
    CommandSpec("unregister", "projects", "forget a project; its source folder is never touched",
        ("[PROJECT]",), "--keep-data --yes"),
    CommandSpec("doctor", "doctor", "verify the data, and check the plugins and each assistant's guard",
        ("[--json]",), "--json"),
    CommandSpec("completion", "completion", "print the script that gives a shell Tab completion",
        ("bash|zsh|fish|powershell",)),
    CommandSpec("call", "call", "call any operation with JSON arguments, or list the operations",
        ("[OPERATION [JSON|-]]",), "--yes"),
)}
# fmt: on
