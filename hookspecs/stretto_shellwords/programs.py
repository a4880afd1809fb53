"""What a command evidently runs and writes, once the programs that only start another are seen through."""

from __future__ import annotations

import os
import re

from . import shell

_KEYWORDS = ("!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac")
_HEADINGS = ("for", "case", "select")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "su", "script")
_UV_OPTIONS = "--from --with -w --python -p --project --directory --package --extra --group --env-file --index"
#: The programs that start the rest of their line, each with its options that take a value.
_WRAPPERS = {
    "env": "-u --unset -C --chdir",
    "sudo": "-u --user -g --group -h -p -C -D",
    "doas": "-u",
    "timeout": "-s --signal -k --kill-after",
    "xargs": "-n -I -L -P -d -a -s -E",
    "nice": "-n",
    "time": "-f -o",
    "exec": "-a",
    "stdbuf": "-i -o -e",
    "npx": "-p --package",
    "uvx": _UV_OPTIONS,
    "uv run": _UV_OPTIONS,
    "uv tool run": _UV_OPTIONS,
    "pipx run": "--spec --python",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "unbuffer", "poetry run", "pdm run", "pipenv run"), ""),
}
_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace"
_CHANGE_EVERY_OPERAND = (
    "rm",
    "rmdir",
    "unlink",
    "shred",
    "mv",
    "tee",
    "touch",
    "truncate",
    "mkdir",
    "chmod",
    "sqlite3",
)
_CHANGE_LAST_OPERAND = ("cp", "ln", "install", "rsync")


class Command:
    def __init__(self, simple: shell.Simple, cwd: str) -> None:
        self.cwd = cwd
        self.input = simple.input
        self._outputs = simple.outputs
        #: Its words as written, then as each wrapper passes them on. Empty for a mere assignment or redirection.
        self.forms: list[list[str]] = []
        words = simple.words
        while words := _without_preamble(words):
            self.forms.append(words)
            words = _unwrapped(words)
        #: The program that does the work in the end, and its arguments.
        self.program = program_name(self.forms[-1][0]) if self.forms else ""
        self.arguments = self.forms[-1][1:] if self.forms else []

    @property
    def inner_script(self) -> str | None:
        """The script that it hands to another shell."""
        if self.program == "eval":
            return " ".join(self.arguments)
        if self.program not in _SHELLS:
            return None
        for at, word in enumerate(self.arguments):
            if word == "--command" or (word.startswith("-") and word[1:].isalpha() and "c" in word):
                return next(iter(operands(self.arguments[at + 1 :])), None)
        return None if operands(self.arguments) else self.input or None

    @property
    def written_paths(self) -> list[str]:
        program, arguments, paths = self.program, self.arguments, operands(self.arguments)
        is_in_place = program in ("sed", "perl") and any(a.startswith(("-i", "-pi", "-Ei", "--in-")) for a in arguments)
        if program == "dd":
            paths = [word[3:] for word in arguments if word.startswith("of=")]
        elif program == "find" and "-delete" in arguments:
            paths = paths[:1]
        elif program in _CHANGE_LAST_OPERAND:
            paths = paths[-1:]
        elif not (is_in_place or program in _CHANGE_EVERY_OPERAND) or "-readonly" in arguments:
            paths = []
        return [*self._outputs, *paths]


def commands_in(script: str, cwd: str, variables: dict[str, str]) -> list[Command]:
    """Every command of a script and of the scripts inside it, each with the folder that `cd` has led to."""
    found = []
    for simple in shell.split(script):
        found.append(command := Command(simple, cwd))
        if command.program in ("cd", "pushd"):
            cwd = os.path.join(cwd, expand(next(iter(operands(command.arguments)), "~"), variables))
        elif inner := command.inner_script:
            found += commands_in(inner, cwd, variables)
    return found


def expand(path: str, variables: dict[str, str]) -> str:
    for name, value in variables.items():
        path = path.replace(f"${{{name}}}", value).replace(f"${name}", value)
    return os.path.expanduser(os.path.expandvars(path))


def program_name(word: str) -> str:
    """Windows and macOS start a program whatever the case of its name."""
    return re.sub(r"\.(exe|cmd|bat)\Z", "", word.replace("\\", "/").rpartition("/")[2].lower())


def operands(words: list[str]) -> list[str]:
    return [word for word in words if not word.startswith("-")]


def _without_preamble(words: list[str]) -> list[str]:
    words = words[2:] if words[:1] == ["function"] else words
    for at, word in enumerate(words):
        name, is_assignment, _ = word.partition("=")
        if word not in _KEYWORDS and not (is_assignment and name.isidentifier()):
            return [] if word in _HEADINGS else words[at:]
    return []


def _without_options(words: list[str], with_values: str) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in with_values.split() else 1
    return words[at:]


def _unwrapped(words: list[str]) -> list[str]:
    """The command that this one starts or is a longer way to write; empty if there is none."""
    program, rest = program_name(words[0]), words[1:]
    if program == "command" and rest[:1] in (["-v"], ["-V"]):
        return []
    for length in range(3):
        if (wrapper := " ".join([program, *rest[:length]])) in _WRAPPERS:
            inner = _without_options(rest[length:], _WRAPPERS[wrapper])
            return inner[1:] if wrapper == "timeout" else inner
    if program.rstrip("0123456789.") in ("python", "py") and "-m" in rest:
        at = rest.index("-m")
        return [] if _without_options(rest[:at], "-W -X") else rest[at + 1 :]
    if program == "git" and (inner := _without_options(rest, _GIT_OPTIONS)) != rest:
        return ["git", *inner]
    if program == "find":
        return next((rest[at + 1 :] for at, word in enumerate(rest) if word in ("-exec", "-execdir")), [])
    return []
