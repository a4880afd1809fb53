"""Finds the simple commands in a shell script. It reads what is evident, and runs and expands nothing."""

from __future__ import annotations

_BLANKS = " \t\r"
_WORD_ENDS = " \t\r\n;&|()<>"


class Simple:
    """One command: its words with the quotes removed, the files it redirects into, and the text it is fed."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.outputs: list[str] = []
        self.input = ""


def split(script: str) -> list[Simple]:
    """Every command, those in `$(…)` and the like before the one that holds them."""
    reader = _Reader(script, [])
    reader.read_commands()
    return [command for command in reader.found if command.words or command.outputs]


class _Reader:
    def __init__(self, text: str, found: list[Simple]) -> None:
        self.text = text
        self.at = 0
        self.found = found
        #: The here-documents that start on the next line: command, delimiter, and whether `$(…)` works in it.
        self.documents: list[tuple[Simple, str, bool]] = []

    def take(self, *options: str) -> str:
        """Step over the first of the options that comes next."""
        taken = next((option for option in options if self.text.startswith(option, self.at)), "")
        self.at += len(taken)
        return taken

    def take_until(self, end: str) -> str:
        start, stop = self.at, self.text.find(end, self.at)
        stop = len(self.text) if stop < 0 else stop
        self.at = stop + len(end)
        return self.text[start:stop]

    def read_commands(self, is_nested: bool = False) -> None:
        command = Simple()
        while self.at < len(self.text):
            if self.take(*_BLANKS, "\\\n"):
                continue
            if self.take("<(", ">("):
                self.read_commands(is_nested=True)
            elif operator := self.take("<<<", "<<-", "<<", "&>>", "&>", ">>", ">|", ">&", "<&", "<>", ">", "<"):
                self.read_redirection(operator, command)
            elif self.take("(("):
                self.read_arithmetic()
            elif separator := self.take(*"\n#;&|()"):
                self.found.append(command)
                command = Simple()
                if separator == "#":
                    self.take_until("\n")
                if separator in "\n#":
                    self.read_documents()
                elif separator == "(":
                    self.read_commands(is_nested=True)
                elif separator == ")" and is_nested:
                    return
            else:
                word = self.read_word()
                is_descriptor = word.isdigit() and self.text.startswith(("<", ">"), self.at)
                if not is_descriptor:
                    command.words.append(word)
        self.found.append(command)

    def read_redirection(self, operator: str, command: Simple) -> None:
        while self.take(*_BLANKS):
            pass
        start, word = self.at, self.read_word()
        if operator == "<<<":
            command.input = word
        elif operator in ("<<", "<<-"):
            self.documents.append((command, word, self.text[start : self.at] == word))
        elif ">" in operator and word and not (operator == ">&" and (word.isdigit() or word == "-")):
            command.outputs.append(word)

    def read_documents(self) -> None:
        documents, self.documents = self.documents, []
        for command, delimiter, expands in documents:
            lines = []
            while self.at < len(self.text) and (line := self.take_until("\n")).strip() != delimiter:
                lines.append(line)
            command.input = "\n".join(lines)
            if expands:
                _Reader(command.input, self.found).read_quoted(end="")

    def read_arithmetic(self) -> None:
        depth = 2
        while depth and self.at < len(self.text):
            if not self.read_substitution():
                depth += {"(": 1, ")": -1}.get(self.text[self.at], 0)
                self.at += 1

    def read_word(self) -> str:
        parts = []
        while self.at < len(self.text) and self.text[self.at] not in _WORD_ENDS:
            if self.take("'", "$'"):
                parts.append(self.take_until("'"))
            elif self.take('"'):
                parts.append(self.read_quoted(end='"'))
            else:
                parts.append(self.read_substitution() or self.read_character(is_quoted=False))
        return "".join(parts)

    def read_quoted(self, end: str) -> str:
        parts = []
        while self.at < len(self.text) and self.text[self.at] != end:
            parts.append(self.read_substitution() or self.read_character(is_quoted=True))
        self.at += 1
        return "".join(parts)

    def read_character(self, is_quoted: bool) -> str:
        character, following = self.text[self.at], self.text[self.at + 1 : self.at + 2]
        is_escape = character == "\\" and (not is_quoted or following in '$`"\\\n')
        self.at += 1 + is_escape
        return following.strip("\n") if is_escape else character

    def read_substitution(self) -> str:
        """Collect the commands of a substitution, if one comes next, and return it as it was written."""
        start = self.at
        if self.text[start] not in "$`":
            return ""
        if self.take("$(("):
            self.read_arithmetic()
        elif self.take("$("):
            self.read_commands(is_nested=True)
        elif self.take("`"):
            _Reader(self.take_until("`"), self.found).read_commands()
        return self.text[start : self.at]
