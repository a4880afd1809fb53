"""From a command line to an exit status."""

import gc
import os
import signal
import sys
import threading
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NoReturn

from stretto_hookspecs import Command, Host, StrettoError, harmless

from . import exits
from .grammar import COMMANDS
from .session import UsageError
from .streams import Streams
from .team import server_url, team_client
from .terminal import Terminal

_USAGE = "%(prog)s [--data-dir DIR] COMMAND ..."
#: They last long enough for spans to be worth their exporter.
_TRACED_COMMANDS = ("serve", "dev", "studio", "worker", "run")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments") and "--data-dir" in message:
            message = f"--data-dir comes before the command, as in `stretto --data-dir DIR {self.prog.split()[1]}`"
        super().error(harmless(message))


class _Signalled(BaseException):
    """Not SystemExit, which the engine takes for a plugin's fault, nor KeyboardInterrupt, which a chat outlives."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def run(argv: Sequence[str] | None) -> int:
    if argv is None:
        gc.disable()  # Starting up makes many objects and little garbage.
    with Streams() as streams:
        try:
            with _exiting_on_signals():
                status = _run(list(sys.argv[1:] if argv is None else argv), streams)
        except KeyboardInterrupt:
            status = exits.INTERRUPTED
        except _Signalled as signalled:
            status = signalled.status
        except BrokenPipeError:
            status = exits.CLOSED_PIPE
        except SystemExit as stop:
            if isinstance(stop.code, str):
                raise
            status = stop.code or exits.OK
    if argv is None:
        # The process is ours, and a plugin may still print as it exits.
        os.dup2(2, 1)
        gc.freeze()  # Or the interpreter would search all objects for garbage on its way out.
    return status


def _run(argv: list[str], streams: Streams) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from .completing import complete

        complete()
    terminal = Terminal(streams)
    data_dir, argv = _take_data_dir(argv)
    if argv[:1] in (["--version"], ["-v"]):
        from importlib.metadata import version

        terminal.say(f"stretto {version('stretto')}")
        return exits.OK

    from stretto import Engine

    args = Namespace(terminal=terminal, advice=terminal.advice)
    try:
        terminal.data_dir = data_dir and str(Path(data_dir).expanduser().resolve())
        with Engine(data_dir, effects=False) as engine:
            return _run_command(engine, argv or ["--help" if terminal.is_interactive else "serve"], args, streams)
    except StrettoError as error:
        _refuse(terminal, error, args)
    except BrokenPipeError:
        raise
    except OSError as error:
        _refuse(terminal, StrettoError("os_error", f"{error}. Mend that and try again."), args)
    return exits.FAILED


def _take_data_dir(argv: list[str]) -> tuple[str | None, list[str]]:
    """The engine that knows the commands must be opened before any of them can be parsed."""
    option, has_value, value = argv[0].partition("=") if argv else ("", "", "")
    if option != "--data-dir":
        return None, argv
    words = [value, *argv[1:]] if has_value else argv[1:]
    if not words or not words[0] or words[0].startswith("-"):
        _Parser(prog="stretto", usage=_USAGE).error("a folder must follow --data-dir")
    return words[0], words[1:]


def _run_command(engine: Host, argv: list[str], args: Namespace, streams: Streams) -> int:
    name, *words = [*argv[1:], "--help"] if argv[0] == "help" else argv
    command = engine.commands.get(name)
    if command is None:
        with streams.restored():
            _explain(engine.commands, name)
    parser = _Parser(prog=f"stretto {name}", description=command.help, allow_abbrev=False)
    if command.configure:
        command.configure(parser)
    spec = COMMANDS.get(name)
    is_ours = spec is not None and command.run == spec.run
    with streams.restored():
        if spec and is_ours:
            _parse_command(parser, words, args, spec.takes_program)
        else:
            parser.parse_args(words, args)
    if url := server_url():
        engine = team_client(engine).host_for(name, args, engine, url)
    if name in _TRACED_COMMANDS or not is_ours:
        gc.enable()
    if name in _TRACED_COMMANDS:
        _start_tracing(args.terminal)
    try:
        # Our commands write through the terminal, so the streams stay out of other plugins' reach while they run.
        with nullcontext() if is_ours else streams.restored():
            return command.run(engine, args)
    except UsageError as error:
        parser.error(args.advice(str(error)))


def _start_tracing(terminal: Terminal) -> None:
    given = os.environ.get
    has_endpoint = given("OTEL_EXPORTER_OTLP_ENDPOINT") or given("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    exporters = given("OTEL_TRACES_EXPORTER") or ("otlp" if has_endpoint else "none")
    if "otlp" not in exporters or given("OTEL_SDK_DISABLED", "").lower() == "true":
        return
    if (given("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or given("OTEL_EXPORTER_OTLP_PROTOCOL")) == "grpc":
        terminal.complain("No traces are sent, since that takes OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf.")
        return
    try:
        from .telemetry import start_exporting
    except ModuleNotFoundError:
        from stretto_hookspecs import how_to_install

        terminal.complain(f"No traces are sent without an extra. {how_to_install('otel')}")
    else:
        start_exporting()


def _parse_command(parser: ArgumentParser, words: list[str], args: Namespace, takes_program: bool) -> None:
    """Options may stand anywhere before `--`. What follows it is a program, or else more words."""
    end = words.index("--") if "--" in words else len(words)
    parser.parse_intermixed_args(words[:end], args)
    if not takes_program:
        args.words = [*args.words, *words[end + 1 :]]
    elif end == len(words) - 1:
        parser.error("a program must follow --")
    else:
        args.program = words[end + 1 :]


def _explain(commands: Mapping[str, Command], word: str) -> NoReturn:
    """Print the help, or why `word` is no command, and exit."""
    from .overview import overview

    parser = _Parser(
        prog="stretto",
        usage=_USAGE,
        description=f"Makes AI coding agents follow a workflow, and shows that they did.\n\n{overview(commands)}",
        epilog="`stretto COMMAND --help` says more. With no command and no terminal, stretto serves MCP on stdio.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("-v", "--version", action="store_true", help="show the version and exit")
    parser.add_argument("--data-dir", metavar="DIR", help="where state is kept, instead of STRETTO_DATA_DIR")
    if word in ("-h", "--help"):
        parser.print_help()
        parser.exit()

    if word.startswith("-"):
        parser.error(f"the command comes first, and options such as {word} after it. See `stretto --help`.")

    from difflib import get_close_matches

    near = get_close_matches(word, commands, n=1)
    hint = f'Did you mean "{near[0]}"?' if near else "See `stretto --help`, or `stretto plugin list` if it is missing."
    parser.error(f'there is no command "{word}". {hint}')


def _refuse(terminal: Terminal, error: StrettoError, args: Namespace) -> None:
    if getattr(args, "json", False):
        terminal.json(error.to_dict())
        return
    from .hints import in_commands

    with suppress(OSError):
        terminal.complain(in_commands(error))


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Unwind as for Ctrl-C, so that the engine ends its child processes. An ignored signal (nohup) stays ignored."""

    def leave(number: int, frame: object) -> NoReturn:
        raise _Signalled(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if is_main and hasattr(signal, name)]
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
