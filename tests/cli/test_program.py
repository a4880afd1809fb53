import json
import os
import shlex
import subprocess
import sys

import pytest

from support import STRETTO, seq

STAND_IN_PLUGIN = """
import atexit, os, sys
from pydantic import BaseModel
from stretto_hookspecs import Command, Operation, StrettoError, hookimpl

print("noise on import")
os.write(1, b"raw noise on import\\n")
sys.stdin.read()
atexit.register(print, "noise at exit")

class Greeting(BaseModel):
    name: str

def greet(call, args):
    print("noise in a call")
    os.write(1, b"raw noise in a call\\n")
    return {"greeting": f"Hello, {args.name}", "caller": call.caller.kind}

def echo(host, args):
    if args.refuse:
        raise StrettoError("no", "It will not. Ask nicely.")
    print(sys.stdin.read().upper())
    return 7

@hookimpl
def stretto_operations():
    return [Operation(name="greet", description="Greets.", input=Greeting, result=dict, handler=greet)]

@hookimpl
def stretto_commands():
    configure = lambda parser: parser.add_argument("--refuse", action="store_true")
    return [Command(name="echo", help="echoes", run=echo, configure=configure)]

@hookimpl
def stretto_on_event(event):
    print("noise from an observer")
"""


@pytest.fixture
def noisy_plugin(tmp_path, monkeypatch):
    info = tmp_path / "site" / "stand_in-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stand-in\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[stretto]\nstand_in = stand_in\n")
    (info.parent / "stand_in.py").write_text(STAND_IN_PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))


def script(*words, input=""):
    return subprocess.run([*STRETTO, *words], input=input, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("flag", ["--version", "-v"])
def test_version(cli, flag):
    assert cli(flag).out.startswith("stretto 0.")


def test_every_command_has_help(cli, bench):
    for name in bench.engine.commands:
        assert f"\n  {name} " in cli("--help").out
        assert cli(name, "--help").out.startswith(f"usage: stretto {name}")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["stauts"], 'Did you mean "status"?'),
        (["status", "--js"], "--js"),
        (["start", "p", "two", "words"], "put quotes around"),
        (["issue"], "list or create"),
        (["pack", "check"], "required: PACK"),
        (["run", "p", "--"], "a program must follow"),
        (["decide", "p", "maybe", "--yes"], "retry, skip or abort"),
    ],
)
def test_a_usage_error_exits_2(cli, words, cause):
    assert cause in cli(*words, status=2).err


def test_a_refusal_is_a_sentence_on_stderr_or_json_on_stdout(cli, bench):
    bench.init(seq("a"))
    said = cli("pause", "p", "--yes", status=1)
    assert (said.out, said.err) == ("", 'stretto: "p" has no iteration yet. Run `stretto start`.\n')
    assert cli("status", "q", "--json", status=1).json["error"]["code"] == "unknown_project"


def test_a_data_folder_that_cannot_be_used_is_a_refusal(cli, tmp_path):
    (tmp_path / "data").write_text("a file")
    assert str(tmp_path / "data") in cli("status", status=1).err


def test_bare_on_a_terminal_prints_help(spawn):
    process = spawn()
    assert process.finish() == 0
    assert "usage: stretto [--data-dir DIR] COMMAND" in process.text


def test_bare_on_a_pipe_serves_and_a_noisy_plugin_cannot_disturb_it(noisy_plugin):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "stand-in", "version": "1"}}
    with subprocess.Popen(STRETTO, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}), file=server.stdin)
        server.stdin.flush()
        assert "serverInfo" in json.loads(server.stdout.readline())["result"]
        server.terminate()
        assert server.wait(30) in (0, 143)
        assert server.stdout.read() == ""


def test_a_plugins_operation_is_callable_and_its_noise_stays_out_of_the_json(noisy_plugin):
    done = script("call", "greet", "-", input='{"name": "世界"}')
    assert json.loads(done.stdout) == {"greeting": "Hello, 世界", "caller": "agent"}
    assert done.stderr.count("noise") == 5


def test_an_observers_noise_stays_out_of_the_json(bench, noisy_plugin):
    bench.init(seq("a"))
    done = script("issue", "create", "p", "A bug", "--json")
    assert json.loads(done.stdout)["issue"]["id"] == "issue-1"
    assert "noise from an observer" in done.stderr


def test_a_plugins_command_gets_the_real_streams(noisy_plugin):
    done = script("echo", input="hello")
    assert (done.returncode, done.stdout) == (7, "HELLO\n")
    refused = script("echo", "--refuse")
    assert refused.returncode == 1
    assert "stretto: It will not. Ask nicely." in refused.stderr


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*STRETTO, "plugin", "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_status_imports_nothing_heavy(bench):
    bench.start(seq("a"))
    code = "import sys, stretto_cli; stretto_cli.main(['status', 'p']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "iter-1" in done.stdout
    assert not {"mcp", "rich", "stretto_cli.commands.drive"} & set(done.stderr.split())


def test_an_encoding_that_lacks_the_characters_loses_nothing(bench, monkeypatch):
    bench.init(seq("a"))
    bench.call("iteration_start", request="待办")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert json.loads(script("status", "p", "--json").stdout)["request"] == "待办"
    assert "\\u5f85\\u529e" in script("status", "p").stdout


def test_suggested_commands_keep_the_data_dir_and_others_words_stay(cli, bench, monkeypatch, tmp_path):
    words = "stretto init, or `stretto status`?"
    bench.start(seq("a"))
    bench.call("dispatch_report", dispatch_id=bench.dispatch("a")["dispatchId"], question=words)
    (tmp_path / "link").symlink_to(bench.data)
    monkeypatch.setenv("STRETTO_DATA_DIR", str(tmp_path / "elsewhere"))
    program = f"stretto --data-dir {shlex.quote(str(bench.data.resolve()))}"
    for command in ("status", "inbox"):
        said = cli("--data-dir", "link", command, "p").out
        assert words in said and said.count("--data-dir") == said.count(f"  {program} ") > 0
        assert "--data-dir" not in cli("--data-dir", "link", command, "p", "--json").out
    refused = cli("--data-dir", "link", "review", words, "x", status=1).err
    assert f'"{words}"' in refused and f"`{program} " in refused
    assert f"`{program} notify set desktop`" in cli("--data-dir", "link", "notify").out
    pasted = next(line for line in said.splitlines() if program in line)
    assert "Answered" in cli(*shlex.split(pasted)[1:], "--yes").out


def test_data_dir_comes_before_the_command(cli, bench, monkeypatch, tmp_path):
    bench.init(seq("a"))
    monkeypatch.setenv("STRETTO_DATA_DIR", str(tmp_path / "elsewhere"))
    assert cli("--data-dir", bench.data, "status", "p").out == cli(f"--data-dir={bench.data}", "status", "p").out
    assert "a folder must follow" in cli("--data-dir", status=2).err
    assert "--data-dir DIR" in cli("--help").out
