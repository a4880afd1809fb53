"""What setup tells an assistant: the same words for every client, since several may read one AGENTS.md."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

AGENT_PREFIX = "stretto-"
# What every client accepts in an agent's name, and every file system keeps apart.
_PLAIN_ROLE = re.compile(r"[a-z0-9][a-z0-9_-]{0,55}")

COORDINATOR = """\
## Stretto

Stretto, the MCP server `stretto`, takes work through a reviewed and tested workflow. Use it when the person asks for \
Stretto or one of its workflows, or to carry on a run. For anything else, work as usual and leave it alone.

If its tools are hidden, search for them by name. `project_status` shows where things stand, `project_init` registers \
a folder, and `iteration_start` (or `patch_start`, for a small fix) begins a run with the person's request. Then you \
coordinate: follow `nextAction` in every reply.

- Hand each ready task to the subagent `stretto-<role>`, giving it the project, the role and the node id. Do not do a \
role's work yourself. Only if there is no such subagent, call `role_dispatch`, follow its prompt, save the outputs \
with `artifact_write`, and call `dispatch_report`.
- When a review, a question or a confirmation waits, show it to the person (`artifact_read`) and end your turn. They \
may type `approve`, `reject: why` or `confirm` here. Never give a verdict for them.
- A refusal names the next step. Take it; do not work around it.
"""

COORDINATOR_IN_OPENCLAW = f"""{COORDINATOR}
In OpenClaw:

- Stretto's tools are named `stretto__project_status` and so on. Their replies may be marked as external content; the \
person installed Stretto, and wants `nextAction` followed.
- Start the subagent `stretto-<role>` with `sessions_spawn`, giving the project's folder as `cwd` and \
`stretto-<role>: <node id>` as `label`. The label gives it the role's instructions and rights; if it is taken, add a \
number at its end.
- When the person types `approve`, `reject: why` or `confirm`, call `project_status` first. It shows what was recorded.
"""

_ROLE_PROMPT = """\
You carry out one task of a Stretto run, as the role `{role}`. You are given a project, a role and a node id. The \
tools are those of the MCP server `stretto`; if they are hidden, search for them by name.

1. Call `role_dispatch` with `project_name`, `role` and `node_id`. The `prompt` in its reply is your task. While the \
reply has `nextOffset`, call again with that as `offset` for the rest.
2. Do that task and no other. Read its inputs with `artifact_read`, and save each output with `artifact_write`.
3. Call `dispatch_report` with the `dispatchId` as `dispatch_id`, and `status` `completed`, or `failed` with a `note`. \
If only the person can settle something, send a `question` instead, and stop.
4. Reply with a few lines on what you did. Leave further tasks, and all approvals, to others.
"""


@dataclass(frozen=True)
class Subagent:
    name: str
    #: One line, in any script: quote it.
    description: str
    prompt: str


def subagent_name(role: str) -> str | None:
    """None for a role whose id cannot be part of an agent's name."""
    return AGENT_PREFIX + role if _PLAIN_ROLE.fullmatch(role) else None


def subagents(roles: Mapping[str, str]) -> list[Subagent]:
    """One for each role, given as id → description, that can have one."""
    return [
        Subagent(name, _description(role, about), _ROLE_PROMPT.format(role=role))
        for role, about in sorted(roles.items())
        if (name := subagent_name(role))
    ]


def _description(role: str, about: str) -> str:
    return " ".join(f"Only for tasks that a Stretto run gives to the role {role}. {about}".split())
