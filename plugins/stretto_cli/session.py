"""One use of a command: its words, its project, and its calls to the engine."""

import unicodedata
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from stretto_hookspecs import Host, StrettoError, is_url, project_here, shell_caller, shell_person

from .team import server_url, team_client
from .terminal import Terminal

Json = dict[str, Any]


class UsageError(Exception):
    """The command line is wrong, whatever the engine's state."""


class Session:
    def __init__(self, host: Host, args: Namespace) -> None:
        self.host = host
        self.args = args
        self.terminal: Terminal = args.terminal
        self.caller = shell_caller(self.terminal.is_interactive)
        #: Empty until it is settled.
        self.project = ""
        self.context: str | None = getattr(args, "context", None)
        #: The names of the commands that the person has confirmed in it.
        self.confirmed_commands: list[str] = []
        self._words: list[str] = list(args.words)
        if comments := getattr(args, "comment", None):
            args.comment = "\n".join(comments)

    def call(self, operation: str, **arguments: Any) -> Json:
        """Call an operation, on this session's project and run if it takes them. None means left out."""
        fields = self.host.operations[operation].input.model_fields
        place = {"project_name": self.project or None, "context": self.context}
        given = {**{key: value for key, value in place.items() if key in fields}, **arguments}
        sent = {key: value for key, value in given.items() if value is not None}
        return self.host.call(operation, sent, caller=self.caller, paged=False)

    def require_person(self) -> None:
        """Make the calls from here on as the person, or refuse."""
        self.caller = shell_person(self.args.yes, self.terminal.is_interactive)

    @property
    def can_ask(self) -> bool:
        return self.caller.channel == "terminal"

    def make_sure(self, question: str) -> None:
        """Go on only if the person at the terminal says yes. A script has said it already."""
        if self.can_ask and not self.terminal.agrees(question):
            raise StrettoError("not_confirmed", "That was not a yes, so nothing was changed.")

    def take_action(self, *actions: str) -> str:
        """The first word, for a command with several actions."""
        if not self._words or self._words[0] not in actions:
            raise UsageError(f"the first word must be {' or '.join(actions)}")
        return self._words.pop(0)

    def take_words(self, *names: str) -> list[Any]:
        """One word for each name. A name in brackets is optional, and None if it was left out."""
        required = [name for name in names if not name.startswith("[")]
        spare = len(self._words) - len(required)
        if spare < 0:
            raise UsageError(f"{required[spare]} is missing")
        if len(self._words) > len(names):
            raise UsageError(f'"{self._words[len(names)]}" is one word too many; put quotes around text with spaces')
        left_out = [name for name in names if name not in required][spare:]
        words = iter(self._words)
        return [None if name in left_out else next(words) for name in names]

    def take_project(self, *names: str) -> list[Any]:
        """Settle the project, and return the words after it.

        The first word is the project if it can be nothing else, or if a project has that name. Otherwise the project
        is the one whose folder we are in.
        """
        first = unicodedata.normalize("NFC", self._words[0]) if self._words else ""
        if first and (len(self._words) > len(names) or first in self.folders()):
            self.project = first
            del self._words[0]
            return self.take_words(*names)
        self.project = self.project_here()
        words = self.take_words(*names)
        if not self.project:
            cause = "This folder belongs to no project" + (f', and none is called "{first}"' if first else "")
            known = ", ".join(list(self.folders())[:12])
            choice = f"Name one ({known}), or register" if known else "Register"
            raise StrettoError("unknown_project", f"{cause}. {choice} this folder with `stretto init`.")
        return words

    def project_here(self) -> str:
        """A worker's own project; otherwise the one whose folder is nearest above, or whose clone this is."""
        if name := project_here(self.host):
            return name
        sources = self.folders()
        if not any(map(is_url, sources.values())):
            return ""
        return team_client(self.host).project_of(Path.cwd(), sources) or ""

    def folder_here(self) -> str | None:
        """The project's folder, in the working copy that we are in. None if its code is not on this machine."""
        if server_url() or self.caller.project:
            return None
        known = self.call("project_folders")
        folder: str = known.get("elsewhere", {}).get(self.project) or known["projects"].get(self.project, "")
        return None if is_url(folder) else folder

    def work_in(self, folder: str) -> None:
        """Make the calls from here on from that folder, which must be a working copy of the project."""
        self.call("project_status")  # It refuses a project that does not exist.
        self.caller = replace(self.caller, folder=folder)
        here = self.folder_here()
        if not (here and Path(folder).is_dir() and (here != self.folders()[self.project] or here == folder)):
            cause = f"{folder} is no git worktree of {self.project} on this machine."
            raise StrettoError("invalid_path", f"{cause} Name one, or get a new one with --worktree.")

    def folders(self) -> dict[str, str]:
        """Each project's source folder, by name. A worker knows only the name of its own."""
        if self.caller.project:
            return {self.caller.project: ""}
        return dict(self.call("project_folders")["projects"])
