"""Tries the checks that the person has just confirmed, and shows what they reach."""

import re
from collections.abc import Iterable

from stretto_hookspecs import is_url, listing

from .session import Json, Session
from .terminal import Styled, one_line


def try_commands(session: Session, names: Iterable[str]) -> None:
    """Others, such as `setup` or a deployment, may do harm when run unasked."""
    checks = [name for name in names if re.fullmatch(r"(test|lint)(-.*)?", name)]
    if not checks or "command_try" not in session.host.operations:
        return
    status, terminal = session.call("project_status"), session.terminal
    if is_url(status["dir"]):
        return
    if status["status"] == "active" and status["nextAction"]["type"] == "wait" and not status["nextAction"]["running"]:
        # Two runs of one suite at once could fail each other, and the gate would record that.
        terminal.say("Not tried here, since the open run has checks to do.")
        return
    terminal.say(f"Trying {listing(checks)}. Ctrl-C skips this, and keeps what you confirmed.")
    result = session.call("command_try", names=checks)
    for trial in result["trials"]:
        _show(session, trial)
    if result["unreached"]:
        files = one_line(listing(result["unreached"], 20), 4000)
        terminal.say(Styled(f"No test command reaches {files}. Widen one, or add a commands.test-NAME.", "yellow"))


def _show(session: Session, trial: Json) -> None:
    terminal, counts = session.terminal, trial["counts"]
    facts = [f"{number:,} {outcome}" for outcome, number in (counts or {}).items()]
    if trial["exitCode"] is not None:
        only = " (exit code only)" if counts is None and trial["name"].startswith("test") else ""
        facts.append(f"exited with {trial['exitCode']} after {trial['seconds']:g} s{only}")
    is_clean = trial["exitCode"] == 0 and not (trial["failed"] or trial["problem"])
    terminal.say(Styled(f"{trial['name']}: ", "bold"), Styled(", ".join(facts), "green" if is_clean else "yellow"))
    if trial["failed"]:
        terminal.say("  Failing: ", one_line(", ".join(trial["failed"]), 2000))
    if trial["problem"]:
        terminal.say("  ", Styled(one_line(trial["problem"], 1000), "yellow"))
    if trial["tail"]:
        terminal.quote(trial["tail"])
