"""`stretto chat`."""

import json
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress

from stretto_hookspecs import Host, StrettoError, is_terminal, project_here, shell_caller

from ..chats import Chat, Verdict
from ..conversations import conversation_ids, entry_of, journal_of
from ..history import Json
from .entries import Narrator
from .screen import Screen

_FAILED, _NEEDS_PERSON, _INTERRUPTED = 1, 3, 130
_RECALLED_ENTRIES = 20


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("project", nargs="?", metavar="PROJECT", help="default: this folder's, if it has one")
    parser.add_argument("--role", help="talk with a role of the project's workflow, under its rules")
    parser.add_argument("--model", metavar="PROFILE", help="default: the role's, or else the default profile")
    parser.add_argument("--resume", nargs="?", const="", metavar="ID", help="carry on with a chat (default: the last)")
    parser.epilog = "Each line is a message. Ctrl-C stops a turn; Ctrl-D or /exit leaves."


def run(host: Host, args: Namespace) -> int:
    project = args.project or project_here(host)
    id = _last_chat(host, project) if args.resume == "" else args.resume
    speaker = shell_caller()
    chat = Chat(host, speaker, project, id=id, role=args.role, model=args.model)
    return _Talk(chat, can_approve=speaker.kind == "person").hold(getattr(args, "advice", str))


def _last_chat(host: Host, project: str | None) -> str:
    for id in conversation_ids(host, project):
        if id.startswith("chat-"):
            return id
    raise StrettoError("unknown_conversation", "There is no chat to carry on with here. Leave out --resume.")


class _Talk:
    def __init__(self, chat: Chat, can_approve: bool) -> None:
        self._chat, self._can_approve = chat, can_approve
        self._screen = Screen()
        self._is_typed = is_terminal(0)
        self._narrator = Narrator(self._screen, is_live=True)
        self._status = 0

    def hold(self, advice: Callable[[str], str]) -> int:
        chat = self._chat
        if self._is_typed:
            self._greet()
        # What was left undone goes on first. An approval may have been settled elsewhere meanwhile.
        if chat.approval:
            self._turn()
        with suppress(EOFError):
            while self._status != _INTERRUPTED:
                if chat.approval and not self._can_approve:
                    self._status = _NEEDS_PERSON
                    break
                self._next()
        if not chat.conversation.is_new and (self._is_typed or self._status):
            project = f" {json.dumps(chat.place.project, ensure_ascii=False)}" if chat.place.project else ""
            where = "A person can approve it in a terminal" if chat.approval else "Carry on"
            self._screen.say(f"{where} with: {advice(f'stretto chat{project} --resume {chat.id}')}", "dim")
        return self._status

    def _greet(self) -> None:
        # Importing it gives `input` its line editing.
        with suppress(ImportError):
            import readline  # noqa: F401

        chat, place = self._chat, self._chat.place
        facts = filter(None, (chat.id, place.project, place.role, chat.model.name))
        self._screen.say(f"{' · '.join(facts)}. Ctrl-C stops a turn, and Ctrl-D leaves.", "dim")
        journal, recall = journal_of(place.host, place.project, chat.id), Narrator(self._screen, is_live=False)
        for event in journal.read(after=max(0, journal.last() - _RECALLED_ENTRIES)):
            if event.type != "approval":
                recall.on_entry(entry_of(event.seq, event.at, event.type, event.data))

    def _next(self) -> None:
        if self._chat.approval:
            self._turn(verdict=self._verdict(self._chat.approval))
        elif (text := self._read("> ")) in ("/exit", "/quit"):
            raise EOFError
        elif text:
            self._turn(text)

    def _turn(self, text: str | None = None, verdict: Verdict | None = None) -> None:
        narrator = self._narrator
        try:
            end = self._chat.turn(
                text, verdict, listener=narrator.on_entry, on_text=narrator.on_text, cancelled=threading.Event().wait
            )
        except StrettoError as error:
            if error.code != "too_large" or not self._is_typed:
                raise
            self._screen.say(error.message, "red")
            return
        if end.status == "cancelled":
            self._screen.say("Stopped.", "yellow")
        if not self._is_typed:
            self._status = _INTERRUPTED if end.status == "cancelled" else _FAILED if end.code else self._status

    def _verdict(self, approval: Json) -> Verdict:
        _forget_typing()
        while True:
            choice = self._read("Run it? [a]pprove, [e]dit, [r]eject: ").lower()
            if choice in ("a", "approve", "y", "yes"):
                return Verdict(confirmed=True)
            if choice in ("r", "reject", "n", "no"):
                return Verdict(confirmed=False, comment=self._read("Why not? (Enter for no reason) ") or None)
            if choice in ("e", "edit") and (edited := self._edit(approval["arguments"])) is not None:
                return Verdict(confirmed=True, edited=edited)

    def _edit(self, arguments: Json) -> Json | None:
        """What is typed is laid over the arguments, and null removes one."""
        try:
            changes = json.loads(self._read("The arguments to change, as a JSON object: "))
            json.dumps(changes, allow_nan=False)
            if not isinstance(changes, dict):
                raise ValueError("it is not an object")
        except (ValueError, RecursionError) as error:
            self._screen.say(f"That cannot be used: {error}.", "red")
            return None
        return {name: value for name, value in {**arguments, **changes}.items() if changes.get(name, "") is not None}

    def _read(self, prompt: str) -> str:
        try:
            line = input(prompt if self._is_typed else "")
        except EOFError:
            if self._is_typed:
                self._screen.say()
            raise
        except KeyboardInterrupt:
            self._screen.say()
            self._status = _INTERRUPTED
            raise EOFError from None
        except UnicodeDecodeError:
            raise StrettoError(
                "invalid_arguments", f"The input is not {sys.stdin.encoding} text. Convert it."
            ) from None
        return line.removeprefix("\ufeff").strip()


def _forget_typing() -> None:
    """What was typed ahead cannot be an answer to a question that was not yet there."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
