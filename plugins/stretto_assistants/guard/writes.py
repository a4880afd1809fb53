"""Which files a session may change."""

from __future__ import annotations

import os
import re
import sys

from .checkouts import twin_in
from .session import ROLE_PREFIX, can_have_subagent, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json
    from .session import Session

#: How the paths end of the files from which assistants load the guard.
_HOOK_SETTINGS = (
    "/.claude/settings.json",
    "/.claude/settings.local.json",
    "/.codex/hooks.json",
    "/.codex/config.toml",
    "opencode/plugins/stretto.js",
    "/.openclaw/openclaw.json",
)


def objection_to_write(session: Session, path: str, cwd: str) -> str | None:
    return next(filter(None, (_objection(session, file, by_role=True) for file in _meanings(path, cwd))), None)


def objection_to_shell_write(session: Session, path: str, cwd: str) -> str | None:
    """The source is left to the engine's comparison: an agent needs its shell to build, and to undo a stray change."""
    return next(filter(None, (_objection(session, file, by_role=False) for file in _meanings(path, cwd))), None)


def _objection(session: Session, file: str, by_role: bool) -> str | None:
    """A file is judged by the run in whose folder it lies."""
    usual, focus = session.policy, session.focus
    run = _run_holding(session, file) or usual
    if run is not usual and session.dispatch and not session.task_in(run) and (reason := _astray(session, file)):
        return reason
    session.focus = name_of(run)
    try:
        if _is_living(session, file):
            return None
        reason = _protected(session, file) or _astray(session, file)
        return reason or (_outside_role(session, file) if by_role else None)
    finally:
        session.focus = focus


def _run_holding(session: Session, file: str) -> Json | None:
    """One folder may hold another, and the nearer one decides."""
    runs = [session.policy, *session.runs] if len(session.runs) > 1 else []
    paths = [(path, run) for run in runs if (path := _below(run["dir"], file)) is not None]
    return min(paths, key=lambda pair: len(pair[0]))[1] if paths else None


def _astray(session: Session, file: str) -> str | None:
    """Whether it lies in another copy of the repository than the one that the checks will see."""
    twins = [twin_in(folder, file) for folder in _folders(session)]
    if session.worker and not twins[0] and _in_source(session, file) is None and _below(session.data_dir, file) is None:
        # A task's folder need not be git's.
        path = _below(session.policy["dir"], file)
        twins = [path and os.path.join(_folders(session)[0], path)]
    if not (all(twins) and session.concerns(session.policy)) or _is_unmanaged(session, file):
        return None
    if session.worker:
        return f"This task has a folder of its own. Write {twins[0]} instead."
    return (
        f"{session.policy['context']} works in {session.policy['dir']}, and would not see this. Write {twins[0]} "
        "instead. Work that is no part of it belongs in another run or session."
    )


def paths_in_source(session: Session, path: str, cwd: str) -> list[str | None]:
    """For each file that the path could mean, its place in the session's folder; None if it is elsewhere."""
    return [_in_source(session, file) for file in _meanings(path, cwd)]


def role_to_ask(session: Session, roles: list[str]) -> str:
    """How to get done what only these roles may do."""
    if session.worker or session.role != session.policy["coordinator"]:
        return "Keep to your own task, and say in dispatch_report what else is needed."
    if not roles:
        return "No role of this run may. Tell the person what is needed."
    subagents = " or ".join(ROLE_PREFIX + role for role in roles if can_have_subagent(role))
    how = f"hand it to a subagent ({subagents}, if you have it)" if subagents else "hand it to a subagent"
    if not all(session.policy["roles"][role]["fresh"] for role in roles):
        how = f"take it up with role_dispatch, or {how}"
    return (
        f"Call project_status and, when a task of the {' or '.join(roles)} is ready, {how}. "
        "Work that is no part of this run belongs in another session."
    )


def _meanings(path: str, cwd: str) -> list[str]:
    """The files that a tool could take a path for. Tools differ on whether `..` or a link comes first."""
    if path.startswith("file://"):
        from urllib.parse import unquote

        path = unquote(path.removeprefix("file://"))
    if sys.platform == "win32":
        # A URL has /C:/x, and Git Bash /c/x.
        path = re.sub(r"^/(\w):?/", r"\1:/", path)
    # OpenClaw drops a leading @.
    spellings = [os.path.join(cwd, os.path.expanduser(text)) for text in sorted({path, path.removeprefix("@")})]
    files = []
    for full in spellings:
        folder, name = os.path.split(tidy := os.path.normpath(full))
        files += [os.path.realpath(full), os.path.realpath(tidy), os.path.join(os.path.realpath(folder), name)]
    return list(dict.fromkeys(files))


def _below(folder: str, file: str) -> str | None:
    """The POSIX path from a folder to a file inside it. The disk is asked, since it may ignore case."""
    folder, names = os.path.realpath(folder), list[str]()
    while not (file == folder or _is_same(file, folder)):
        file, name = os.path.split(file)
        if not name:
            return None
        names.append(name)
    return "/".join(reversed(names))


def _is_same(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False


def _folders(session: Session) -> list[str]:
    """Where this session works: a dispatch's worktree, or the run's folder."""
    policy, role = session.policy, session.role
    if session.worker and session.dispatch:
        return [session.dispatch["dir"]]
    return [*(entry["dir"] for entry in policy["running"] if entry["role"] == role), policy["dir"]]


def _in_source(session: Session, file: str) -> str | None:
    return next((path for folder in _folders(session) if (path := _below(folder, file)) is not None), None)


def _is_living(session: Session, file: str) -> bool:
    """Whether it is a document that any task may edit. A link in its place is judged by where it leads."""
    places = (os.path.split(path) for path in session.policy["living"].values())
    return any(_below(folder, file) == name for folder, name in places) and session.has_task


def _is_shared_setting(session: Session, file: str) -> bool:
    """Whether it lies in .stretto, in any copy of the project."""
    home = session.policy["projectDir"]
    places = [(folder, file) for folder in (*_folders(session), home)] + [(home, twin_in(home, file) or file)]
    return any(
        (_below(folder, path) or "").partition("/")[0].casefold() == ".stretto"
        or _below(os.path.join(folder, ".stretto"), path) is not None
        for folder, path in places
    )


def _protected(session: Session, file: str) -> str | None:
    if file.replace(os.sep, "/").lower().endswith((*_HOOK_SETTINGS, *session.event.get("hook_settings", ()))):
        return f"{file} sets up the assistant's hooks, so only the person changes it during a run. Ask them to."
    if _is_shared_setting(session, file):
        return f"{file} is one of the team's Stretto settings and packs, which only the person changes. Ask them to."
    in_data = _below(session.data_dir, file)
    if in_data is None or _is_unmanaged(session, file):
        return None
    # One folder may hold the other, and the nearer one decides.
    if (in_source := _in_source(session, file)) is not None and len(in_source) < len(in_data):
        return None
    return (
        f"{file} is Stretto's own data. Save an artifact with artifact_write and read it with artifact_read. "
        "Settings and packs are the person's to change, so ask them."
    )


def _is_unmanaged(session: Session, file: str) -> bool:
    """Whether a file of Stretto's data is in an unmanaged folder, which the copies of other artifacts may share."""
    unmanaged = session.policy["unmanaged"]
    managed = {key for role in session.policy["roles"].values() for key in role["outputs"]} - set(unmanaged)
    folders = (folder for folder in unmanaged.values() if _below(session.data_dir, folder) is not None)
    paths = (path for folder in folders if (path := _below(folder, file)) is not None)
    return any(path.partition(".")[0].partition("[")[0] not in managed for path in paths)


def _outside_role(session: Session, file: str) -> str | None:
    policy, path = session.policy, _in_source(session, file)
    if path is None:
        return None
    for guard in session.guards:
        if _matches(guard["denyWritePatterns"], path, any_case=sys.platform in ("darwin", "win32")):
            return f'The rule "{guard["name"]}" forbids writing {path}. {guard["reason"] or role_to_ask(session, [])}'
    if session.role is None or _may_write(session, session.role, path):
        return None
    globs = policy["roles"][session.role]["writes"]
    limit = f"only {', '.join(globs)}" if globs else "no source files; its documents go in dispatch_report's outputs"
    others = [role for role in policy["roles"] if _may_write(session, role, path)]
    return f"The {session.role} may not write {path}: it may write {limit}. {role_to_ask(session, others)}"


def _may_write(session: Session, role: str, path: str) -> bool:
    policy = session.policy
    patterns = policy["roles"][role]["writePatterns"]
    if patterns is None or _matches(patterns, path):
        return True
    # As in the engine's comparison, a role may also write its unmanaged outputs.
    own = (key for key in policy["roles"][role]["outputs"] if key in policy["unmanaged"])
    folders = ((key, _below(policy["dir"], policy["unmanaged"][key])) for key in own)
    return any(path.startswith(f"{folder}/" if folder else f"{key}.") for key, folder in folders if folder is not None)


def _matches(patterns: list[tuple[str, bool]], path: str, any_case: bool = False) -> bool:
    if not path.isascii():
        from unicodedata import normalize

        path = normalize("NFC", path)
    flags = re.IGNORECASE if any_case else 0
    return next((verdict for pattern, verdict in reversed(patterns) if re.search(pattern, path, flags)), False)
