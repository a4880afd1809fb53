"""The event log in words."""

from collections.abc import Iterator
from datetime import datetime

from . import spending
from .session import Json, Session
from .terminal import Styled, one_line

_PAGE = 10_000


class EventReader:
    """Gives each of the session's events once, in order."""

    def __init__(self, session: Session, after: int = 0) -> None:
        self._session = session
        self._after = after

    def __iter__(self) -> Iterator[Json]:
        while True:
            page = self._session.call("event_list", after=self._after, limit=_PAGE)
            self._after = page["after"]
            yield from page["events"]
            if self._after >= page["head"]:
                return


def local_time(event: Json, format: str) -> Styled:
    return Styled(datetime.fromisoformat(event["at"]).astimezone().strftime(format), "dim")


def milestone(event: Json) -> Styled | None:
    """A sentence for an event that someone watching the run would want to hear of."""
    data = event["data"]
    node = data.get("node")
    match event["type"]:
        case "run.started":
            return _line(f"{event['context']} started, with the workflow {data['workflow']}", "bold", data["request"])
        case "run.ended":
            style = "green" if data["status"] == "completed" else "red"
            return _line(f"{event['context']} {data['status']}", style)
        case "run.paused" | "run.resumed" | "run.retried":
            return _line(f"{event['context']} {event['type'].removeprefix('run.')}", "yellow")
        case "run.decided":
            return _line(f"decided to {data['choice']} {node or event['context']}", "yellow", data["comment"])
        case "run.rewound":
            return _line(f"{event['context']} rewound to {node}", "yellow", data["comment"])
        case "run.parked":
            return _line(f"{event['context']} is parked", "yellow", data["reason"])
        case "content.erased":
            return _line("content erased", "yellow", ", ".join(f"event {seq}" for seq, _ in data["events"]))
        case "run.imported":
            return _line(f"{event['context']} imported", "yellow")
        case "tools/called":
            return _line(f"{data['tool']} called", "dim", data.get("error"))
        case "agent/waiting":
            return _line(f"{data['dispatch']} waits for its model", "yellow", data["text"])
        case "run.budget_set":
            return _line(f"{event['context']} has a budget of {spending.dollars(data['budget'])}")
        case "agent.started":
            model = f" with {data['model']}" if data["model"] else ""
            return _line(f"{data['agent']}{model} launched for {data['dispatch']}", "dim")
        case "agent.ended":
            return _agent_ended(data)
        case "worktree.conflicted":
            files = one_line(", ".join(data["files"]))
            return _line(f"back to {node}, whose changes conflict with work that came back first, in {files}", "yellow")
        case "worktree.merged" if data.get("setAside"):
            files = one_line(", ".join(data["setAside"]), 2000)
            return _line(f"{node} merged, and these ignored files of its were set aside: {files}", "yellow")
        case "worktree.merged":
            return _line(f"{node} merged into the working folder")
        case "dispatch.opened":
            return _line(f"{node} given to {data['role']}", "cyan")
        case "effect.requested" if data["kind"] == "setup":
            return _line("setting up the run's folder", "cyan")
        case "effect.requested" if data["kind"] == "baseline":
            return _line("seeing how the checks do before any change", "cyan")
        case "effect.requested" if data["provider"] == "code_approved":
            return _line(f"{node} looks at the change", "cyan")
        case "effect.requested" if data["kind"] != "survey":
            return _line(f"{node} runs {_work(data)}", "cyan")
        case "effect.finished" if data.get("message"):
            return _line(node, "dim", data["message"])
        case "node.completed":
            return _line(f"{node} completed", "green")
        case "node.failed":
            return _line(f"{node} failed", "red", data["error"])
        case "node.blocked":
            return _line(f"{node} is out of retries", "yellow", data["why"])
        case "node.held" if data["stuck"]:
            return _line(f"{node} is held", "yellow", data["reason"])
        case "node.reset" if data.get("retries"):
            return _line(f"back to {node}, retry {data['retries']}", "yellow")
        case "gate.judged":
            return (
                _line(f"{node} passed", "green")
                if data["passed"]
                else _line(f"{node} did not pass", "red", data["why"])
            )
        case "loop.repeated":
            return _line(f"{node} begins round {data['round'] + 1}", "yellow")
        case "artifact.written":
            return _line(
                f"{data['artifact']} {'amended' if data['amendment'] else 'written'}, revision {data['revision']}"
            )
        case "artifact.judged":
            style = "green" if data["verdict"] == "approved" else "red"
            return _line(f"{data['artifact']} {data['verdict']}, revision {data['revision']}", style, data["comment"])
        case "request.opened":
            return _line(f"{data['request']} opened", "yellow", data["summary"])
        case "request.closed":
            return _line(f"{data['request']} {data['status']}", "", data.get("reply"))
    return None


def bookkeeping(event: Json) -> Styled:
    """Any event, by its type and its plain facts."""
    facts = (
        f"{key}={one_line(str(value), 80)}"
        for key, value in event["data"].items()
        if isinstance(value, str | int | float) and value != "" and key not in ("log", "tail", "tree", "sha256")
    )
    return Styled(" ".join([event["type"], *facts]), "dim")


def _line(text: str, style: str = "", detail: str | None = None) -> Styled:
    return Styled(f"{text}: {one_line(detail)}" if detail else text, style)


def _agent_ended(data: Json) -> Styled:
    used = spending.describe(*map(data["usage"].get, ("input_tokens", "output_tokens", "cost_usd")))
    if data["status"] == "blocked":
        return _line(f"{data['agent']} could not go on with {data['dispatch']} ({used})", "yellow", data["message"])
    ending = "was stopped" if data["status"] == "cancelled" else "ended"
    said = f"{data['agent']} {ending} for {data['dispatch']} ({used})"
    if data.get("unguarded"):
        return _line(f"{said}, unguarded: nothing held its tool calls to its role", "yellow")
    return _line(said, "dim")


def _work(effect: Json) -> str:
    params = effect["params"]
    if effect["provider"] != "command":
        return str(effect["provider"])
    return f"the {params['name']} command" if "name" in params else one_line(" ".join(map(str, params["run"])), 80)
