"""Chooses the assistants, shows what would change, and asks."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stretto_hookspecs import (
    Adapter,
    FileChange,
    Host,
    SetupRequest,
    StrettoError,
    is_terminal,
    make_sure,
    project_here,
    shell_owner,
    shell_person,
)

from ..moving import save_fallback
from ..texts import COORDINATOR, subagent_name, subagents
from ..wiring import SERVER_VARIABLES, STORE_VARIABLES, server_command, store_variables
from .job import Job
from .preview import describe, diff

#: By these, the guard and the server of a setup know that Stretto launched the session.
_MARKS = ("STRETTO_PROJECT", "STRETTO_DISPATCH", "STRETTO_AGENT")


def run(host: Host, args: Namespace) -> int:
    if args.uninstall:
        shell_person(yes=True)  # Consent is asked for below.
    roles = _roles(host, args.scope)
    request = SetupRequest(
        scope=args.scope,
        home=Path.home(),
        project_dir=Path.cwd(),
        data_dir=host.data_dir,
        roles=roles,
        uninstall=args.uninstall,
        server=server_command(host.data_dir),
        variables=list(dict.fromkeys([*_MARKS, *STORE_VARIABLES, *SERVER_VARIABLES, *store_variables()])),
        instructions=COORDINATOR,
        subagents=subagents(roles),
    )
    jobs, failures = [], 0
    chosen = _chosen(host, args)
    staying = _staying(host, request, chosen) if args.uninstall else []
    for adapter in chosen:
        job = Job(adapter, request, staying)
        try:
            changes = job.plan()
        except StrettoError as error:
            # One that was only detected may have no such scope.
            if args.agent or error.code != "invalid_arguments":
                failures += _complain(adapter, error)
            elif adapter.is_installed():
                print(f"{adapter.name}: skipped. {error}")
            continue
        if changes:
            _show(adapter, changes, args)
            jobs.append(job)
        elif not args.uninstall:
            print(f"{adapter.name}: already set up.")
    if args.uninstall and not (jobs or failures):
        print(f"There is nothing to uninstall in the scope {args.scope}.")
    if jobs and not args.uninstall:
        _note_unnamed_roles(request)
    if jobs and args.dry_run:
        print("This was a dry run, so nothing was changed.")
    elif jobs:
        _get_consent(args.yes)
        failures += sum(_carry_out(job, getattr(args, "advice", str)) for job in jobs)
    if not (args.uninstall or args.dry_run):
        save_fallback(host.data_dir)
    return 1 if failures else 0


def _roles(host: Host, scope: str) -> dict[str, str]:
    """Of all the packs that load. One subagent serves them all, so it has no description if they differ on that."""
    descriptions: dict[str, set[str]] = {}
    for pack in _packs(host, scope):
        for role in host.call("role_list", {**pack, "as_written": True}, paged=False)["roles"]:
            descriptions.setdefault(role["id"], set()).add(role.get("description", ""))
    return {role: found.pop() if len(found) == 1 else "" for role, found in descriptions.items()}


def _packs(host: Host, scope: str) -> list[dict[str, str]]:
    """The installed ones, and those that the person has confirmed in the repositories that this setup is for."""
    found = [{"workflow": pack["name"]} for pack in host.call("pack_list", paged=False)["packs"] if pack["roles"]]
    projects = list[str | None]()
    with suppress(StrettoError):  # `doctor` tells of a store that does not open. The assistant needs its setup anyway.
        projects += host.call("project_folders", paged=False)["projects"] if scope == "user" else [project_here(host)]
    for project in filter(None, projects):
        with suppress(StrettoError):
            packs = host.call("pack_list", {"project_name": project}, paged=False)["packs"]
            found += [{"workflow": p["name"], "project_name": project} for p in packs if p["shared"] and p["roles"]]
    return found


def _able(host: Host) -> dict[str, Adapter]:
    return {name: a for name, a in host.adapters.items() if type(a).plan_setup is not Adapter.plan_setup}


def _staying(host: Host, request: SetupRequest, leaving: Sequence[Adapter]) -> list[Job]:
    """The setups that there may still be after this uninstall."""
    return [
        Job(adapter, replace(request, scope=scope))
        for adapter in _able(host).values()
        for scope in ("user", "project")
        if scope != request.scope or adapter not in leaving
    ]


def _chosen(host: Host, args: Namespace) -> list[Adapter]:
    able = _able(host)
    names = ", ".join(able)
    if args.agent:
        if unknown := next((name for name in args.agent if name not in able), None):
            raise StrettoError("unknown_agent", f'"{unknown}" is no assistant that can be set up. Choose: {names}.')
        return [able[name] for name in dict.fromkeys(args.agent)]
    # An assistant's files outlive its program.
    found = [adapter for adapter in able.values() if args.uninstall or adapter.is_installed()]
    if not found:
        raise StrettoError(
            "no_assistant", f"No assistant was found on PATH. Install one, or name it with --agent: {names}."
        )
    return found


def _show(adapter: Adapter, changes: Sequence[FileChange], args: Namespace) -> None:
    print(f"{adapter.name}:")
    for change in changes:
        print(f"  {describe(change)}")
        for line in diff(change, is_undoing=args.uninstall) if args.dry_run else ():
            print(f"    {line}")


def _note_unnamed_roles(request: SetupRequest) -> None:
    if skipped := [role for role in request.roles if subagent_name(role) is None]:
        print(
            f"These roles get no subagent, whose name may have only a-z, 0-9, - and _: {', '.join(skipped)}. "
            "The assistant does their tasks itself, or gives them to a general subagent."
        )


def _get_consent(said_yes: bool) -> None:
    if said_yes:
        return
    if not is_terminal(0):
        way_on = "Ask the person to run this in a terminal." if shell_owner() else "Use a terminal, or add --yes."
        raise StrettoError("not_confirmed", f"There is no terminal to ask on, so nothing was changed. {way_on}")
    make_sure("Make these changes?")


def _carry_out(job: Job, advice: Callable[[str], str]) -> int:
    try:
        job.carry_out()
    except StrettoError as error:
        return _complain(job.adapter, error)
    done = "uninstalled." if job.request.uninstall else "set up. Restart it; `stretto doctor` checks the guard."
    print(f"{job.adapter.name}: {advice(done)}")
    return 0


def _complain(adapter: Adapter, error: StrettoError) -> int:
    sys.stdout.flush()
    print(f"stretto: {error} Nothing was changed for {adapter.name}.", file=sys.stderr)
    return 1
