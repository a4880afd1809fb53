"""What the condition, the action and the adapter share: their keys, and running the program that those name."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stretto_hookspecs import ProcessResult, WorkProvider, WorkRequest

_LOG_CHARACTERS = 2**20
_SHOWN_CHARACTERS = 300


class CannotStart(Exception):
    """The program was never run, so nothing is known about what it would have said."""


@dataclass(frozen=True)
class Ending:
    """How a program ended."""

    argv: list[str]
    label: str | None
    timeout: float | None
    process: ProcessResult

    @property
    def succeeded(self) -> bool:
        return self.process.exit_code == 0

    @property
    def was_stopped(self) -> bool:
        return self.process.exit_code is None

    @property
    def summary(self) -> str:
        code = self.process.exit_code
        if code is None:
            timed_out = self.timeout and self.process.seconds >= self.timeout
            how = f"timed out after {self.timeout:g} seconds" if timed_out else "was cancelled"
        else:
            how = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"
        return f"{_subject(self.argv, self.label)} {how}."

    @property
    def log(self) -> str:
        # stderr comes last, because the log's tail is what the next attempt is shown.
        streams = (self.process.stdout, self.process.stderr)
        return "".join(f"{text.rstrip()}\n" for text in streams if text.strip())[-_LOG_CHARACTERS:]

    @property
    def evidence(self) -> dict[str, Any]:
        return {"argv": self.argv, "exitCode": self.process.exit_code, "seconds": round(self.process.seconds, 3)}


class CommandProvider(WorkProvider):
    name = "command"
    keys = ("run", "name", "args", "timeout")
    default_timeout: float | None = 600

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        return [*_program_faults(params), *_timeout_faults(params)]

    def needed_commands(self, params: Mapping[str, Any]) -> Sequence[str]:
        return [] if "run" in params else [_as_argument(params["name"])]

    def execute(
        self, request: WorkRequest, *, env: Mapping[str, str] | None = None, stdin: str = "", split_output: bool = False
    ) -> Ending:
        """Run the program that the request's parameters give. Raises CannotStart."""
        params, env = request.params, dict(env or {})
        label = _as_argument(params["name"]) if "name" in params else None
        timeout = params.get("timeout", self.default_timeout)
        if "run" in params:
            argv, folder = [_as_argument(value) for value in params["run"]], str(request.project_dir)
        elif command := request.commands.get(label or ""):
            argv, folder, env["PATH"] = list(command.argv), command.folder, command.path
            argv += map(_as_argument, params.get("args", ()))
            timeout = command.timeout or timeout
        else:
            raise CannotStart(f'The project has no "{label}" command. A person sets it with `stretto config`.')
        try:
            process = request.work.run(
                argv, cwd=folder, env=env, stdin=stdin, timeout=timeout, split_output=split_output
            )
        except (OSError, ValueError) as error:
            raise CannotStart(
                f"{_subject(argv, label)} cannot start in {folder}: {error}. Install the program or mend the command."
            ) from None
        return Ending(argv, label, timeout, process)


def _as_argument(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _subject(argv: Sequence[str], label: str | None) -> str:
    line = shlex.join(argv)
    shown = f"`{line}`" if len(line) <= _SHOWN_CHARACTERS else f"`{line[:_SHOWN_CHARACTERS]}…`"
    return f'The command "{label}" ({shown})' if label else f"The command {shown}"


def _program_faults(params: Mapping[str, Any]) -> Iterator[str]:
    run, name = params.get("run"), params.get("name")
    if "args" in params and ("run" in params or not isinstance(params["args"], list)):
        yield '"args" is a list of further words for the command that "name" gives. It does not go with "run".'
    elif "run" not in params:
        yield from _word_faults("args", params.get("args", ()))
        if not (isinstance(name, str) and name.strip()):
            yield 'give "run", a list of a program and its arguments, or "name", one of the project\'s commands.'
    elif isinstance(run, str):
        example = json.dumps(run.split() or ["pytest", "-q"], ensure_ascii=False)
        yield f'"run" must be a list, such as {example}, because no shell splits it.'
    elif not (isinstance(run, list) and run and isinstance(run[0], str) and run[0].strip()):
        yield '"run" must be a list that starts with a program, such as ["pytest", "-q"].'
    else:
        yield from _word_faults("run", run)


def _word_faults(key: str, words: Sequence[Any]) -> Iterator[str]:
    for value in words:
        # YAML would turn 3.10 into 3.1, and a bare `true` or `~` into something that was never meant.
        if type(value) not in (str, int):
            yield f'"{key}" holds {_as_argument(value)}, which is not text. Put it in quotes.'


def _timeout_faults(params: Mapping[str, Any]) -> Iterator[str]:
    timeout = params.get("timeout", 1)
    if type(timeout) not in (int, float) or not timeout > 0:
        yield f'"timeout" must be a number of seconds above 0, not {json.dumps(timeout, ensure_ascii=False)}.'
