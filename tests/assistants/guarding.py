"""Plays an assistant's hooks against the guard."""

import json
import subprocess

from stretto import Caller
from stretto_assistants.guard.main import respond
from stretto_assistants.guard.session import Session
from stretto_assistants.wiring import guard_command
from stretto_mcp.replies import reply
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


def as_subagent(kind, id="a1"):
    return {"agent_id": id, "agent_type": kind}


def as_text(result):
    """What a client that drops the structure gives its hook."""
    return {"content": [{"type": "text", "text": reply(result).content[0].text}]}


class Chat:
    """One session. Its events go to the real hook process if `real`, and else to the same code in this one."""

    def __init__(self, bench, client="claude-code", id="s1", worker=None, real=False, cwd=None):
        self.bench, self.client, self.id, self.worker, self.real = bench, client, id, worker, real
        #: The session's folder may change. Its server's does not.
        self.cwd = self.server_folder = str(cwd or bench.source)

    def send(self, name, **fields):
        event = {"hook_event_name": name, "session_id": self.id, "cwd": str(self.cwd), **fields}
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
        answer = self.send("PreToolUse", tool_name=tool, tool_input=arguments, **fields)
        if not answer or "updatedInput" in answer["hookSpecificOutput"]:
            return None
        assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
        reason = answer["hookSpecificOutput"]["permissionDecisionReason"]
        assert "--yes" not in reason
        return reason

    def write(self, path, role=None):
        return self.denial("Write", {"file_path": str(path), "content": "x"}, **(as_subagent(role) if role else {}))

    def run(self, command, role=None):
        return self.denial("Bash", {"command": command}, **(as_subagent(role) if role else {}))

    def refused(self, operation, fields=None, **arguments):
        return self.denial(PREFIXES[self.client] + operation, {"project_name": "p", **arguments}, **fields or {})

    def use(self, operation="project_status", shape=json.dumps, fields=None, **arguments):
        """Call a tool of Stretto's, with the hooks before and after it. `note` is what the second one said."""
        tool, arguments, fields = PREFIXES[self.client] + operation, {"project_name": "p", **arguments}, fields or {}
        if answer := self.send("PreToolUse", tool_name=tool, tool_input=arguments, **fields):
            arguments = answer["hookSpecificOutput"]["updatedInput"]
        result = self.bench.engine.call(operation, arguments, caller=Caller(folder=self.server_folder))
        self.note = self.told(
            "PostToolUse", tool_name=tool, tool_input=arguments, tool_response=shape(result), **fields
        )
        return result

    def finish(self, task, **arguments):
        return self.use("dispatch_report", dispatch_id=task["dispatchId"], status="completed", **arguments)
