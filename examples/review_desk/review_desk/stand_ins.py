"""Stand-ins for agents. A real host would give `task.prompt` to a model here."""

from stretto import Task


def writer(task: Task) -> str:
    # A rejected text cannot be handed in again, so each draft builds on the last.
    if task.feedback:
        return "\n\n".join([task.read("draft"), *(f"Revised after: {remark}" for remark in task.feedback)])
    return f"We are pleased to announce: {task.request}"


def editor(task: Task) -> str:
    return task.read("draft").splitlines()[0]


ROLES = {"writer": writer, "editor": editor}
