"""Plays an assistant's hooks against the guard."""

import json
import subprocess

from stretto_assistants.guard.main import respond
from stretto_assistants.guard.session import Session
from stretto_assistants.wiring import guard_command
from support import approved, gate, goto, seq, task

ROLES = {
    "lead": "---\nwrites: []\n---\nYou lead.",
    "dev": "---\nwrites: [src/**, '!src/vendor/**']\nshell: {deny: [git push, 'rm -rf', '* publish']}\n---\nYou code.",
    "tester": "---\nwrites: [tests/**]\nshell: {allow: [pytest, git diff, 'npm run test*']}\n"
    "tools: [web-search.*, github.get_*]\n---\nYou test.",
}
FLOW = seq(
    task("plan", role="lead", outputs=["prd"]),
    gate(approved("prd"), otherwise=goto("plan", 3)),
    task("build", outputs=["design", "site"]),
    task("check", role="tester"),
)
ARTIFACTS = {"prd": {"format": "md", "review": True}, "design": {"format": "md"}, "site": {"unmanaged": True}}
PREFIXES = {"claude-code": "mcp__stretto__", "codex": "mcp__stretto__", "opencode": "stretto_", "openclaw": "stretto__"}


def start(bench, root=FLOW, **keys):
    return bench.start(root, **{"roles": ROLES, "artifacts": ARTIFACTS, "coordinator": "lead", **keys})


def as_subagent(kind):
    return {"agent_id": "a1", "agent_type": kind}


class Chat:
    """One session. Its events go to the real hook process if `real`, and else to the same code in this one."""

    def __init__(self, bench, client="claude-code", id="s1", worker=None, real=False):
        self.bench, self.client, self.id, self.worker, self.real = bench, client, id, worker, real

    def send(self, name, **fields):
        event = {"hook_event_name": name, "session_id": self.id, "cwd": str(self.bench.source), **fields}
        if self.real:
            command = guard_command(self.client, self.bench.data, self.worker)
            done = subprocess.run(command, input=json.dumps(event).encode(), capture_output=True, check=True)
            assert not done.stderr
            return json.loads(done.stdout) if done.stdout else None
        bound = (self.worker.project, self.worker.dispatch) if self.worker else ()
        session = Session(self.client, str(self.bench.data), bound, event)
        # Opening an engine for each of hundreds of cases would be slow.
        session.__class__ = type("Sharing", (Session,), {"engine": self.bench.engine})
        return respond(session)

    def told(self, name, **fields):
        answer = self.send(name, **fields)
        return answer and answer["hookSpecificOutput"]["additionalContext"]

    def say(self, prompt, **fields):
        return self.told("UserPromptSubmit", prompt=prompt, **fields)

    def denial(self, tool, arguments, **fields):
        if not (answer := self.send("PreToolUse", tool_name=tool, tool_input=arguments, **fields)):
            return None
        assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
        reason = answer["hookSpecificOutput"]["permissionDecisionReason"]
        assert "--yes" not in reason
        return reason

    def write(self, path, role=None):
        return self.denial("Write", {"file_path": str(path), "content": "x"}, **(as_subagent(role) if role else {}))

    def run(self, command, role=None):
        return self.denial("Bash", {"command": command}, **(as_subagent(role) if role else {}))

    def use(self, operation="project_status", shape=json.dumps, fields=None, **arguments):
        """Call a tool of Stretto's, with the hooks before and after it."""
        tool, arguments, fields = PREFIXES[self.client] + operation, {"project_name": "p", **arguments}, fields or {}
        assert self.denial(tool, arguments, **fields) is None
        result = self.bench.engine.call(operation, arguments)
        after = self.send("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=shape(result), **fields)
        assert after is None
        return result
