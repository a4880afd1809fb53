"""What is denied before a tool call."""

import pytest

from assistants.guarding import ARTIFACTS, Chat, as_subagent, start
from stretto_assistants.guard import people
from support import task

PATCH = "*** Begin Patch\n*** Update File: src/a.py\n{}\n@@\n-a\n+*** Add File: b\n*** End Patch"
HOOKS = """
from stretto_hookspecs import Guard, hookimpl

@hookimpl
def stretto_guards():
    return [Guard(name="locks", roles=["dev"], deny_writes=["*.lock"], deny_commands=["pip install"],
                  reason="Use uv add.", reminder="Locks are generated.")]
"""


@pytest.fixture
def chat(bench):
    bench.source = bench.source.with_name("我的 source")
    start(bench)
    chat = Chat(bench)
    chat.use()
    return chat


def wrongly_judged(judge, denied, allowed, saying=""):
    missed = [case for case in denied if saying not in (reason := judge(case) or "") or not reason]
    return missed + [(case, judge(case)) for case in allowed if judge(case)]


def test_writes_are_held_to_the_globs_however_the_path_is_spelt(chat, bench, tmp_path):
    (bench.source / "src").mkdir()
    (bench.source / "docs/deep").mkdir(parents=True)
    (bench.source / "src/link").symlink_to(bench.source / "docs/deep")
    (tmp_path / "alias").symlink_to(bench.source)
    denied = [
        *("a.py", "src/../a.py", "src/vendor/a.py", "src/link/a.md", "src/link/../a.md", "srcs/a.py"),
        *(bench.source / "a.py", tmp_path / "alias/a.py", "~/../alias/a.py", (bench.source / "a.py").as_uri()),
        f"@{bench.source}/a.py",
    ]
    allowed = [
        "src/a.py",
        "./src/新/a.py",
        "docs/../src/a.py",
        tmp_path / "alias/src/a.py",
        f"{bench.source}2/a",
        "~/a",
    ]
    assert not wrongly_judged(lambda path: chat.write(path, "stretto-dev"), denied, allowed, "The dev may not write")


def test_a_subagent_is_its_role_or_else_the_coordinator(chat):
    judge = lambda kind: chat.write("src/a.py", kind)  # noqa: E731
    assert not wrongly_judged(judge, [None, "general-purpose", "stretto-tester", "stretto-x"], ["dev", "stretto-dev"])


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("claude-code", "Edit", {"file_path": "b.py"}),
        ("claude-code", "NotebookEdit", {"notebook_path": "b.py"}),
        ("codex", "apply_patch", {"command": PATCH.format("*** Move to: b.py")}),
        ("codex", "apply_patch", PATCH.format("*** Delete File: b.py").replace("\n", "\r\n")),
        ("codex", "Bash", {"command": f"apply_patch <<'EOF'\n{PATCH.format('*** Add File: b.py')}\nEOF"}),
        ("opencode", "write", {"filePath": "b.py"}),
        ("opencode", "patch", {"patchText": PATCH.format("*** Add File: b.py")}),
        ("openclaw", "edit", {"path": "b.py"}),
        ("openclaw", "apply_patch", {"input": PATCH.format("*** Add File: b.py")}),
    ],
)
def test_each_clients_editors(bench, client, tool, arguments):
    start(bench)
    chat = Chat(bench, client)
    chat.use()
    assert "may not write b.py" in chat.denial(tool, arguments, **as_subagent("dev"))
    assert chat.denial("read", {"path": "b.py"}) is None


def test_denied_commands_are_found_wherever_they_run(chat):
    denied = [
        *("git push", "ls; git push origin", "true&&git push", "ls | git  push", "ls\ngit push", "(git push) &"),
        *("echo $(git push)", 'echo "a `git push`"', "diff <(git push) a", "cat <<E\n$(git push)\nE", "X=1 git push"),
        *("bash -lc 'ls; git push'", "sh <<E\ngit push\nE", "eval git push", "env -u A B=1 git push", "g'it' \"push\""),
        *("sudo -u me /usr/bin/git push", "git -C sub push", "timeout 5 git \\\n push", "if a; then git push; fi"),
        *("2>&1 git push", "ls # it's\ngit push", "echo $((1<<2))\ngit push", "function f { git push; }"),
        *("rm a -rf", "ls | xargs -n 1 rm -rf", "find . -exec rm -rf {} +", "npm publish", "uv run cargo publish"),
    ]
    allowed = [
        *(
            'echo "git push"',
            "echo git push",
            "git pushy",
            "git log --grep push",
            "ls # git push",
            "echo '$(git push)'",
        ),
        *("cat <<'E'\n$(git push)\ngit push\nE", "git commit -m \"$(cat <<'E'\ndon't (git push)\nE\n)\"", "rm a"),
        *("echo 'unclosed", 'echo "a\\"; git push"', "", "echo \\", ")", ">", "command -v git push"),
    ]
    assert not wrongly_judged(lambda command: chat.run(command, "dev"), denied, allowed, "The dev may not run")
    assert chat.denial("shell", {"command": ["bash", "-c", "git push"]}, **as_subagent("dev"))


def test_an_allow_list_covers_every_command_of_a_line(chat):
    denied = ["ls", "pytest; ls", "pytest $(ls)", "sudo pytest", "bash -c ls", "bash x.sh", "git stash", "pytests"]
    allowed = [
        *("pytest -q 2>&1", "cd sub && A=1 .venv/bin/pytest", "python3 -m pytest", "uv run --with x pytest"),
        *("bash -c 'git diff HEAD'", "npm run test:unit", "for a in 1 2; do pytest; done"),
    ]
    assert not wrongly_judged(lambda command: chat.run(command, "tester"), denied, allowed, "may run only `pytest`")


@pytest.mark.parametrize(
    ("client", "denied", "allowed"),
    [
        ("claude-code", ["mcp__github__merge", "mcp__a__b"], ["mcp__web-search__find", "ToolSearch"]),
        ("codex", ["mcp__github__merge"], ["mcp__web_search__find", "update_plan", "mcp__stretto__loop_done"]),
        ("opencode", ["github_merge"], ["github_get_issue", "apply_patch", "stretto_loop_done"]),
        ("openclaw", ["github__merge"], ["github__get_issue", "sessions_spawn", "stretto__loop_done"]),
    ],
)
def test_the_tools_list_binds_only_other_servers(bench, client, denied, allowed):
    start(bench)
    chat = Chat(bench, client)
    chat.use()
    assert not wrongly_judged(
        lambda tool: chat.denial(tool, {}, **as_subagent("tester")), denied, allowed, "may not use"
    )
    assert chat.denial(denied[0], {}) is None


def test_another_roles_output_is_denied_even_as_the_first_call(bench):
    start(bench)

    def write(artifact, **fields):
        return Chat(bench).denial(
            "mcp__stretto__artifact_write", {"project_name": "p", "artifact_id": artifact}, **fields
        )

    assert not wrongly_judged(write, ["design", "design[2]"], ["prd", "nobodys"], "stretto-dev")
    assert write("design", **as_subagent("dev")) is None


def test_another_roles_output_is_denied_in_a_shell_too(chat):
    for line in ("stretto call artifact_write '{}'", "stretto call artifact_write - <<'E'\n{}\nE"):
        assert "the dev's output" in chat.run(line.format('{"artifact_id": "design"}'))
        assert chat.run(line.format('{"artifact_id": "prd"}')) is None
    assert "Use the tool" in chat.run("cat call.json | stretto call artifact_write -")


def test_strettos_data_and_the_hooks_are_protected(chat, bench):
    files = [bench.data / "p/overrides.json", bench.file("prd.md"), bench.data / ".guard/x", "~/.claude/settings.json"]
    assert not wrongly_judged(chat.write, files, [bench.file("site.html"), bench.file("site/a.css")])
    denied = [
        *(f"echo {{}} > {bench.data}/p/overrides.json", "rm -r $STRETTO_DATA_DIR", "cd ~/../data && tee a"),
        *(f"sed -i s/a/b/ {bench.file('prd.md')}", "cp a ${HOME}/../data/p/", "sqlite3 ../data/stretto.db .tables"),
    ]
    allowed = [
        f"cat {bench.file('prd.md')} > copy.md",
        f"cp {bench.file('prd.md')} .",
        f"touch {bench.file('site.js')}",
    ]
    assert not wrongly_judged(chat.run, denied, allowed, "Stretto's own data")
    assert chat.denial("exec", {"command": "touch a", "workdir": str(bench.data)})


def test_an_unmanaged_output_in_the_source_is_its_roles_to_write(bench):
    start(
        bench,
        task("a", outputs=["site"]),
        artifacts={**ARTIFACTS, "site": {"unmanaged": True, "output": "{project}/www"}},
    )
    chat = Chat(bench)
    chat.use()
    assert chat.write("www/index.html", "dev") is None
    assert chat.write("www/index.html", "tester")


def test_what_is_a_persons_alone(chat):
    denied = [
        *(f"stretto {command} p" for command in people.PERSONS_COMMANDS),
        *("env -u CLAUDECODE stretto approve prd --yes", "stretto --data-dir /x reject prd", "stretto --yes --yes"),
        *(
            "python -m stretto_cli confirm",
            "uvx --from . stretto@1 abort",
            "script -qc '.venv/bin/stretto abort' /dev/null",
        ),
        *(
            "stretto call run_decide '{}'",
            "stretto call loop_done --yes",
            "stretto start --force",
            "stretto init --yes",
        ),
        *("stretto ship --pr", "stretto confirm", "stretto config --shared workflow x", "stretto config params.a 1"),
        *("stretto config p review false", "stretto config commands.test -- true", "stretto setup --uninstall"),
        *("stretto notify set chat", "stretto notify --json remove chat", "stretto notify test"),
        *("stretto call iteration_start '{\"force\": true}'", "claude -p --continue approve", "opencode run -c 批准"),
        "python /lib/stretto_assistants/hook.py codex /data",
        *("python -m stretto_assistants.hook codex /data", "sh /data/.guard/moved.sh python codex /data"),
    ]
    allowed = [
        *("stretto", "stretto status p", "stretto review prd", "stretto approve --help", "stretto config p review"),
        *("stretto call project_status", "stretto setup --dry-run", "echo stretto approve", "stretto start approve"),
        *("stretto notify", "stretto notify list"),
    ]
    assert not wrongly_judged(chat.run, denied, allowed, "Tell the person")


def test_a_verdict_cannot_be_scheduled_as_a_prompt(chat):
    judge = lambda prompt: chat.denial("CronCreate", {"cron": "* * * * *", "prompt": prompt})  # noqa: E731
    assert not wrongly_judged(
        judge,
        ["approve", "confirm request-1", "reject: no"],
        ["Confirm that it builds", "confirm tests", "确认所有测试通过"],
    )


PAYROLL = """
from stretto_hookspecs import Operation, hookimpl

@hookimpl
def stretto_operations():
    return [
        Operation.deferred("payroll:pay", name="payroll_pay", description="Pay.", access="person"),
        Operation.deferred("payroll:list", name="payroll_list", description="List."),
    ]
"""


def test_it_knows_each_of_a_persons_operations(bench, tmp_path, monkeypatch):
    (tmp_path / "payroll.py").write_text(PAYROLL)
    (tmp_path / "payroll-1.dist-info").mkdir()
    (tmp_path / "payroll-1.dist-info" / "METADATA").write_text("Name: payroll\nVersion: 1\n")
    (tmp_path / "payroll-1.dist-info" / "entry_points.txt").write_text("[stretto]\npayroll = payroll\n")
    monkeypatch.syspath_prepend(tmp_path)
    bench.reopen()
    start(bench)
    chat = Chat(bench)
    chat.use()
    persons = [name for name, operation in bench.engine.operations.items() if operation.access == "person"]
    assert {"payroll_pay", "run_decide", "token_create"} <= set(persons)
    denied = [f"stretto call {name} '{{}}'" for name in (*persons, "artifact_approve")]
    assert not wrongly_judged(chat.run, denied, ["stretto call payroll_list"], "Tell the person")


def test_a_plugins_guard_binds_its_roles(bench):
    start(bench, hooks=HOOKS)
    chat = Chat(bench)
    chat.use()
    assert "Use uv add." in chat.write("src/uv.lock", "dev")
    assert "Use uv add." in chat.run("python -m pip install x", "dev")
    assert chat.write("tests/uv.lock", "tester") is None
    assert "Locks are generated." in chat.told("SubagentStart", **as_subagent("stretto-dev"))
    assert "Locks" not in chat.told("SessionStart")
