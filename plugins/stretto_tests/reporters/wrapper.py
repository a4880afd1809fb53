"""Starts `go`, `cargo` or `node`, so that a run of tests leaves a report: `wrapper.py KIND PROGRAM ARGUMENT…`.

It runs in Stretto's own Python, without its packages. Any other use of the program is passed on untouched.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

PREFIX = "STRETTO_REPORT_"
#: Parts of the names of the only tests that are wanted; none if all are.
ONLY: list[str] = json.loads(os.environ.get(f"{PREFIX}ONLY", "[]"))
PATTERN = "|".join(re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) for name in ONLY)


def pass_on(argv: list[str]) -> NoReturn:
    if sys.platform == "win32":
        sys.exit(subprocess.call(argv))
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(argv[0], argv)


def silence_nested_runs() -> None:
    for name in [name for name in os.environ if name.startswith(PREFIX)]:
        del os.environ[name]


def open_report(folder: Path, suffix: str, argv: list[str]) -> BinaryIO:
    try:
        report = (folder / f"{time.time_ns()}-{os.getpid()}.{suffix}").open("wb", buffering=0)
    except OSError:
        pass_on(argv)
    silence_nested_runs()
    return report


def show(text: bytes) -> None:
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


def leave(process: subprocess.Popen[bytes]) -> NoReturn:
    code = process.wait()
    sys.exit(code if code >= 0 else 128 - code)


def go(program: str, words: list[str], folder: Path) -> NoReturn:
    start = (2 if words[0] == "-C" else 1) if words and words[0].startswith("-C") else 0
    own = words[: words.index("-args")] if "-args" in words else words
    flags = {
        word.lstrip("-").partition("=")[0] for word in own + os.environ.get("GOFLAGS", "").split() if "-" in word[:1]
    }
    if words[start : start + 1] != ["test"] or flags & {"c", "n", "h", "help", "list"}:
        pass_on([program, *words])
    report = open_report(folder, "jsonl", [program, *words])
    rest = [word for word in words[start + 1 :] if not re.fullmatch(r"--?(test\.)?failfast(=.*)?", word)]
    # `-C` has to be the first flag. Without `-count`, Go would replay results from its cache.
    place, first = words[:start], (2 if rest[0] == "-C" else 1) if rest and rest[0].startswith("-C") else 0
    place, rest = place + rest[:first], rest[first:]
    listing = [program, *place, "list", "-m", "-f", "{{.Path}} {{.Dir}}"]
    listed = subprocess.run(listing, capture_output=True, encoding="utf-8", errors="replace").stdout
    modules = dict(line.split(" ", 1) for line in listed.splitlines() if " " in line)
    report.write(json.dumps({"Modules": modules}).encode() + b"\n")
    added = ["-json", *([] if "count" in flags else ["-count=1"]), *([f"-run={PATTERN}"] if ONLY else [])]
    # One failure must not hide the other tests, whatever GOFLAGS or `go env -w` say.
    added.append("-failfast=false")
    process = subprocess.Popen([program, *place, "test", *added, *rest], stdout=subprocess.PIPE)
    for line in process.stdout or ():
        try:
            text = json.loads(line).get("Output", "").encode(errors="replace")
            report.write(line)
        except (ValueError, AttributeError):
            text = line
            # Before Go 1.24, this was not JSON.
            if failed := re.match(rb"FAIL\s+(\S+) \[(?:build|setup) failed\]", line):
                report.write(json.dumps({"Action": "fail", "Package": failed[1].decode()}).encode() + b"\n")
        show(line if "json" in flags else text)
    report.write(b'{"Ended": true}\n')
    leave(process)


def cargo(program: str, words: list[str], folder: Path) -> NoReturn:
    end = words.index("--") if "--" in words else len(words)
    own = words[:end]
    valued = ("--color", "--config", "-C", "-Z")
    commands = (n for n, word in enumerate(own) if word[:1] not in "+-" and (not n or own[n - 1] not in valued))
    command = next(commands, None)
    others = ("--no-run", "--list", "--help", "-h", "--message-format", "--format")
    if command is None or own[command] not in ("test", "t") or any(word.startswith(others) for word in words):
        pass_on([program, *words])
    report = open_report(folder, "txt", [program, *words])
    added = ["--message-format=json", *([] if "--no-fail-fast" in own else ["--no-fail-fast"])]
    # Quiet output has no names of tests.
    argv = [word for word in (*own[: command + 1], *added, *words[command + 1 :]) if word not in ("-q", "--quiet")]
    argv += [*([] if "--" in words else ["--"]), *ONLY] if ONLY else []
    env = {**os.environ, "CARGO_TERM_QUIET": "false"}
    process = subprocess.Popen([program, *argv], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env)
    building = True
    for piece in pieces(process):
        report.write(re.sub(rb"\x1b(?:\[[0-9;]*m|\(B)", b"", piece))
        if building and piece.startswith(b'{"reason":') and piece.endswith(b"}\n"):
            # A macro may print anything among Cargo's own lines.
            with suppress(ValueError, AttributeError):
                event = json.loads(piece)
                building = event["reason"] != "build-finished"
                piece = (event.get("message", {}).get("rendered") or "").encode(errors="replace")
        show(piece)
    leave(process)


def pieces(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """Its lines, and also the start of a line that names a test, which may hang before the line ends."""
    assert process.stdout
    rest = b""
    while chunk := os.read(process.stdout.fileno(), 2**16):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line + b"\n" for line in lines)
        if rest.startswith(b"test ") and rest.endswith(b" ... "):
            yield rest
            rest = b""
    yield rest


def node(program: str, words: list[str], folder: Path) -> NoReturn:
    version = subprocess.run([program, "--version"], capture_output=True).stdout
    found = re.match(rb"v(\d+)", version)
    given = [word.partition("=")[0] for word in (*os.environ.get("NODE_OPTIONS", "").split(), *words)]
    reporters, destinations = given.count("--test-reporter"), given.count("--test-reporter-destination")
    if not found or int(found[1]) < 20 or not folder.is_dir() or (reporters > 1 and reporters != destinations):
        pass_on([program, *words])
    # Node pairs reporters with destinations in order, and stops unless each has one. Ours prints nothing.
    added = [f"--test-reporter={(folder / 'node-reporter.cjs').as_uri()}", "--test-reporter-destination=stdout"]
    added += [] if reporters else ["--test-reporter=spec"]
    added += [] if destinations else ["--test-reporter-destination=stdout"]
    added += [f"--test-name-pattern={PATTERN}"] if ONLY else []
    silence_nested_runs()
    pass_on([program, "--require", str(folder / "node-exit.cjs"), *added, *words])


def main(kind: str, program: str, *words: str) -> NoReturn:
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    # Without the shims: they would call this again, and Cargo rebuilds some crates whenever the PATH is new.
    os.environ["PATH"] = os.pathsep.join(entry for entry in path if Path(entry).name != "stretto-shims")
    if not (folder := os.environ.get(PREFIX + kind.upper())):
        pass_on([program, *words])
    {"go": go, "cargo": cargo, "node": node}[kind](program, list(words), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
