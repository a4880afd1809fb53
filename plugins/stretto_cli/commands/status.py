"""status: a run's tree, or the list of projects."""

from collections.abc import Iterator

from stretto_hookspecs import StrettoError, listing

from .. import spending
from ..session import Json, Session
from ..steps import command_line, is_held_gate, on_run, show_next, show_step
from ..team import server_url
from ..terminal import Advice, Part, Styled, one_line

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
_NEXT_STEPS = {
    "dispatch": Styled("has a task ready"),
    "wait": Styled("under way", "cyan"),
    "review": Styled("waits for your review", "yellow"),
    "decide": Styled("waits for you", "yellow"),
}
_CRITERION_STYLES = {"met": "green", "passed": "green", "unmet": "red", "failed": "red"}
_LISTED_FILES = 20
_FRESHNESS = {
    "current": Styled("The last passing check ran on the code as it is now.", "green"),
    "stale": Styled("The code has changed since the run's last passing check.", "yellow"),
    "unchecked": Styled("No check has passed on the code.", "yellow"),
    "unknown": Styled("The run's folder is gone or cannot be read, so its checks speak of the code as it was.", "dim"),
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
#: These get a line each.
_SENTENCES = ("waivers", "weaker")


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
    if place := _branch(status):
        terminal.say(*place)
    if status.get("request"):
        terminal.quote(one_line(status["request"], 300))
    for warning in status.get("warnings", ()):
        terminal.say(Advice(one_line(warning, 500), "yellow"))
    terminal.say()
    if status["context"]:
        for line in _tree(status["nodes"]):
            terminal.say(*line)
        terminal.say()
        if facts := [*map(artifact_row, status["artifacts"]), *_other_rows(status)]:
            terminal.table(facts)
            terminal.say()
        _show_changes(session, status)
        if sum(show(session, status) for show in (_show_checks, _show_criteria, _show_evidence, show_spending)):
            terminal.say()
    _show_open_runs(session, status)
    if "at" not in status:
        _show_queues(session, status)
        _show_unshipped(session, status)
        show_next(session, status)


def _branch(status: Json) -> list[Part]:
    if "commit" in status:  # The code is at a remote.
        commit = f" at {status['commit'][:12]}" if status["commit"] else ", which the first piece of work makes"
        return [f"Branch {status['branch']}", Styled(commit, "dim")]
    base = Styled(f", from {status['baseCommit'][:12]}" if "baseCommit" in status else "", "dim")
    if "branch" in status:
        return [f"Branch {status['branch']}", base]
    return ["On no branch", base] if base.text else []


def _show_changes(session: Session, status: Json) -> None:
    changes, terminal = status.get("changes"), session.terminal
    if not changes or not changes["total"]:
        return
    total, files = changes["total"], changes["files"][:_LISTED_FILES]
    terminal.say(f"{total} file{'s' * (total != 1)} changed, +{changes['added']} -{changes['removed']}:")
    terminal.table(
        (
            "  " + (f"{file['was']} → " if "was" in file else "") + file["path"].replace("\n", "\\n"),
            Styled(file["status"], "dim"),
            Styled(f"+{file['added']}" if file["added"] else "", "green"),
            Styled(f"-{file['removed']}" if file["removed"] else "", "red"),
        )
        for file in files
    )
    if total > len(files):
        terminal.say(f"  and {total - len(files)} more: ", Advice(on_run(session, status, "diff", "--stat"), "cyan"))
    terminal.say()


def _show_open_runs(session: Session, status: Json) -> None:
    if others := [run for run in status.get("openRuns", ()) if run["context"] != status["context"]]:
        session.terminal.table(
            (
                Styled(run["context"], "bold"),
                Styled("also open", "dim"),
                _NEXT_STEPS[run["next"]],
                one_line(run["request"], 50),
                Styled(run["dir"], "dim"),
            )
            for run in others
        )
        session.terminal.say()


def _show_unshipped(session: Session, status: Json) -> None:
    """Other completed runs, which a later one would hide."""
    states = status.get("contexts", {})
    others = {context for context, state in states.items() if state == "completed"} - {status["context"]}
    if not others or session.caller.dispatch or server_url() or "ship_list" not in session.host.operations:
        return
    # Only `ship_list` asks git.
    runs = {run["context"]: run for run in session.call("run_list")["runs"] if run["context"] in others}
    if any("change" in run and "git/shipped" not in run["afterwards"] for run in runs.values()):
        for run in filter(None, (runs.get(one["context"]) for one in session.call("ship_list")["runs"])):
            line = command_line("ship", status["project"], "--context", run["context"])
            show_step(session, f"{run['context']} is not shipped yet: {one_line(run['request'], 60)}", line, "yellow")


def _show_criteria(session: Session, status: Json) -> bool:
    """As the last check that judged them left them. False if there are none."""
    lists = (check["evidence"].get("criteria") for check in reversed(status.get("checks", ())))
    found = next((one for one in lists if one and isinstance(one, list)), [])
    criteria = [entry for entry in found if isinstance(entry, dict) and {"id", "text", "status"} <= entry.keys()]
    if criteria:
        session.terminal.say("Acceptance criteria:")
    for entry in criteria:
        state = Styled(str(entry["status"]), _CRITERION_STYLES.get(str(entry["status"]), "yellow"))
        kind = Styled(f"  {entry['kind']}" if entry.get("kind") not in (None, "", entry["status"]) else "", "dim")
        session.terminal.say(
            "  ", Styled(str(entry["id"]), "bold"), kind, "  ", state, "  ", one_line(str(entry["text"]))
        )
        if tests := entry.get("tests"):
            session.terminal.say("    ", Styled(one_line(listing(list(map(str, tests)), 10), 2000), "dim"))
    return bool(criteria)


def _show_queues(session: Session, status: Json) -> None:
    if status["status"] != "active" or session.caller.dispatch or not session.host.executor:
        return
    outlook = session.call("run_driver", context=status["context"])
    for problem in outlook["problems"]:
        session.terminal.say(Advice(one_line(problem, 500), "yellow"))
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
                texts = list(map(str, names))
                for text in texts[:10] if key in _SENTENCES else [listing(texts, 10)]:
                    session.terminal.say(f"  {label}: ", one_line(text, 2000))
    return "checks" in status


def _show_evidence(session: Session, status: Json) -> bool:
    """False if there is nothing to tell."""
    if "at" in status or not (status["verifiedTree"] or status["status"] == "completed"):
        return False
    session.terminal.say(_FRESHNESS[status.get("freshness") or _freshness_meanwhile(session, status)])
    return True


def _freshness_meanwhile(session: Session, status: Json) -> str:
    """The status of an open run leaves it out."""
    try:
        return "current" if session.call("source_hash")["tree"] == status["verifiedTree"] else "stale"
    except StrettoError:
        return "unknown"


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
            kind = Advice if is_held_gate(node) else Styled
            note = kind(one_line(node["note"], 240), "red" if node["status"] == "failed" else "yellow")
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


def artifact_row(artifact: Json) -> tuple[Part, Part, Part]:
    state = artifact.get("review", "")
    verdict = "waiting for review" if state == "pending" else state
    if "reviewedBy" in artifact:
        verdict += f" by {artifact['reviewedBy']} ({artifact['channel']})"
    progress = f"revision {artifact['revision']}" if artifact["revision"] else ""
    if "stepsDone" in artifact:
        progress = f"steps so far: {', '.join(artifact['stepsDone'])}"
    return artifact["id"], Styled(progress, "dim"), Styled(verdict, _REVIEW_STYLES.get(state, ""))


def _other_rows(status: Json) -> Iterator[tuple[Part, Part, Part]]:
    if status["openIssues"]:
        yield "issues", Styled(f"{status['openIssues']} open", "dim"), ""
