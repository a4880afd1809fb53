"""doctor: run every check."""

from dataclasses import asdict

from stretto_hookspecs import Caller, Check, Finding, StrettoError

from .. import exits
from ..session import Session
from ..team import server_url
from ..terminal import Advice, Styled, one_line

_MARKS = {"ok": Styled("✓", "green"), "warning": Styled("!", "yellow"), "error": Styled("✗", "red")}


def doctor(session: Session) -> int:
    session.take_words()
    findings = _server(session) if server_url() else _this_machine(session)
    is_well = all(finding.status != "error" for finding in findings)
    if session.args.json:
        session.terminal.json({"ok": is_well, "findings": [asdict(finding) for finding in findings]})
    else:
        session.terminal.table(
            (_MARKS[finding.status], Styled(finding.subject, "bold"), Advice(one_line(finding.message, 2000)))
            for finding in findings
        )
    return exits.OK if is_well else exits.FAILED


def _this_machine(session: Session) -> list[Finding]:
    findings = [*_store(session), *_plugins(session)]
    for name, check in session.host.checks.items():
        findings += _run(session, name, check)
    return findings


def _server(session: Session) -> list[Finding]:
    """Plugins' checks look at the machine that has the engine, so they are for the server's operator."""
    try:
        info = session.host.call("team_info", caller=Caller.os_user("terminal"))
    except StrettoError as error:
        return [Finding(subject="server", status="error", message=error.message)]
    who = " ".join(filter(None, (info["kind"], info["name"])))
    reach = "all projects" if info["projects"] in (None, ["*"]) else ", ".join(info["projects"])
    takes = f"{server_url()} takes this shell for the {who}, on {reach}."
    executor = (
        Finding(subject="executor", status="ok", message=f"Work is queued on {info['executor']}.")
        if info["executor"]
        else Finding(subject="executor", status="warning", message="There is none, so `stretto run` cannot work.")
    )
    return [Finding(subject="server", status="ok", message=takes), executor, *_plugins(session)]


def _store(session: Session) -> list[Finding]:
    try:
        verified = [Finding(**finding) for finding in session.call("data_verify")["findings"]]
        count = len(session.folders())
    except StrettoError as error:
        return [Finding(subject="store", status="error", message=error.message)]
    projects = f"{count} project{'' if count == 1 else 's'}"
    opens = Finding(subject="store", status="ok", message=f"It opens, with {projects}, in {session.host.data_dir}.")
    return [opens, *verified]


def _plugins(session: Session) -> list[Finding]:
    try:
        plugins = session.call("plugin_list")["plugins"]
    except StrettoError as error:  # A veto plugin that cannot load refuses every call.
        return [Finding(subject="plugins", status="error", message=error.message)]
    failures = [
        Finding(subject="plugins", status="error", message=f"{plugin['name']} was not loaded: {plugin['error']}")
        for plugin in plugins
        if plugin["status"] == "failed"
    ]
    loaded = sum(plugin["status"] == "loaded" for plugin in plugins)
    return failures or [Finding(subject="plugins", status="ok", message=f"{loaded} loaded, and none failed to load.")]


def _run(session: Session, name: str, check: Check) -> list[Finding]:
    try:
        findings = list(check.run(session.host))
        if not all(isinstance(finding, Finding) and finding.status in _MARKS for finding in findings):
            raise TypeError("it must return Findings, each ok, warning or error")
    except (Exception, SystemExit) as error:
        return [Finding(subject=name, status="error", message=f"The check crashed: {type(error).__name__}: {error}")]
    return findings
