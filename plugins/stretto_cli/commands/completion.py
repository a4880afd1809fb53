"""`stretto completion`."""

from argcomplete import shellcode

from ..session import Session


def completion(session: Session) -> None:
    shell = session.take_action("bash", "zsh", "fish", "powershell")
    session.take_words()
    session.terminal.write_drawn(shellcode(["stretto"], shell=shell) + "\n")
