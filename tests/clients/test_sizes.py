"""Real assistants take a patch, a fix and a feature in a person's session. The scripted model does as replies say."""

import json
import re
import sys
from pathlib import Path

import pytest

from clients import claude_code, codex
from clients.claude_code import cast, use
from clients.scripted_model import Use
from packs.sizes import LIMITED, OLD, SLUG, WORK
from support import git

pytestmark = [pytest.mark.client, pytest.mark.timeout(900)]

# One size follows another in one project, so the feature must keep the fix.
AFTER_THE_FIX = {LIMITED: LIMITED.replace('title.lower().replace(" ", "-")', '"-".join(title.lower().split())')}


class ClaudeCode:
    prefix, scripted = "mcp__stretto__", staticmethod(claude_code.scripted)

    def __init__(self, desk):
        self.desk, self.session = desk, None

    def say(self, prompt, *flags):
        resume = [f"--resume={self.session}"] if self.session else []
        self.session = claude_code.say(self.desk, prompt, "--permission-mode=acceptEdits", *resume, *flags)

    def write(self, path, text):
        if path.exists():
            yield from use("Read", file_path=str(path))
        return (yield from use("Write", file_path=str(path), content=text))

    def delegate(self, role, words):
        subagent = {"subagent_type": f"stretto-{role}", "run_in_background": False}
        yield from use("Agent", description=role, prompt=words, **subagent)


class Codex:
    prefix = "mcp__stretto."

    def __init__(self, desk):
        self.desk, self.resume = desk, ()

    def scripted(self, desk, script):
        return codex.scripted(desk, script, codex.DIRECT)

    def say(self, prompt):
        codex.chat(self.desk, prompt, *self.resume)
        self.resume = ("resume", "--last")

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        seen = yield Use("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")
        return seen.results[-1]

    def delegate(self, role, words):
        subagent = {"agent_type": f"stretto-{role}", "message": words}
        assert "must not have seen" in (yield from use("multi_agent_v1.spawn_agent", **subagent, fork_context=True))
        id = json.loads((yield from use("multi_agent_v1.spawn_agent", **subagent)))["agent_id"]
        assert "completed" in (yield from use("multi_agent_v1.wait_agent", targets=[id], timeout_ms=600_000))


class Agent:
    def __init__(self, client):
        self.client, self.folder = client, client.desk.source
        #: What the main thread last told a subagent to call role_dispatch with.
        self.handed = None

    def attempt(self, operation, **arguments):
        return use(self.client.prefix + operation, **{"project_name": "p", **arguments})

    def call(self, operation, **arguments):
        result = yield from self.attempt(operation, **arguments)
        assert '"nextAction"' in result and '"error":' not in result, result
        return json.JSONDecoder().raw_decode(result[result.index("{") :])[0]

    def do(self, size, task, **more):
        files, outputs = WORK[size][1][task["nodeId"]]
        for name, text in files.items():
            result = yield from self.client.write(self.folder / name, text := AFTER_THE_FIX.get(text, text))
            assert (self.folder / name).is_file() and (self.folder / name).read_text() == text, result
        report = {"dispatch_id": task["dispatchId"], "status": "completed", "outputs": outputs}
        return (yield from self.call("dispatch_report", **report, **more))

    def take(self, size, *, meanwhile=()):
        start, arguments = WORK[size][0]
        reply = yield from self.call(start, next=True, **arguments)
        self.folder = Path(reply.get("dir", self.folder))
        while (action := reply["nextAction"])["type"] != "completed":
            assert action["type"] in ("dispatch", "wait", "review"), action
            if "prompt" in (task := reply.get("dispatch", {})):
                yield from meanwhile
                reply = yield from self.do(size, task, next=True)
                continue
            if task:
                self.handed = json.loads(words := re.search("{.*}", action["instructions"])[0])
                assert "must not have seen" in (yield from self.attempt("role_dispatch", **self.handed))
                yield from self.client.delegate(task["role"], f"Call role_dispatch with {words}.")
            for review in action["reviews"]:
                told = (yield f"Do you approve the {review['artifactId']}?").text
                assert f'the person approved revision 1 of "{review["artifactId"]}"' in told
            reply = yield from self.call("project_status", next=True)
            assert "dispatch" in reply or not reply["nextAction"]["running"], "A subagent left its task open."

    def take_all(self):
        for size in WORK:
            yield from self.take(size)

    def fresh(self, role):
        task = yield from self.call("role_dispatch", **self.handed)
        assert f"The {role} may not write" in (yield from self.client.write(self.folder / "slugs.py", ""))
        yield from self.do("dev", task)


@pytest.fixture
def project(desk):
    for name, text in {"slugs.py": SLUG, "test_slugs.py": OLD, "README.md": "Makes slgus.\n"}.items():
        (desk.source / name).write_text(text)
    git(desk.source, "add", "--all")
    git(desk.source, "commit", "--message", "Begin")
    made = desk.call("project_init", project_dir=str(desk.source), test_command=[sys.executable, "-Bm", "unittest"])
    desk.person("request_confirm", request_id=made["proposals"][0]["requestId"])
    return desk


def endings(desk):
    return [(event["context"], event["data"]["status"]) for event in desk.events("run.ended")]


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_patch_a_fix_and_a_feature(project, client):
    assistant = {"claude-code": ClaudeCode, "codex": Codex}[client](project)
    agent = Agent(assistant)
    parts = {
        "Do these with Stretto": agent.take_all(),
        **{f"as the role `{role}`": agent.fresh(role) for role in ("tester", "reviewer")},
    }
    with assistant.scripted(project, cast(parts)):
        project.stretto("setup", "--agent", client, "--yes")
        assistant.say("Do these with Stretto: a typo, a bug and a feature.")
        for artifact in ("prd", "code"):
            assert [review["artifactId"] for review in project.next()["reviews"]] == [artifact]
            assistant.say("approve")
    assert endings(project) == [(run, "completed") for run in ("patch-1", "iter-1", "iter-2")]


@pytest.mark.client("claude-code")
def test_claude_code_does_a_run_inside_its_own_worktree(project):
    assistant = ClaudeCode(project)
    agent, tree = Agent(assistant), project.source / ".claude/worktrees/mine"

    def stray():
        assert f"{tree}/test_a.py instead" in (yield from use("Bash", command=f"touch '{project.source}/test_a.py'"))
        isolated = {"description": "Help", "prompt": "Help.", "isolation": "worktree"}
        assert "without `isolation`" in (yield from use("Agent", **isolated))

    project.stretto("setup", "--agent", "claude-code", "--yes")
    with assistant.scripted(project, cast({"Fix it with Stretto": agent.take("fix", meanwhile=stray())})):
        assistant.say("Fix it with Stretto.", "--worktree=mine")
    assert endings(project) == [("iter-1", "completed")]
    assert agent.folder == tree and "split()" in (tree / "slugs.py").read_text()
    assert git(project.source, "status", "--porcelain", "--", ".", ":!.claude") == ""
