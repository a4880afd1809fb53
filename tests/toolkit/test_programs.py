"""run_command and run_python."""

import json
import shlex

import pytest

from assistants.guarding import Chat
from stretto_hookspecs import Guard
from support import STRETTO, refusal


def test_they_ask_first_unless_the_person_says_otherwise(desk):
    request = refusal("needs_approval", desk.result, "run_command", command="echo a | tr a b > f").details["requestId"]
    assert not (desk.root / "f").exists()
    desk.bench.person("request_confirm", request_id=request)
    desk.ok("run_command", command="echo a | tr a b > f")
    desk.settings(askFirst=["write_file"])
    assert desk.ok("run_python", code="print(open('f').read() + '汉')")["output"] == "b\n汉\n"
    refusal("needs_approval", desk.result, "write_file", path="f", content="")


@pytest.mark.parametrize("text", ["{", '{"askFirst": ["run_comand"]}', '{"askfirst": []}', "[]"])
def test_settings_with_a_fault_stop_every_change_and_no_reading(desk, text):
    (desk.bench.data / "toolkit.json").write_text(text)
    assert "toolkit.json has a fault" in desk.error("write_file", path="f", content="")
    assert desk.ok("list_directory")["entries"] == []


def test_a_failure_keeps_its_output_and_a_long_one_both_ends(desk):
    desk.settings(askFirst=[])
    result = desk.result("run_command", command="seq 100000; echo 坏 >&2; exit 3")
    output = result["data"]["output"]
    assert (result["success"], result["data"]["exitCode"], "code 3" in result["error"]) == (False, 3, True)
    assert output.startswith("1\n2\n") and output.endswith("100000\n坏\n") and "left out" in output
    ended = desk.result("run_command", command="echo started; sleep 60", timeout=0.5)
    assert (ended["data"]["exitCode"], "longer timeout" in ended["error"]) == (None, True)
    assert "leads out" in desk.error("run_command", command="true", cwd="..")


def test_a_child_gets_no_keys_and_is_marked(desk, monkeypatch):
    for name in ("OPENAI_API_KEY", "MY_QWEN", "STRETTO_STORE", "RUST_LOG"):
        monkeypatch.setenv(name, "some-value")
    desk.settings(askFirst=[], passEnv=["RUST_LOG"])
    seen = dict(line.split("=", 1) for line in desk.ok("run_command", command="env")["output"].splitlines())
    assert [name for name, value in seen.items() if value == "some-value" or "redacted" in value] == ["RUST_LOG"]
    assert [seen[f"STRETTO_{name}"] for name in ("AGENT", "PROJECT", "DISPATCH")] == ["1", "p", "dispatch-001"]


@pytest.mark.slow
def test_a_child_cannot_give_a_verdict(desk):
    desk.settings(askFirst=[])
    result = desk.result("run_command", command=shlex.join([*STRETTO, "abort", "p", "--yes"]))
    assert "Only a person can do this" in result["data"]["output"]


def test_the_deny_lists_hold(new_desk):
    guard = Guard(name="pins", deny_commands=["pip install", "python"], reason="Use uv.")
    desk = new_desk([guard], shell={"deny": ["deploy push", "wipe -rf", "* publish"]})
    desk.settings(askFirst=[])
    for line in [
        "deploy push origin",
        "Deploy.EXE push origin",
        "true && /opt/none/deploy -C . push",
        "true\nX=1 env timeout 5 deploy  'push'",
        "echo $(deploy push)",
        'echo "`deploy push`"',
        "sh -c 'true; sh -c \"deploy push\"'",
        "deploy \\\npush # it's late",
        "wipe build -rf",
        "packer publish",
    ]:
        assert "may not run" in desk.error("run_command", command=line), line
    assert "Use uv." in desk.error("run_command", command="python3.12 -V")
    assert "Use uv." in desk.error("run_python", code="1")
    assert desk.ok("run_command", command="echo deploy pushy; echo push")["output"] == "deploy pushy\npush\n"


def test_the_allow_list_holds(new_desk):
    desk = new_desk(shell={"allow": ["echo", "ls -?", "nosuchmodule"]})
    desk.settings(askFirst=[])
    hiding = ["echo $(touch f)", "echo `touch f`", "echo a\ntouch f", "echo <(touch f)", "echo 'a", "echo &>g touch f"]
    for line in ["touch f", "echo a; touch f", "echo a|touch f", "(touch f)", "ls", "ls --all", "echoo", *hiding]:
        assert "may run only `echo`" in desk.error("run_command", command=line), line
    assert "may run only" in desk.error("run_python", code="open('f', 'w')")
    assert desk.ok("run_command", command="cd . && X=1 echo 'a; b' 2>&1 && ls -A")["output"] == "a; b\n"
    assert "exited with code" in desk.error("run_command", command="python3 -m nosuchmodule")
    assert "touch f" in json.dumps(desk.bench.events("tools/called"))


@pytest.mark.parametrize(
    ("line", "is_denied"),
    [
        *((line, True) for line in ("git push", "git -C . push", "deploy -n prod drop", "python3.99 -V", "rm a -rf")),
        *((line, False) for line in ("git stash push", "git --no-pager stash push", "git log --grep push")),
        *((line, False) for line in ('echo "git push"', "deploy list drop", "deploy --n=prod list drop")),
    ],
)
def test_the_guard_and_the_toolkit_read_a_deny_rule_alike(new_desk, bench, line, is_denied):
    shell = {"deny": ["git push", "deploy drop", "python", "rm -rf"]}
    desk = new_desk(shell=shell)
    desk.settings(askFirst=[])
    assert ("may not run" in desk.error("run_command", command=f"{line}; false")) == is_denied
    chat = Chat(bench)
    chat.use()
    assert bool(chat.run(line, "dev")) == is_denied
