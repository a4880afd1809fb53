"""status: a run's tree, or the list of projects."""

from collections.abc import Iterator

from stretto_hookspecs import listing

from .. import spending
from ..session import Json, Session
from ..steps import command_line, show_next, show_step
from ..terminal import Part, Styled, one_line

_MARKS = {
    "pending": Styled("○", "dim"),
    "active": Styled("●", "cyan"),
    "completed": Styled("✓", "green"),
    "failed": Styled("✗", "red"),
    "cancelled": Styled("⊘", "dim"),
    "skipped": Styled("-", "dim"),
}
_REVIEW_STYLES = {"pending": "yellow", "approved": "green", "rejected": "red"}
_RESULTS = {
    "met": Styled("met", "green"),
    "accepted": Styled("accepted by the person", "green"),
    "unmet": Styled("not met", "red"),
    "declined": Styled("declined by the person", "red"),
    "ask": Styled("waits for the person", "yellow"),
    "expired": Styled("out of date", "dim"),
}
_TEST_LISTS = {
    "red": "Red",
    "redToGreen": "From red to green",
    "alreadyFailing": "Already failing",
    "flaky": "Flaky",
    "lost": "No longer run",
    "waivers": "Waived",
    "weaker": "Weaker evidence",
}


def status(session: Session) -> None:
    if session.args.words or session.context or session.args.at is not None or session.project_here():
        session.take_project()
    result = session.call("project_status", at=session.args.at)
    if session.args.json:
        session.terminal.json(result)
    elif session.project:
        _show_project(session, result)
    elif result["projects"]:
        session.terminal.table(
            (Styled(entry["project"], "bold"), entry["context"] or "", _state(entry), entry["workflow"], entry["dir"])
            for entry in result["projects"]
        )
    else:
        show_step(session, "There are no projects yet. To register this folder:", "stretto init")


def _state(run: Json) -> Styled:
    if run.get("paused"):
        return Styled("paused", "yellow")
    state = run["status"] or "not started"
    return Styled(state, _MARKS[state].style if state in _MARKS else "yellow")


def _show_project(session: Session, status: Json) -> None:
    terminal = session.terminal
    when = f"at event {status['at']}" if "at" in status else None
    title = " ".join(filter(None, (status["project"], status["context"], when)))
    terminal.say(
        Styled(title, "bold"), "  ", _state(status), Styled(f"  {status['workflow']} · {status['dir']}", "dim")
    )
    if "branch" in status:
        commit = f" at {status['commit'][:12]}" if status["commit"] else ", which the first piece of work makes"
        terminal.say(f"Branch {status['branch']}", Styled(commit, "dim"))
    if status.get("request"):
        terminal.quote(one_line(status["request"], 300))
    for warning in status.get("warnings", ()):
        terminal.say(Styled(one_line(warning, 500), "yellow"))
    terminal.say()
    if status["context"]:
        for line in _tree(status["nodes"]):
            terminal.say(*line)
        terminal.say()
        if facts := [*map(_artifact_row, status["artifacts"]), *_other_rows(status)]:
            terminal.table(facts)
            terminal.say()
        if _show_checks(session, status) | _show_evidence(session, status) | show_spending(session, status):
            terminal.say()
    if "at" not in status:
        _show_queues(session, status)
        show_next(session, status)


def _show_queues(session: Session, status: Json) -> None:
    if status["status"] != "active" or session.caller.dispatch or not session.host.executor:
        return
    outlook = session.call("run_driver", context=status["context"])
    for problem in outlook["problems"]:
        session.terminal.say(Styled(one_line(problem, 500), "yellow"))
    for queue, count in outlook["waiting"].items():
        summary = f"Waiting for a worker of the queue {queue}: {count}. If none is running, start one on its machine:"
        show_step(session, summary, command_line("worker", "--queue", queue), "yellow")


def _show_checks(session: Session, status: Json) -> bool:
    """False if there is nothing to tell."""
    for check in status.get("checks", ()):
        result = _RESULTS.get(check["status"], Styled(check["status"], "yellow"))
        session.terminal.say(Styled(check["nodeId"], "bold"), "  ", result, "  ", one_line(check["summary"], 500))
        for key, label in _TEST_LISTS.items():
            if (names := check["evidence"].get(key)) and isinstance(names, list):
                session.terminal.say(f"  {label}: ", one_line(listing(list(map(str, names)), 10), 2000))
    return "checks" in status


def _show_evidence(session: Session, status: Json) -> bool:
    """False if there is nothing to tell."""
    if "at" in status or not (status["verifiedTree"] or status["status"] == "completed"):
        return False
    if not status["verifiedTree"]:
        session.terminal.say(Styled("No check has passed on the code.", "yellow"))
    elif session.call("source_hash")["tree"] == status["verifiedTree"]:
        session.terminal.say(Styled("The last passing check ran on the code as it is now.", "green"))
    else:
        session.terminal.say(Styled("The code has changed since the last passing check.", "yellow"))
    return True


def show_spending(session: Session, status: Json) -> bool:
    """False if there is nothing to tell."""
    if spent := spending.of_run(status):
        session.terminal.say(f"Agents in {status['context']}: {spent}.")
    if warning := spending.blind_spot(status):
        session.terminal.say(Styled(warning, "yellow"))
    return bool(spent)


def _tree(nodes: list[Json]) -> Iterator[list[Part]]:
    rails: list[str] = []
    for node, is_last in zip(nodes, _lasts(nodes), strict=True):
        depth = node["depth"]
        del rails[depth:]
        stem = "".join(rails) + (("└─ " if is_last else "├─ ") if depth else "")
        rails.append(("   " if is_last else "│  ") if depth else "")
        mark = Styled("!", "yellow") if node.get("blocked") or node.get("needsDecision") else _MARKS[node["status"]]
        name = Styled(node["id"], {"active": "bold", "completed": "", "failed": ""}.get(node["status"], "dim"))
        yield [Styled(stem, "dim"), mark, " ", name, *(part for fact in _facts(node) for part in ("  ", fact))]
        if "note" in node:
            note = Styled(one_line(node["note"], 240), "red" if node["status"] == "failed" else "yellow")
            yield [Styled("".join(rails), "dim"), "  ", note]


def _lasts(nodes: list[Json]) -> list[bool]:
    """Whether each node is the last of its siblings."""
    lasts: list[bool] = []
    depths_to_come: list[int] = []
    for node in reversed(nodes):
        depths_to_come = [depth for depth in depths_to_come if depth <= node["depth"]]
        lasts.append(node["depth"] not in depths_to_come)
        if lasts[-1]:
            depths_to_come.append(node["depth"])
    return lasts[::-1]


def _facts(node: Json) -> Iterator[Styled]:
    yield Styled(node.get("role") or node.get("action") or node["type"], "dim")
    if node.get("floating"):
        yield Styled("on escalation", "dim")
    if "round" in node and node["status"] not in ("pending", "skipped"):
        yield Styled(f"round {node['round'] + 1} of {node['maxIterations']}")
    if "branch" in node:
        yield Styled("passed", "green") if node["branch"] == "pass" else Styled("not passed", "red")
    if "retryCount" in node:
        yield Styled(f"retry {node['retryCount']}", "yellow")
    if "dispatchId" in node:
        yield Styled(node["dispatchId"], "cyan")
    if node.get("blocked"):
        yield Styled("out of retries", "yellow")
    if basis := node.get("basis"):
        yield Styled(basis, {"verified": "green", "approved": "green", "reported": "dim"}.get(basis, "yellow"))


def _artifact_row(artifact: Json) -> tuple[Part, Part, Part]:
    state = artifact.get("review", "")
    verdict = "waiting for review" if state == "pending" else state
    if "reviewedBy" in artifact:
        verdict += f" by {artifact['reviewedBy']} ({artifact['channel']})"
    progress = f"revision {artifact['revision']}"
    if "stepsDone" in artifact:
        progress = f"steps so far: {', '.join(artifact['stepsDone'])}"
    return artifact["id"], Styled(progress, "dim"), Styled(verdict, _REVIEW_STYLES.get(state, ""))


def _other_rows(status: Json) -> Iterator[tuple[Part, Part, Part]]:
    for context, state in status["contexts"].items():
        if state == "active" and context != status["context"]:
            yield context, Styled("also open", "dim"), ""
    if status["openIssues"]:
        yield "issues", Styled(f"{status['openIssues']} open", "dim"), ""
